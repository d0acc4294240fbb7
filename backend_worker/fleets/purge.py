"""Removes a deleted account's batches. Its units may be too many for the call that deleted it."""

import sqlalchemy as sa

from backend_worker.db.tables.units import batches, units
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork

_ORPHAN = sa.select(batches.c.id).where(batches.c.home_id.is_(None)).limit(1)
_ITS_UNITS = units.c.batch_id == sa.bindparam("of_batch")
_DELETE = batches.delete().where(batches.c.id == sa.bindparam("of_batch"))


@periodic(every_s=2)
async def purge_batches(work: UnitOfWork) -> bool:
    if (batch_id := await work.value(_ORPHAN)) is None:
        return False
    if not await delete_some(work, units, _ITS_UNITS, of_batch=batch_id):
        await work.write(_DELETE, of_batch=batch_id)
    return True
