"""Creating, reading, changing and deleting devices."""

import sqlalchemy as sa

from backend_worker.accounts.credentials import hash_token, new_token
from backend_worker.accounts.quotas import allow_device
from backend_worker.db.tables.custom_types import custom_type_uses
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import rooms
from backend_worker.devices.catalogue import hold_custom_type
from backend_worker.devices.presence import end_session, go_offline
from backend_worker.devices.records import announce_device, present_device
from backend_worker.devices.removal import remove_devices
from backend_worker.devices.seen_tokens import note_first_token, note_new_token
from backend_worker.homes.access import Need, reach, reach_home, reach_many
from backend_worker.runtime.paging import all_where, page_of
from backend_worker.runtime.registry import Ask, handles, handles_many
from backend_worker.runtime.work import Work
from smarthome_core.errors import Conflict, Invalid, PlatformError
from smarthome_core.ids import new_id
from smarthome_core.messages.base import Page
from smarthome_core.messages.devices import (
    CreateDevice,
    DeleteDevice,
    Device,
    DeviceRemoved,
    DeviceWithToken,
    GetDevice,
    ListDevices,
    NewDevice,
    RotateDeviceToken,
    UpdateDevice,
)


async def add_device(work: Work, home_id: str, user_id: str, wanted: NewDevice) -> DeviceWithToken:
    """Add a device to a locked home."""
    await allow_device(work, home_id)
    await _check_room(work, home_id, wanted.room_id)
    custom = await hold_custom_type(work, user_id, wanted.type)
    token = new_token("shd")
    row = await work.insert(
        devices,
        id=new_id(),
        home_id=home_id,
        properties=custom.properties if custom else None,
        token_hash=hash_token(token),
        created_at=work.now,
        **wanted.model_dump(),
    )
    await note_first_token(work, row.id, user_id)
    if custom:
        await work.insert(custom_type_uses, device_id=row.id, type_id=custom.id)
    return DeviceWithToken(token=token, **dict(announce_device(work, row)))


@handles(CreateDevice)
async def create_device(work: Work, ask: Ask[CreateDevice]) -> DeviceWithToken:
    access = await reach_home(work, ask.user, ask.call.home_id, Need.MANAGE)
    return await add_device(work, access.home_id, ask.user.id, ask.call.device)


@handles(ListDevices)
async def list_devices(work: Work, ask: Ask[ListDevices]) -> Page[Device]:
    access = await reach_home(work, ask.user, ask.call.home_id, Need.VIEW)
    in_home = all_where(devices.c.home_id)
    return await page_of(work, in_home, ask.call.page, present_device, home_id=access.home_id)


@handles_many(GetDevice)
async def get_devices(work: Work, asks: list[Ask[GetDevice]]) -> list[Device | PlatformError]:
    wanted = [(ask.user, ask.call.device_id) for ask in asks]
    return [
        found if isinstance(found, PlatformError) else present_device(found.row)
        for found in await reach_many(work, devices, wanted, Need.VIEW)
    ]


@handles(UpdateDevice)
async def update_device(work: Work, ask: Ask[UpdateDevice]) -> Device:
    access = await reach(work, ask.user, devices, ask.call.device_id, Need.MANAGE)
    await _check_room(work, access.home_id, ask.call.patch.room_id)
    changes = ask.call.patch.model_dump()
    return announce_device(work, await work.update(devices, access.row.id, **changes))


@handles(DeleteDevice)
async def delete_device(work: Work, ask: Ask[DeleteDevice]) -> None:
    device = (await reach(work, ask.user, devices, ask.call.device_id, Need.MANAGE)).row
    with_children = sa.or_(devices.c.id == device.id, devices.c.hub_id == device.id)
    for device_id in await remove_devices(work, with_children):
        work.emit(device.home_id, DeviceRemoved(device_id=device_id))


@handles(RotateDeviceToken)
async def rotate_token(work: Work, ask: Ask[RotateDeviceToken]) -> DeviceWithToken:
    """Cuts off the old token and its connection. All else stays, so it also replaces hardware."""
    device = (await reach(work, ask.user, devices, ask.call.device_id, Need.MANAGE)).row
    if device.hub_id:
        raise Conflict("It connects through its hub, so it has no token.", code="child_of_hub")
    end_session(work, device, "revoked")
    await go_offline(work, [device])
    token = new_token("shd")
    row = await work.update(
        devices, device.id, token_hash=hash_token(token), token_version=device.token_version + 1
    )
    await note_new_token(work, device.id, ask.user.id)
    return DeviceWithToken(token=token, **dict(present_device(row)))


async def _check_room(work: Work, home_id: str, room_id: str | None) -> None:
    if room_id is None:
        return
    room = await work.row(all_where(rooms.c.id), id=room_id)
    if room is None or room.home_id != home_id:
        raise Invalid("is not a room of this home", code="unknown_room", field="room_id")
