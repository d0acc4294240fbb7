"""A device's firmware as its home sees it, and the home's say in updates."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Literal

import sqlalchemy as sa

from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.firmware import firmware_images
from backend_worker.db.tables.rollouts import (
    asking_homes,
    firmware_updates,
    rollouts,
    update_approvals,
)
from backend_worker.devices.devices import authorize_change
from backend_worker.devices.records import check_not_a_template, load_home_devices
from backend_worker.firmware import targets
from backend_worker.firmware.outcomes import BEFORE_INSTALLING
from backend_worker.firmware.rollout_store import (
    FIRMWARE_CHANGED,
    is_offering,
    review_soon,
)
from backend_worker.homes.access import (
    Access,
    Permission,
    authorize,
    authorize_home,
    limited_access,
)
from backend_worker.homes.audit import audit
from backend_worker.notifications.outbox import notify_home, titled
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.periodic import in_each_home
from backend_worker.runtime.registry import Request, handles, periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import NotFound
from smarthome_core.messages.notifications import Audience
from smarthome_core.messages.rollouts import (
    ApproveUpdate,
    DeviceFirmware,
    DeviceUpdate,
    FirmwareSettings,
    GetDeviceFirmware,
    GetFirmwareSettings,
    UpdateDeviceFirmware,
    UpdateFirmwareSettings,
)

DEVICES_PER_STEP = 50
_HELD = ("paused", "halted")

_APPROVAL = all_where(update_approvals.c.device_id)
_SET = update_approvals.update().where(update_approvals.c.device_id == sa.bindparam("of_device"))
_IS_SIDE = [column == sa.bindparam(column.name) for column in asking_homes.c]
_ASKING = asking_homes.select().where(*_IS_SIDE)
STOP_ASKING = asking_homes.delete().where(*_IS_SIDE)
_WITH_HOMES_TO_ASK = sa.select(rollouts).where(rollouts.c.has_homes_to_ask)
_LAST_UPDATE = (
    sa.select(
        *firmware_updates.c["status", "message", "ended_at"],
        rollouts.c.status.label("rollout_status"),
        *rollouts.c["firmware_id", "version"],
        sa.func.coalesce(firmware_images.c.notes, "").label("notes"),
    )
    .join_from(firmware_updates, rollouts)
    .outerjoin(firmware_images)
    .where(
        firmware_updates.c.hardware_id == sa.bindparam("hardware_id"),
        # What happened to a unit on the line, or at a former owner's, is not this home's.
        firmware_updates.c.ended_at.is_(None)
        | (firmware_updates.c.ended_at >= sa.bindparam("since")),
    )
    .order_by(firmware_updates.c.id.desc())
    .limit(1)
)


@handles(GetDeviceFirmware)
async def get_device_firmware(
    work: UnitOfWork, request: Request[GetDeviceFirmware]
) -> DeviceFirmware:
    device_id = request.call.device_id
    access = await authorize(work, request.user, devices, device_id, Permission.VIEW, partial=True)
    return await _present(work, access)


@handles(UpdateDeviceFirmware)
async def update_device_firmware(
    work: UnitOfWork, request: Request[UpdateDeviceFirmware]
) -> DeviceFirmware:
    access = await authorize_change(work, request.user, request.call.device_id)
    check_not_a_template(access.kind)
    device, ask_first = access.row, request.call.patch.ask_first
    if ask_first not in (None, await _asks_first(work, device)):
        is_usual = ask_first == await _home_asks(work, device.home_id, device.household)
        await _store(work, device.id, ask_first=None if is_usual else ask_first)
        await audit(work, access, "changed", "device", device.id, device.name, _in_words(ask_first))
        await _reconsider(work, access.home_id, [device])
    return await _present(work, access)


@handles(GetFirmwareSettings)
async def get_firmware_settings(
    work: UnitOfWork, request: Request[GetFirmwareSettings]
) -> FirmwareSettings:
    home_id = request.call.home_id
    access = await authorize_home(work, request.user, home_id, Permission.VIEW, partial=True)
    return FirmwareSettings(ask_first=await _home_asks(work, home_id, access.view.household))


@handles(UpdateFirmwareSettings)
async def update_firmware_settings(
    work: UnitOfWork, request: Request[UpdateFirmwareSettings]
) -> FirmwareSettings:
    home_id, ask_first = request.call.home_id, request.call.patch.ask_first
    access = await authorize_home(work, request.user, home_id, Permission.EDIT, partial=True)
    check_not_a_template(access.kind)
    if access.view.device_ids is not None:
        raise limited_access()
    side = {"home_id": home_id, "household": access.view.household}
    before = await _home_asks(work, home_id, access.view.household)
    if ask_first in (None, before):
        return FirmwareSettings(ask_first=before)
    await work.write(asking_homes.insert() if ask_first else STOP_ASKING, **side)
    what = ("firmware_settings", home_id, access.row.name, _in_words(ask_first))
    await audit(work, access, "changed", *what)
    await _reconsider(work, home_id, (await load_home_devices(work, home_id)).values())
    return FirmwareSettings(ask_first=ask_first)


def _in_words(ask_first: bool) -> str:
    return f"Firmware updates {'now' if ask_first else 'no longer'} need an approval."


async def _home_asks(work: UnitOfWork, home_id: str, household: bool) -> bool:
    return await work.row(_ASKING, home_id=home_id, household=household) is not None


async def _asks_first(work: UnitOfWork, device: Row) -> bool:
    stored = await work.row(_APPROVAL, device_id=device.id)
    if stored and stored.ask_first is not None:
        return bool(stored.ask_first)
    return await _home_asks(work, device.home_id, device.household)


async def _store(work: UnitOfWork, device_id: str, **columns: Any) -> None:
    if await work.row(_APPROVAL, device_id=device_id):
        await work.write(_SET, of_device=device_id, **columns)
    else:
        await work.insert(update_approvals, device_id=device_id, **columns)


async def _reconsider(work: UnitOfWork, home_id: str, changed: Iterable[Row]) -> None:
    """These devices' roll-outs may have an offer to make, or one to take back."""
    hardware_ids = [targets.hardware_id_of(each) for each in changed if each.firmware_version]
    latest = await targets.latest_rollouts(work, hardware_ids)
    await review_soon(work, {each.id for each in latest.values() if is_offering(each)})
    work.emit(home_id, FIRMWARE_CHANGED)


@handles(ApproveUpdate)
async def approve_update(work: UnitOfWork, request: Request[ApproveUpdate]) -> DeviceFirmware:
    access = await authorize_change(work, request.user, request.call.device_id)
    device, image_id = access.row, request.call.approval.firmware_id
    stored = await work.row(_APPROVAL, device_id=device.id)
    if not (stored and stored.approved_id == image_id):
        coming = await _coming(work, device)
        if coming is None or coming[0].firmware_id != image_id:
            reason = "There is no such update to approve. Its maker may have withdrawn it."
            raise NotFound(reason, code="no_such_update")
        rollout, target = coming
        if target.needs_approval:
            await _store(work, device.id, approved_id=image_id)
            detail = f"The update to {rollout.version} was approved."
            await audit(work, access, "changed", "device", device.id, device.name, detail)
            await _reconsider(work, access.home_id, [device])
    return await _present(work, access)


async def _coming(work: UnitOfWork, device: Row) -> tuple[Row, Row] | None:
    """The roll-out in which the device waits, and the device as its target."""
    hardware_id = targets.hardware_id_of(device)
    rollout = (await targets.latest_rollouts(work, [hardware_id])).get(hardware_id)
    if rollout is None or not (is_offering(rollout) or rollout.status in _HELD):
        return None
    waiting = await targets.find_waiting(work, rollout, [hardware_id])
    return (rollout, waiting[0]) if waiting else None


async def _present(work: UnitOfWork, access: Access) -> DeviceFirmware:
    return DeviceFirmware(
        version=access.row.firmware_version,
        ask_first=await _asks_first(work, access.row),
        update=await _update_of(work, access) if access.row.firmware_version else None,
    )


async def _update_of(work: UnitOfWork, access: Access) -> DeviceUpdate | None:
    device = access.row
    if coming := await _coming(work, device):
        rollout, target = coming
        image = await work.row(all_where(firmware_images.c.id), id=rollout.firmware_id)
        status: Literal["needs_approval", "waiting"]
        status = "needs_approval" if target.needs_approval else "waiting"
        return DeviceUpdate(
            firmware_id=rollout.firmware_id,
            version=rollout.version,
            notes=image.notes if image else "",
            status="on_hold" if rollout.status in _HELD else status,
        )
    since = max(device.created_at, access.view.since_s)
    last = await work.row(_LAST_UPDATE, hardware_id=targets.hardware_id_of(device), since=since)
    if last is None:
        return None
    shown = last._asdict()
    if last.status in BEFORE_INSTALLING and last.rollout_status in _HELD:
        shown["status"] = "on_hold"
    if access.view.health_only:  # A door sensor is updated when its door has woken it.
        shown["ended_at"] = None
    return DeviceUpdate(**shown)


@periodic(every_s=5)
async def ask_for_approvals(work: UnitOfWork) -> bool:
    """Apart from a roll-out's review, which holds its fleet and must not wait for a home."""
    by_home: dict[str, dict[str, Row]] = defaultdict(dict)
    for rollout in await work.rows(_WITH_HOMES_TO_ASK):
        for target in await targets.find_unasked(work, rollout, DEVICES_PER_STEP):
            by_home[target.home_id][rollout.id] = rollout

    async def ask_home(in_home: UnitOfWork, home_id: str) -> bool:
        return any([await _ask(in_home, home_id, each) for each in by_home[home_id].values()])

    return await in_each_home(work.worker, by_home, ask_home)


async def _ask(work: UnitOfWork, home_id: str, rollout: Row) -> bool:
    """Once for all of the home's devices that wait. The other worker may have been first."""
    in_home, home = await load_home_devices(work, home_id), work.homes[home_id]
    hardware_ids = [targets.hardware_id_of(each) for each in in_home.values()]
    by_audience: dict[Audience, list[Row]] = defaultdict(list)
    for target in await targets.find_waiting(work, rollout, hardware_ids):
        if target.is_unasked:
            await _store(work, target.device_id, asked_id=rollout.firmware_id)
            side: Audience = "household" if target.household else "staff"
            by_audience["all" if home.let_since is None else side].append(in_home[target.device_id])
    for audience, (first, *more) in by_audience.items():
        who, which = (f"{first.name} and {len(more)} more", "each") if more else (first.name, "it")
        await notify_home(
            work,
            home.id,
            title=titled(home.name, "update to approve"),
            message=f"{who} can be updated to {rollout.version}. Approve {which} on its page.",
            device_id=first.id,
            audience=audience,
        )
        work.emit(home_id, FIRMWARE_CHANGED)
    return bool(by_audience)
