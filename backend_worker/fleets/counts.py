"""A fleet's units, counted by type and firmware version."""

import sqlalchemy as sa

from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.units import ALL_UNITS, IS_CLAIMED, batches, units
from backend_worker.homes.fleet import find_fleet, fleet_of
from backend_worker.runtime.paging import as_model
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.support import MAX_VERSIONS, Fleet, GetFleet, UnitCounts, VersionCounts

IS_ONLINE = sa.and_(devices.c.id.is_not(None), devices.c.online)
IS_REVOKED = sa.and_(batches.c.revoked_at.is_not(None), sa.not_(IS_CLAIMED))

_GROUPS = (
    sa.select(
        units.c.type,
        sa.func.max(batches.c.type_name).label("type_name"),
        units.c.firmware_version.label("version"),
        sa.func.count().label("units"),
        sa.func.count().filter(IS_CLAIMED).label("claimed"),
        sa.func.count().filter(IS_ONLINE).label("online"),
        sa.func.count().filter(IS_REVOKED).label("revoked"),
    )
    .select_from(ALL_UNITS)
    .where(units.c.home_id == sa.bindparam("home_id"))
    .group_by(units.c.type, units.c.firmware_version)
    .subquery()
)
# Each unit may report a version of its own, so the totals cover more than the rows.
_LARGEST = (
    sa.select(
        _GROUPS,
        *(
            sa.cast(sa.func.sum(_GROUPS.c[name]).over(), sa.BigInteger).label(f"all_{name}")
            for name in UnitCounts.model_fields
        ),
    )
    .order_by(_GROUPS.c.units.desc(), _GROUPS.c.type, _GROUPS.c.version.nulls_last())
    .limit(MAX_VERSIONS)
)


@handles(GetFleet)
async def get_fleet(work: UnitOfWork, request: Request[GetFleet]) -> Fleet:
    fleet = await find_fleet(work, request.user) or await fleet_of(work, request.user)
    rows = await work.rows(_LARGEST, home_id=fleet.home_id)
    totals = {
        name: getattr(rows[0], f"all_{name}") if rows else 0 for name in UnitCounts.model_fields
    }
    return Fleet(id=fleet.home_id, versions=list(map(as_model(VersionCounts), rows)), **totals)
