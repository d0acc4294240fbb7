"""Periodic tasks: resending, expiring and retention."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Collection
from typing import Any

import sqlalchemy as sa

from backend_worker.db.dialects import is_transient
from backend_worker.runtime.registry import PeriodicTask
from backend_worker.runtime.unit_of_work import UnitOfWork, Worker
from smarthome_core.logs import get_logger

log = get_logger(__name__)

ROWS_PER_DELETE = 2000

HomeStep = Callable[[UnitOfWork, str], Awaitable[bool]]


async def run_periodically(worker: Worker, task: PeriodicTask) -> None:
    more = False
    while True:
        # The jitter keeps two workers from always reaching for the same rows together.
        await asyncio.sleep(0.01 if more else task.every_s * random.uniform(0.8, 1.0))
        try:
            async with worker.work() as work:
                more = bool(await task.step(work))
        except Exception as error:
            more = False
            if not is_transient(error):
                log.exception("periodic task crashed", task=task.step.__name__)


async def lock_some_homes(work: UnitOfWork, home_ids: Collection[str]) -> None:
    """Lock those that are free, and leave the others for the next time. If none is, wait."""
    await work.lock_homes(home_ids, skip_locked=True)
    if not work.homes:
        await work.lock_homes(home_ids)


async def in_each_home(worker: Worker, home_ids: Collection[str], step: HomeStep) -> bool:
    """A transaction for each, so that a fault in one stops no other's heating.

    Return whether any step did something.
    """
    # Two workers then share the homes, and seldom wait for each other.
    shuffled = random.sample(list(home_ids), len(home_ids))
    done = {each: await _try_home(worker, each, step, skip_locked=True) for each in shuffled}
    if any(done.values()):
        return True
    # Only with nothing else to do: a home that is nearly always locked must get its turn too.
    busy = next((home_id for home_id, outcome in done.items() if outcome is None), None)
    return bool(busy and await _try_home(worker, busy, step, skip_locked=False))


async def _try_home(
    worker: Worker, home_id: str, step: HomeStep, *, skip_locked: bool
) -> bool | None:
    """`None` if another transaction has the home."""
    try:
        async with worker.work(reserved=skip_locked) as work:
            await work.lock_homes([home_id], skip_locked=skip_locked)
            return await step(work, home_id) if work.homes else None
    except Exception as error:
        if is_transient(error):
            raise
        log.exception("periodic task crashed", task=step.__name__, home_id=home_id)
        return False


async def delete_some(
    work: UnitOfWork,
    table: sa.Table,
    where: sa.ColumnElement[bool],
    limit: int = ROWS_PER_DELETE,
    **parameters: Any,
) -> bool:
    """Delete as many rows as fit a short transaction. Return false only if there were none.

    Deleting fewer than the limit proves nothing: another worker may hold the rest, and roll back.
    """
    key = table.primary_key.columns
    to_delete = sa.select(*key).where(where)
    if not await work.row(to_delete.limit(1), **parameters):
        return False
    chosen: sa.ColumnElement[bool]
    if work.worker.database.is_sqlite:
        chosen = sa.tuple_(*key).in_(to_delete.limit(limit).correlate(None)) & where
    else:
        chosen = _is_among_locked(table, where, limit)
    await work.write(table.delete().where(chosen), **parameters)
    return True


def _is_among_locked(
    table: sa.Table, where: sa.ColumnElement[bool], limit: int
) -> sa.ColumnElement[bool]:
    """By the rows' addresses. PostgreSQL may join keys by comparing each row with each."""
    partition: sa.ColumnElement[Any] = sa.literal_column(f"{table.name}.tableoid")
    address: sa.ColumnElement[Any] = sa.literal_column(f"{table.name}.ctid")
    some = sa.select(partition.label("part"), address.label("address")).select_from(table)
    # For a parameter the planner expects a tenth of all matches, which may be too many to hash.
    known_limit: sa.ColumnElement[int] = sa.literal_column(f"{limit:d}")
    # Two workers that waited for each other's rows would deadlock.
    free = some.where(where).limit(known_limit).with_for_update(skip_locked=True, of=table)
    # As a CTE it runs once. PostgreSQL may repeat a subquery for each row, and so pass the limit.
    chosen = free.correlate(None).cte("chosen")
    addresses = sa.func.array(sa.select(chosen.c.address).scalar_subquery())
    # Partitions share addresses. `IS TRUE` makes this a lookup in a hash, and never a join.
    is_chosen = sa.Grouping(sa.tuple_(partition, address).in_(chosen.select())).is_(True)
    return (address == sa.any_(addresses)) & is_chosen
