"""Creating, reading, changing and deleting devices."""

from typing import Any

import sqlalchemy as sa

from backend_worker.accounts.credentials import hash_token
from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.devices.adding import (
    add_devices,
    check_may_have_token,
    new_device_token,
    spec_for,
)
from backend_worker.devices.audit_details import changes_between, hardware_of, serial_of
from backend_worker.devices.billed_meters import check_not_billed
from backend_worker.devices.former_serials import serial_columns
from backend_worker.devices.presence import end_session, go_offline
from backend_worker.devices.records import (
    announce_device,
    check_not_a_template,
    is_mqtt,
    present_device,
    properties_of,
)
from backend_worker.devices.removal import delete_devices
from backend_worker.devices.seen_tokens import record_new_token
from backend_worker.devices.units import check_not_a_unit
from backend_worker.homes.access import (
    Access,
    Permission,
    authorize,
    authorize_home,
    authorize_many,
)
from backend_worker.homes.audit import audit
from backend_worker.homes.rooms import check_room
from backend_worker.readings.marks import mark_swap
from backend_worker.runtime.paging import all_where, page_of
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.registry import Request, handles, handles_many
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict, PlatformError
from smarthome_core.messages.base import Page
from smarthome_core.messages.devices import (
    CreateDevice,
    DeleteDevice,
    Device,
    DeviceWithToken,
    GetDevice,
    ListDevices,
    RotateDeviceToken,
    UpdateDevice,
)
from smarthome_core.messages.mqtt_sessions import MqttPasswordReplaced
from smarthome_core.visibility import redacted

_IN_HOME = all_where(devices.c.home_id)
_ID = sa.bindparam("id", type_=sa.Text)
_WITH_CHILDREN = sa.select(devices).where((devices.c.id == _ID) | (devices.c.hub_id == _ID))
_OF_OWNER = _IN_HOME.where(~devices.c.household)
# By whether the view is of health only, and whether it is limited to some devices.
_SHOWN = {
    (False, False): _IN_HOME,
    (False, True): _IN_HOME.where(among(devices.c.id)),
    (True, False): _OF_OWNER,
    (True, True): _OF_OWNER.where(among(devices.c.id)),
}


async def authorize_change(work: UnitOfWork, user: Principal, device_id: str) -> Access:
    """Staff look after the owner's devices in a let home too, so redact what they get back."""
    return await authorize(work, user, devices, device_id, Permission.EDIT, partial=True)


async def change_device(work: UnitOfWork, access: Access, device: Row, **changes: Any) -> Device:
    if changes.get("serial", device.serial) != device.serial:
        check_not_a_unit(device, "serial number")
    changes |= serial_columns(device, changes.get("serial", device.serial), work.now)
    changed = await work.update(devices, device.id, **changes)
    if detail := await changes_between(work, device, changed):
        await audit(work, access, "changed", "device", device.id, changed.name, detail)
    return redacted(announce_device(work, changed), access.view)


async def forget_hidden_values(work: UnitOfWork, access: Access, device_id: str) -> None:
    """A device that connects is told its state, and staff who get its token could connect as it."""
    if not access.view.health_only:
        return
    for device in await work.rows(_WITH_CHILDREN, id=device_id):
        hidden = {each.key for each in properties_of(device) if not each.tells_health}
        state = {key: value for key, value in device.state.items() if key not in hidden}
        if state != device.state:
            announce_device(work, await work.update(devices, device.id, state=state))


@handles(CreateDevice)
async def create_device(work: UnitOfWork, request: Request[CreateDevice]) -> DeviceWithToken:
    user, wanted = request.user, request.call.device
    access = await authorize_home(work, user, request.call.home_id, Permission.EDIT, partial=True)
    await check_room(work, access.home_id, wanted.room_id, "room_id")
    spec = await spec_for(work, user.id, wanted)
    check_may_have_token(access.view, spec)
    household = access.view.household
    [added] = await add_devices(work, access.home_id, user.id, [spec], household=household)
    await audit(work, access, "added", "device", added.id, added.name, serial_of(added.serial))
    return DeviceWithToken(**dict(redacted(added, access.view)))


@handles(ListDevices)
async def list_devices(work: UnitOfWork, request: Request[ListDevices]) -> Page[Device]:
    call = request.call
    access = await authorize_home(work, request.user, call.home_id, Permission.VIEW, partial=True)
    view = access.view
    limit: dict[str, Any] = {} if view.device_ids is None else {"ids": view.device_ids}
    shown = _SHOWN[view.health_only, bool(limit)]
    return await page_of(
        work, shown, call.page, lambda row: present_device(row, view), home_id=call.home_id, **limit
    )


@handles_many(GetDevice)
async def get_devices(
    work: UnitOfWork, requests: list[Request[GetDevice]]
) -> list[Device | PlatformError]:
    wanted = [(request.user, request.call.device_id) for request in requests]
    return [
        found if isinstance(found, PlatformError) else present_device(found.row, found.view)
        for found in await authorize_many(work, devices, wanted, Permission.VIEW, partial=True)
    ]


@handles(UpdateDevice)
async def update_device(work: UnitOfWork, request: Request[UpdateDevice]) -> Device:
    access = await authorize_change(work, request.user, request.call.device_id)
    present_device(access.row).require_match(request.context.if_match)
    await check_room(work, access.home_id, request.call.patch.room_id, "room_id")
    return await change_device(work, access, access.row, **request.call.patch.model_dump())


@handles(DeleteDevice)
async def delete_device(work: UnitOfWork, request: Request[DeleteDevice]) -> None:
    access = await authorize_change(work, request.user, request.call.device_id)
    await delete_as(work, access)


async def delete_as(work: UnitOfWork, access: Access) -> None:
    """Delete the device of this access. For a claimed one, that is its release."""
    await check_not_billed(work, access.row)
    for each in await delete_devices(work, access.home_id, [access.row.id]):
        detail = f"{'Its claim was released.' if each.claimed else ''} {hardware_of(each)}"
        await audit(work, access, "deleted", "device", each.id, each.name, detail.strip())


@handles(RotateDeviceToken)
async def rotate_token(work: UnitOfWork, request: Request[RotateDeviceToken]) -> DeviceWithToken:
    """Cuts off the old token and its connection. All else stays, so it also replaces hardware."""
    access = await authorize_change(work, request.user, request.call.device_id)
    device = access.row
    check_not_a_template(access.kind)
    check_not_a_unit(device, "token")
    if device.hub_id:
        raise Conflict("It connects through its hub, so it has no token.", code="child_of_hub")
    if device.virtual:
        raise Conflict("It is virtual, so it has no token.", code="virtual_device")
    check_may_have_token(access.view, device)
    end_session(work, device, "revoked")
    await go_offline(work, [device])
    await mark_swap(work, device, "new_token")
    if is_mqtt(device):
        work.emit_internal(device.home_id, MqttPasswordReplaced(device_id=device.id))
    await forget_hidden_values(work, access, device.id)
    token = new_device_token(device)
    renewed = {"token_hash": hash_token(token), "token_version": device.token_version + 1}
    row = await work.update(devices, device.id, report_order={}, **renewed)
    await record_new_token(work, device.id, request.user.id)
    detail = f"It got a new {'password' if is_mqtt(device) else 'token'}. {hardware_of(device)}"
    await audit(work, access, "changed", "device", device.id, device.name, detail.strip())
    return DeviceWithToken(token=token, **dict(present_device(row, access.view)))
