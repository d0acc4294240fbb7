"""What one account may keep."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.tables.queues import queues
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import TooMany

MAX_QUEUES = 1000
MAX_MESSAGES = 100_000
MAX_BYTES = 64 * 2**20
MAX_CONSUMERS_PER_QUEUE = 100
EMPTY_QUEUE_TTL_S = 24 * 3600

# Home queues drop their oldest instead of refusing, so each has bounds of its own.
MAX_HOME_QUEUES = 20
MAX_MESSAGES_PER_HOME_QUEUE = 10_000
MAX_BYTES_PER_HOME_QUEUE = 8 * 2**20
HOME_QUEUE_TTL_S = 7 * 24 * 3600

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
        if new_queues and self.queues + new_queues > MAX_QUEUES:
            reason = f"An account may have {MAX_QUEUES:,} queues. Delete some."
            raise TooMany(reason, code="too_many_queues")
        messages, size = self.messages + len(sizes), self.bytes + sum(sizes)
        if sizes and (messages > MAX_MESSAGES or size > MAX_BYTES):
            raise TooMany(
                f"The account's queues are full: they may hold {MAX_MESSAGES:,} messages and "
                f"{MAX_BYTES // 2**20} MiB. Consume or purge some, and send this again.",
                code="queue_full",
            )
        self.queues, self.messages, self.bytes = self.queues + new_queues, messages, size


async def usage_of(work: UnitOfWork, user_ids: Collection[str]) -> dict[str, Usage]:
    rows = await work.rows(_TOTALS, ids=user_ids) if user_ids else []
    return defaultdict(Usage, {row.user_id: Usage(*map(int, row[1:])) for row in rows})
