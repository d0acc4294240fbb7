"""Of deleting or replacing a device, deleting a room, and changing a type."""

from dataclasses import replace

from backend_worker.automations.problems import NamedDevice
from backend_worker.consequences.breakage import Routines, consequence
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import rooms
from backend_worker.db.tables.units import units
from backend_worker.devices.custom_types import devices_of_type
from backend_worker.devices.devices import authorize_change
from backend_worker.devices.records import is_mqtt, load_devices, properties_of
from backend_worker.devices.replacement import load_replacement
from backend_worker.devices.units import UNITS
from backend_worker.homes.access import Permission, authorize, authorize_home
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.consequences import (
    MAX_LISTED,
    Consequence,
    Consequences,
    PreviewDevice,
    PreviewDeviceType,
    PreviewRoom,
)

WITH_HISTORY = "It will be deleted, with its history."
COMES_BACK = "It comes back as a new device, unless its discovery message has been cleared."
CLAIMABLE = "Anyone with its code can then claim it. Until then nobody can see or control it."
WITHDRAWN = "Its maker has withdrawn it, so it will stop working, and nobody can claim it again."


@handles(PreviewDevice)
async def preview_device(work: UnitOfWork, request: Request[PreviewDevice]) -> Consequences:
    user, call = request.user, request.call
    access = await authorize_change(work, user, call.device_id)
    device, routines = access.row, await Routines.load(work, access.home_id, access.view)
    left = dict(routines.referents.devices)
    if call.change.replaced_by:
        new = await load_replacement(work, device, call.change.replaced_by)
        detail = "It will leave the list, with its history. Its hardware takes over."
        found = [*_other_kind(device, new), consequence("device", new, "deleted", detail)]
        left.pop(new.id, None)
        left[device.id] = NamedDevice.of(device, properties_of(new))
    else:
        children = await work.rows(all_where(devices.c.hub_id), hub_id=device.id)
        found = [consequence("device", each, "deleted", WITH_HISTORY) for each in children]
        if any(map(is_mqtt, (await load_devices(work, [device.hub_id or ""])).values())):
            found.append(consequence("device", device, "changed", COMES_BACK))
        if device.claimed:
            found.append(await _once_released(work, device))
        for each in (device, *children):
            left.pop(each.id, None)
    return Consequences.of(found + routines.affected_by(replace(routines.referents, devices=left)))


async def _once_released(work: UnitOfWork, device: Row) -> Consequence:
    unit = await work.row(UNITS.where(units.c.id == device.unit_id))
    if unit is None or unit.revoked_at:
        return consequence("device", device, "broken", WITHDRAWN)
    return consequence("device", device, "changed", CLAIMABLE)


def _other_kind(old: Row, new: Row) -> list[Consequence]:
    kinds = {each.key: each.kind for each in properties_of(new)}
    lost = [each.label for each in properties_of(old) if kinds.get(each.key) != each.kind]
    if not lost:
        return []
    named = ", ".join(f"“{each}”" for each in lost[:5])
    named += f" and {len(lost) - 5} more" if lost[5:] else ""
    detail = f"{new.name} is another kind of device: it has no value for {named}."
    return [consequence("device", old, "broken", detail)]


@handles(PreviewRoom)
async def preview_room(work: UnitOfWork, request: Request[PreviewRoom]) -> Consequences:
    room_id = request.call.room_id
    access = await authorize(work, request.user, rooms, room_id, Permission.MANAGE, partial=True)
    inside = filter(
        access.view.shows, await work.rows(all_where(devices.c.room_id), room_id=room_id)
    )
    detail = "It will stay in the home, without a room."
    routines = await Routines.load(work, access.home_id, access.view)
    left = {each for each in routines.referents.room_ids if each != room_id}
    broken = routines.affected_by(replace(routines.referents, room_ids=left))
    return Consequences.of(broken + [consequence("device", d, "changed", detail) for d in inside])


@handles(PreviewDeviceType)
async def preview_type(work: UnitOfWork, request: Request[PreviewDeviceType]) -> Consequences:
    """Only what would break is listed, not every device of the type."""
    properties, found = request.call.definition.properties, []
    by_home: dict[str, list[Row]] = {}
    for device in await devices_of_type(work, request.user.id, request.call.key):
        by_home.setdefault(device.home_id, []).append(device)
    for home_id, changed in by_home.items():
        access = await authorize_home(work, request.user, home_id, Permission.VIEW, partial=True)
        routines = await Routines.load(work, home_id, access.view)
        after = {**routines.referents.devices}
        after |= {each.id: NamedDevice.of(each, properties) for each in changed}
        found += routines.affected_by(replace(routines.referents, devices=after))
        if len(found) > MAX_LISTED:
            break
    return Consequences.of(found)
