"""What one account may keep."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.tables.queues import queues
from backend_worker.runtime.work import Work
from smarthome_core.errors import TooMany

MOST_QUEUES = 1000
MOST_MESSAGES = 100_000
MOST_BYTES = 64 * 2**20
MOST_CONSUMERS_PER_QUEUE = 100
EMPTY_QUEUE_LIFE_S = 24 * 3600

# Home queues drop their oldest instead of refusing, so each has bounds of its own.
MOST_HOME_QUEUES = 20
MOST_MESSAGES_PER_HOME_QUEUE = 10_000
MOST_BYTES_PER_HOME_QUEUE = 8 * 2**20
HOME_QUEUE_LIFE_S = 7 * 24 * 3600

_TOTALS = (
    sa.select(
        queues.c.user_id,
        sa.func.count(),
        sa.func.sum(queues.c.messages),
        sa.func.sum(queues.c.bytes),
    )
    .where(among(queues.c.user_id), queues.c.home_id.is_(None))
    .group_by(queues.c.user_id)
)


@dataclass(slots=True)
class Usage:
    """The totals of a locked account's own queues."""

    queues: int = 0
    messages: int = 0
    bytes: int = 0

    def reserve(self, new_queues: int, sizes: Sequence[int] = ()) -> None:
        """Count them in, or raise `TooMany` having changed nothing."""
        if new_queues and self.queues + new_queues > MOST_QUEUES:
            reason = f"An account may have {MOST_QUEUES:,} queues. Delete some."
            raise TooMany(reason, code="too_many_queues")
        messages, size = self.messages + len(sizes), self.bytes + sum(sizes)
        if sizes and (messages > MOST_MESSAGES or size > MOST_BYTES):
            raise TooMany(
                f"The account's queues are full: they may hold {MOST_MESSAGES:,} messages and "
                f"{MOST_BYTES // 2**20} MiB. Consume or purge some, and send this again.",
                code="queue_full",
            )
        self.queues, self.messages, self.bytes = self.queues + new_queues, messages, size


async def usage_of(work: Work, user_ids: Collection[str]) -> dict[str, Usage]:
    rows = await work.rows(_TOTALS, ids=user_ids) if user_ids else []
    return defaultdict(Usage, {row.user_id: Usage(*map(int, row[1:])) for row in rows})
