"""Token buckets that are kept in rows, so they hold across replicas and restarts."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.tables.accounts import token_buckets
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import TooMany
from smarthome_core.token_bucket import TokenBucket

_SPENT = sa.select(token_buckets).where(among(token_buckets.c.id))


@dataclass(frozen=True)
class RateLimit:
    """`burst` uses at once, and one more for every `refill_s` that passes."""

    what: str
    """Shown to the user, and part of the row's id."""
    burst: int
    refill_s: float
    subject: str
    """Whose it is: `reset_subject` restores all of one subject's."""
    address: str = ""

    @property
    def id(self) -> str:
        return _digest(self.what, self.subject, self.address)

    def check(self, full_at: float, now: float) -> TokenBucket:
        """Return the bucket that is full at that time, or raise `TooMany` if it is empty."""
        # The last of the burst overdraws it.
        bucket = TokenBucket(self.refill_s, (self.burst - 1) * self.refill_s, full_at)
        wait_s = math.ceil(round(bucket.wait_s(now), 3))
        if wait_s > 0:
            raise TooMany(
                f"Too many {self.what}. Try again in {wait_s} s.",
                code="throttled",
                retry_after_s=wait_s,
            )
        return bucket


async def require(work: UnitOfWork, wanted: Sequence[RateLimit]) -> None:
    """Raise `TooMany` if one of them is used up. Spends nothing."""
    rows = await work.rows(_SPENT, ids=[each.id for each in wanted])
    full_at = {row.id: row.whole_at for row in rows}
    for each in wanted:
        each.check(full_at.get(each.id, 0), work.worker.clock())


async def spend(work: UnitOfWork, limit: RateLimit) -> None:
    """Use it once or raise `TooMany`. Its row stays locked, so no two take the last use."""
    [row] = await work.write(
        work.worker.database.upsert(token_buckets)
        .on_conflict_do_update(index_elements=["id"], set_={"whole_at": token_buckets.c.whole_at})
        .returning(token_buckets.c.whole_at),
        id=limit.id,
        subject=_digest(limit.subject),
        whole_at=0,
    )
    now = work.worker.clock()
    bucket = limit.check(row.whole_at, now)
    bucket.spend(1, now)
    await work.update(token_buckets, limit.id, whole_at=bucket.full_at)


async def count_failure(work: UnitOfWork, limits: Sequence[RateLimit]) -> None:
    """Spend each in a transaction of its own, because a refusal rolls back the caller's."""
    async with work.worker.work() as counting:
        for limit in limits:
            await spend(counting, limit)


async def reset(work: UnitOfWork, limit: RateLimit) -> None:
    await work.write(token_buckets.delete().where(token_buckets.c.id == limit.id))


async def reset_subject(work: UnitOfWork, subject: str) -> None:
    await work.write(token_buckets.delete().where(token_buckets.c.subject == _digest(subject)))


def _digest(*parts: str) -> str:
    # People type passwords into the email field, so what they typed is not kept.
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


@periodic(every_s=900)
async def delete_full_buckets(work: UnitOfWork) -> bool:
    return await delete_some(work, token_buckets, token_buckets.c.whole_at < work.now)
