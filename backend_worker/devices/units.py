"""The device that a unit is at present: its buyer's, or while unclaimed one on its maker's line.

Once it has been claimed, or its testing has ended, it waits out of the maker's sight instead.
Whoever makes such a device holds the fleet's lock.
"""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.units import batches, units
from backend_worker.devices.handover import claimed_at
from backend_worker.devices.records import announce_device, load_devices
from backend_worker.homes.waiting import ensure_waiting_home, waiting_home_id
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict
from smarthome_core.ids import new_id

_OF_A_FLEET = sa.and_(batches.c.id == units.c.batch_id, batches.c.home_id.is_not(None))
UNITS = sa.select(
    units,
    *batches.c["type_name", "properties", "revoked_at", "testing_ended_at"],
    devices.c.id.label("device_id"),
    devices.c.home_id.label("device_home_id"),
    devices.c.claimed,
).select_from(units.join(batches, _OF_A_FLEET).outerjoin(devices, devices.c.unit_id == units.c.id))
"""Each with its batch's type, and with its device if it has one."""
_BY_TOKEN = UNITS.where(among(units.c.token_hash))


def device_columns(unit: Row, now: float, *, claimed: bool) -> dict[str, Any]:
    """For a row of `UNITS`: all that its next device has from it."""
    return {
        "id": new_id(),
        "unit_id": unit.id,
        "claimed": claimed,
        "type": unit.type,
        "properties": unit.properties,
        "serial": unit.serial,
        "token_hash": unit.token_hash,
        "firmware_version": unit.firmware_version,
        "command_count": unit.command_count,
        "handover": claimed_at(unit.handover, now) if claimed else unit.handover,
        "created_at": now,
    }


async def admit_unclaimed(work: UnitOfWork, token_hashes: Collection[str]) -> set[str]:
    """Give a device to each unit that needs one. Return the tokens of those that may connect."""
    found = await work.rows(_BY_TOKEN, ids=token_hashes)
    fleet_ids = {unit.home_id for unit in found if _needs_device(unit)}
    # A write that fails would take the other devices' sign-ins of this batch with it.
    if fleet_ids and not work.worker.disk.is_full:
        await work.lock_homes([*fleet_ids, *map(waiting_home_id, fleet_ids)])
        rows = [
            device_columns(unit, work.now, claimed=False)
            | {"home_id": await _home_for(work, unit), "name": unit.serial}
            for unit in await work.rows(_BY_TOKEN, ids=token_hashes)
            if _needs_device(unit) and unit.home_id in work.homes
        ]
        await work.insert_many(devices, rows)
        for device in (await load_devices(work, [row["id"] for row in rows])).values():
            announce_device(work, device)
    return {unit.token_hash for unit in found if unit.device_id or not unit.revoked_at}


async def _home_for(work: UnitOfWork, unit: Row) -> str:
    if unit.was_claimed or unit.testing_ended_at:
        return await ensure_waiting_home(work, unit.home_id)
    return str(unit.home_id)


def _needs_device(unit: Row) -> bool:
    return unit.device_id is None and unit.revoked_at is None


def check_not_a_unit(device: Row, what: str) -> None:
    if device.unit_id:
        raise Conflict(f"Its {what} was set at the factory, and cannot change.", code="is_unit")
