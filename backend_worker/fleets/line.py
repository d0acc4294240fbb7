"""Deletes silent unclaimed units' devices, so that a fleet does not hold one for each."""

import sqlalchemy as sa

from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.units import fleets
from backend_worker.devices.removal import delete_devices
from backend_worker.homes.waiting import SUFFIX
from backend_worker.runtime.periodic import in_each_home
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork

KEEP_SILENT_S = 7 * 86400
DEVICES_PER_STEP = 200

_SILENT = sa.and_(
    ~devices.c.online,
    devices.c.hub_id.is_(None),
    sa.func.coalesce(devices.c.offline_since, devices.c.created_at) < sa.bindparam("since"),
)
_WITH_SILENT = (
    sa.union_all(
        *(
            sa.select(home_id.label("home_id")).where(
                sa.exists().where(devices.c.home_id == home_id, _SILENT).correlate(fleets)
            )
            for home_id in (fleets.c.home_id, fleets.c.home_id + SUFFIX)
        )
    )
    .subquery()
    .select()
)
_IN_HOME = (
    sa.select(devices.c.id)
    .where(devices.c.home_id == sa.bindparam("home_id"), _SILENT)
    .limit(DEVICES_PER_STEP)
)


@periodic(every_s=600)
async def sweep_lines(work: UnitOfWork) -> bool:
    found = await work.rows(_WITH_SILENT, since=work.now - KEEP_SILENT_S)
    return await in_each_home(work.worker, [each.home_id for each in found], _sweep)


async def _sweep(work: UnitOfWork, home_id: str) -> bool:
    silent = await work.rows(_IN_HOME, home_id=home_id, since=work.now - KEEP_SILENT_S)
    return bool(await delete_devices(work, home_id, [each.id for each in silent]))
