"""Allowances that refill with time. They are rows, so they hold across replicas and restarts."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.tables.accounts import allowances
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import TooMany

_SPENT = sa.select(allowances).where(among(allowances.c.id))


@dataclass(frozen=True)
class Allowance:
    """`burst` uses at once, and one more for every `refill_s` that passes."""

    what: str
    burst: int
    refill_s: float
    subject: str
    """Whose it is: `reset_subject` restores all of one subject's."""
    place: str = ""

    @property
    def id(self) -> str:
        return _digest(self.what, self.subject, self.place)

    def check(self, whole_at: float, now: float) -> None:
        """Raise `TooMany` unless one more use fits."""
        wait_s = math.ceil(round(whole_at - now - (self.burst - 1) * self.refill_s, 3))
        if wait_s > 0:
            raise TooMany(
                f"Too many {self.what}. Try again in {wait_s} s.",
                code="throttled",
                retry_after_s=wait_s,
            )


async def require(work: UnitOfWork, wanted: Sequence[Allowance]) -> None:
    """Raise `TooMany` if one of them is used up. Spends nothing."""
    rows = await work.rows(_SPENT, ids=[each.id for each in wanted])
    whole_at = {row.id: row.whole_at for row in rows}
    for each in wanted:
        each.check(whole_at.get(each.id, 0), work.worker.clock())


async def spend(work: UnitOfWork, allowance: Allowance) -> None:
    """Use it once or raise `TooMany`. Its row stays locked, so no two take the last use."""
    now, whole_at = work.worker.clock(), allowances.c.whole_at
    later = sa.case((whole_at > now, whole_at), else_=now) + float(allowance.refill_s)
    [row] = await work.write(
        work.worker.database.upsert(allowances)
        .on_conflict_do_update(index_elements=["id"], set_={"whole_at": later})
        .returning(whole_at),
        id=allowance.id,
        subject=_digest(allowance.subject),
        whole_at=now + allowance.refill_s,
    )
    allowance.check(row.whole_at - allowance.refill_s, work.worker.clock())


async def restore(work: UnitOfWork, allowance: Allowance) -> None:
    await work.write(allowances.delete().where(allowances.c.id == allowance.id))


async def reset_subject(work: UnitOfWork, subject: str) -> None:
    await work.write(allowances.delete().where(allowances.c.subject == _digest(subject)))


def _digest(*parts: str) -> str:
    # People type passwords into the email field, so what they typed is not kept.
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


@periodic(every_s=900)
async def delete_full_buckets(work: UnitOfWork) -> bool:
    return await delete_some(work, allowances, allowances.c.whole_at < work.now)
