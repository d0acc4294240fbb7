"""Removes deleted devices' readings, a little at a time."""

import sqlalchemy as sa

from backend_worker.db.tables.history import history_purges, readings
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork


async def discard_history(work: UnitOfWork, device_ids: list[str]) -> None:
    await work.insert_many(history_purges, [{"id": each} for each in device_ids])


@periodic(every_s=2)
async def purge_history(work: UnitOfWork) -> bool:
    device_id = await work.value(sa.select(history_purges.c.id).limit(1))
    if device_id is None:
        return False
    if not await delete_some(work, readings, readings.c.device_id == device_id):
        await work.write(history_purges.delete().where(history_purges.c.id == device_id))
    return True
