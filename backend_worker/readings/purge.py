"""Removes deleted devices' readings, a little at a time."""

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.history import (
    history_purges,
    reading_blocks,
    reading_summaries,
    readings,
)
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork, Worker

DEVICES_PER_STEP = 100
DEVICES_PER_SEARCH = 500

_TO_PURGE = sa.select(history_purges.c.id).order_by(history_purges.c.id).limit(DEVICES_PER_STEP)
_PURGED = history_purges.delete().where(among(history_purges.c.id))


def _next_device(after: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
    later = sa.select(readings.c.device_id).where(readings.c.device_id > after)
    return later.order_by(readings.c.device_id).limit(1).scalar_subquery()


# One probe of the index for each device, where DISTINCT would read every row.
_FIRST = sa.select(_next_device(sa.bindparam("after")).label("id")).cte("found", recursive=True)
_FOUND = _FIRST.union_all(sa.select(_next_device(_FIRST.c.id)).where(_FIRST.c.id.is_not(None)))
_WITH_READINGS = (
    sa.select(_FOUND.c.id, sa.exists().where(devices.c.id == _FOUND.c.id).label("exists"))
    .where(_FOUND.c.id.is_not(None))
    .limit(DEVICES_PER_SEARCH)
)


async def discard_history(work: UnitOfWork, device_ids: list[str]) -> None:
    add = work.worker.database.upsert(history_purges).on_conflict_do_nothing()
    await work.write_many(add, [{"id": each} for each in device_ids])


@periodic(every_s=2)
async def purge_history(work: UnitOfWork) -> bool:
    ids = [row.id for row in await work.rows(_TO_PURGE)]
    if not ids:
        return False
    for table in (readings, reading_blocks, reading_summaries):
        if await delete_some(work, table, among(table.c.device_id), ids=ids):
            return True
    await work.write(_PURGED, ids=ids)
    return True


async def discard_orphans(worker: Worker) -> None:
    """A database in format 0001 can hold readings of devices that were deleted long ago."""
    after = ""
    while True:
        async with worker.work() as work:
            found = await work.rows(_WITH_READINGS, after=after)
            await discard_history(work, [each.id for each in found if not each.exists])
        if len(found) < DEVICES_PER_SEARCH:
            return
        after = max(each.id for each in found)
