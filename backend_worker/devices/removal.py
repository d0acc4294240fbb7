"""Deleting devices."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.runtime import dead_letters
from backend_worker.devices.handover import leave_to_units
from backend_worker.devices.presence import end_session
from backend_worker.homes.deletions import note_deletion
from backend_worker.readings.purge import discard_history
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.devices import DeviceRemoved

# The foreign key misses a letter that an older worker wrote during an upgrade.
_DELETE_DEAD_REPORTS = dead_letters.delete().where(
    among(dead_letters.c.body["device"]["device_id"].as_string())
)
_WITH_CHILDREN = sa.and_(
    devices.c.home_id == sa.bindparam("of_home"),
    sa.or_(among(devices.c.id), among(devices.c.hub_id, "hub_ids")),
)


async def delete_devices(work: UnitOfWork, home_id: str, device_ids: Collection[str]) -> list[Row]:
    """Delete devices of a locked home with their children, and announce it. Return their rows."""
    which = {"of_home": home_id, "ids": device_ids, "hub_ids": device_ids}
    deleted = await remove_devices(work, _WITH_CHILDREN, **which)
    for device in deleted:
        work.emit(home_id, DeviceRemoved(device_id=device.id, household=device.household))
        note_deletion(work, "device", device)
    return deleted


async def remove_devices(
    work: UnitOfWork, which: sa.ColumnElement[bool], **parameters: Any
) -> list[Row]:
    """Delete devices of locked homes, with their connections and history. Return their rows."""
    to_delete = await work.rows(sa.select(devices).where(which), **parameters)
    await work.write(devices.delete().where(which), **parameters)
    for device in to_delete:
        end_session(work, device, "revoked")
    await leave_to_units(work, to_delete)
    ids = [device.id for device in to_delete]
    await discard_history(work, ids)
    await work.write(_DELETE_DEAD_REPORTS, ids=ids)
    return to_delete
