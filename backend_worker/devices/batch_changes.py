"""When a batch's type changes, its testing ends or it is revoked, its devices follow in steps.

They may be thousands, in as many homes, which no one transaction may hold.
"""

import contextlib
from typing import Any

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.units import batches, units
from backend_worker.devices.exposure import check_exposure
from backend_worker.devices.records import announce_device, load_devices
from backend_worker.devices.removal import delete_devices
from backend_worker.homes.audit import audit_as
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.device_types import Property
from smarthome_core.errors import Conflict
from smarthome_core.messages.base import Cause

HOMES_PER_STEP = 25
MAKER = Cause(kind="system", name="Its maker")

UNITS_WITH_DEVICES = units.join(devices, devices.c.unit_id == units.c.id)
_IN_USE = all_where(batches.c.home_id).where(
    batches.c.type == sa.bindparam("type"),
    batches.c.properties.is_not(None),
    batches.c.revoked_at.is_(None)
    | sa.exists().select_from(UNITS_WITH_DEVICES).where(units.c.batch_id == batches.c.id),
)
_REDEFINE = batches.update().where(among(batches.c.id)).values(outdated_after="")
_UNFINISHED = sa.select(batches).where(batches.c.outdated_after.is_not(None))
_NEXT = _UNFINISHED.order_by(sa.func.random()).limit(1)
LOCK_BATCH = all_where(batches.c.id).with_for_update(key_share=True)
_NEXT_DEVICES = (
    sa.select(devices.c.id, devices.c.home_id, devices.c.unit_id)
    .select_from(UNITS_WITH_DEVICES)
    .where(units.c.batch_id == sa.bindparam("batch_id"), units.c.id > sa.bindparam("after"))
    .order_by(units.c.id)
    .limit(HOMES_PER_STEP)
)


async def batches_in_use(work: UnitOfWork, fleet_id: str, key: str) -> list[Row]:
    """Of a locked fleet: those of this custom type whose units are devices, or may yet be."""
    return await work.rows(_IN_USE, home_id=fleet_id, type=key)


async def redefine_batches(work: UnitOfWork, found: list[Row], new: Row) -> None:
    stale = [b.id for b in found if (b.type_name, b.properties) != (new.name, new.properties)]
    if stale:
        await work.write(_REDEFINE, ids=stale, type_name=new.name, properties=new.properties)


@periodic(every_s=2)
async def update_devices(work: UnitOfWork) -> bool:
    if (seen := await work.row(_NEXT)) is None:
        return False
    found = await work.rows(_NEXT_DEVICES, batch_id=seen.id, after=seen.outdated_after)
    await work.lock_homes({each.home_id for each in found})
    batch = await work.write_row(LOCK_BATCH, id=seen.id)
    if batch is None or batch != seen:
        return True  # Another worker took this step, or the batch has changed again.
    for device in (await load_devices(work, [each.id for each in found])).values():
        has_left_the_line = batch.testing_ended_at and device.home_id == batch.home_id
        if has_left_the_line or (batch.revoked_at and not device.claimed):
            await delete_devices(work, device.home_id, [device.id])
        elif batch.properties not in (None, device.properties):
            await _redefine(work, device, batch)
    reached = found[-1].unit_id if len(found) == HOMES_PER_STEP else None
    await work.update(batches, batch.id, outdated_after=reached)
    return True


async def _redefine(work: UnitOfWork, device: Row, batch: Row) -> None:
    """Where staff would see more of a let home, the property stays as it is."""
    current = {each["key"]: each for each in device.properties}
    properties = [
        each if _may_become(work, device, each) else current.get(each["key"], each)
        for each in batch.properties
    ]
    if properties == device.properties:
        return
    changed = await work.update(devices, device.id, properties=properties)
    announce_device(work, changed)
    if device.claimed:
        entry = ("changed", "device", device.id, device.name, "Its type was redefined.")
        await audit_as(work, device.home_id, MAKER, *entry, household=device.household)


def _may_become(work: UnitOfWork, device: Row, wanted: dict[str, Any]) -> bool:
    with contextlib.suppress(Conflict):
        check_exposure(work, device, [Property(**wanted)])
        return True
    return False
