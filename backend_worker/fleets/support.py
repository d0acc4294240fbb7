"""A maker's units, one by one. Of a claimed unit's home and readings, nothing is shown."""

import asyncio
import functools
import re
from collections.abc import Sequence
from dataclasses import asdict

import sqlalchemy as sa

from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes
from backend_worker.db.tables.units import ALL_UNITS, IS_CLAIMED, batches, units
from backend_worker.devices.connection_reading import clock_of, load_connections
from backend_worker.devices.records import load_devices
from backend_worker.devices.refusals import StoredRefusal, load_refusals
from backend_worker.fleets.codes import normal_serial
from backend_worker.fleets.counts import IS_ONLINE, IS_REVOKED
from backend_worker.homes.fleet import find_fleet
from backend_worker.runtime.paging import Selection, as_model, page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import NotFound
from smarthome_core.messages.base import Page
from smarthome_core.messages.connections import Connection, Refusal
from smarthome_core.messages.support import GetUnit, ListUnits, Unit, UnitDetails

# The other kinds are about the home: it is let, or has reached a limit.
_FIRMWARES_FAULTS = ("malformed", "invalid", "not_found", "too_large")
# A unit that describes itself may have learned its keys and options in the home.
_KNOWN_KEYS = re.compile(r" \(it has: .*")
_OPTIONS = re.compile(r"^must be one of .*")

_IN_FLEET = (
    sa.select(
        *units.c["id", "serial", "batch_id", "type", "firmware_version"],
        batches.c.type_name,
        devices.c.id.label("device_id"),
        sa.case((devices.c.home_id == units.c.home_id, devices.c.id)).label("line_device_id"),
        IS_CLAIMED.label("claimed"),
        IS_ONLINE.label("online"),
        IS_REVOKED.label("revoked"),
        batches.c.revoked_at.is_not(None).label("batch_revoked"),
    )
    .select_from(ALL_UNITS)
    .where(units.c.home_id == sa.bindparam("home_id"))
)
_LET_SINCE = sa.select(homes.c.let_since).where(homes.c.id == sa.bindparam("home_id"))
_BY_SERIAL = _IN_FLEET.where(units.c.serial == sa.bindparam("serial"))
_WITHOUT_DASH = sa.func.replace(units.c.serial, "-", "", type_=sa.Text)
_FILTERS = {
    "search": _WITHOUT_DASH.contains(sa.bindparam("search", type_=sa.Text)),
    "batch_id": units.c.batch_id == sa.bindparam("batch_id"),
    "type": units.c.type == sa.bindparam("type"),
    "version": sa.func.coalesce(units.c.firmware_version, "") == sa.bindparam("version"),
    "claimed": sa.bindparam("claimed", type_=sa.Boolean) == IS_CLAIMED,
    "online": sa.bindparam("online", type_=sa.Boolean) == IS_ONLINE,
}

_present = as_model(Unit)


@functools.cache
def _filtered(names: tuple[str, ...]) -> Selection:
    return _IN_FLEET.where(*(_FILTERS[name] for name in names))


@handles(ListUnits)
async def list_units(work: UnitOfWork, request: Request[ListUnits]) -> Page[Unit]:
    if (fleet := await find_fleet(work, request.user)) is None:
        return Page(items=[])
    query = request.call.query
    given = query.model_dump(include=set(_FILTERS), exclude_none=True)
    if query.search is not None:
        given["search"] = normal_serial(query.search).replace("-", "")
    selection = _filtered(tuple(given))
    return await page_of(work, selection, query, _present, home_id=fleet.home_id, **given)


@handles(GetUnit)
async def get_unit(work: UnitOfWork, request: Request[GetUnit]) -> UnitDetails:
    fleet, serial = await find_fleet(work, request.user), normal_serial(request.call.serial)
    row = await work.row(_BY_SERIAL, home_id=fleet.home_id, serial=serial) if fleet else None
    if row is None:
        raise NotFound("None of your units has this serial number.")
    unit = _present(row).model_dump()
    device = (
        (await load_devices(work, [row.device_id])).get(row.device_id) if row.device_id else None
    )
    if device is None or await _is_landlords(work, device):
        return UnitDetails(**unit, connections=[], refusals=[], clock=None)
    found, refused = await asyncio.gather(
        load_connections(work, device), load_refusals(work, [device.id])
    )
    return UnitDetails(
        **unit,
        connections=[Connection.model_validate(each.model_dump()) for each in found],
        refusals=_for_maker(refused[device.id]),
        clock=clock_of(device),
    )


async def _is_landlords(work: UnitOfWork, device: Row) -> bool:
    """Staff may not see its log while the home is let, and they may be its makers too."""
    return not device.household and bool(await work.value(_LET_SINCE, home_id=device.home_id))


def _for_maker(stored: Sequence[StoredRefusal]) -> list[Refusal]:
    shown = []
    for each in reversed(stored):
        if each.kind in _FIRMWARES_FAULTS:
            message = _KNOWN_KEYS.sub("", each.message)
            if (each.field or "").startswith("state."):
                message = _OPTIONS.sub("must be one of its options", message)
            shown.append(Refusal.model_validate(asdict(each) | {"message": message}))
    return shown
