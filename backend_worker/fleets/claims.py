"""Claiming a unit by its code, and releasing it."""

import itertools
from typing import Any

import sqlalchemy as sa

from backend_worker.accounts import throttle
from backend_worker.accounts.throttle import RateLimit
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.units import units
from backend_worker.devices.audit_details import serial_of
from backend_worker.devices.devices import authorize_change, delete_as
from backend_worker.devices.quota import check_device_quota
from backend_worker.devices.records import announce_device
from backend_worker.devices.removal import delete_devices
from backend_worker.devices.units import UNITS, device_columns
from backend_worker.fleets.codes import hash_code
from backend_worker.homes.access import Access, Permission, authorize_home, authorize_many
from backend_worker.homes.audit import audit
from backend_worker.homes.rooms import check_room
from backend_worker.homes.waiting import waiting_home_id
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.addresses import origin_of
from smarthome_core.errors import Conflict, NotFound
from smarthome_core.messages.batches import ClaimPreview, ClaimUnit, PreviewClaim, ReleaseUnit
from smarthome_core.messages.devices import Device
from smarthome_core.visibility import redacted

_BY_CODE = UNITS.where(units.c.code_hash == sa.bindparam("code_hash"))
_NAMES = sa.select(devices.c.name).where(
    devices.c.home_id == sa.bindparam("home_id"), devices.c.household == sa.bindparam("household")
)
_LONGEST_STEM = 90  # leaves room in a name for a number


@handles(PreviewClaim)
async def preview_claim(work: UnitOfWork, request: Request[PreviewClaim]) -> ClaimPreview:
    unit = await _try_code(work, request, request.call.claim.code)
    theirs = await _device_seen_by(work, request.user, unit)
    if theirs is None:
        _check_claimable(unit)
    return ClaimPreview(
        serial=unit.serial,
        type=unit.type,
        type_name=_name_for(unit),
        device_id=theirs.id if theirs else None,
        home_id=theirs.home_id if theirs else None,
    )


@handles(ClaimUnit)
async def claim_unit(work: UnitOfWork, request: Request[ClaimUnit]) -> Device:
    user, home_id, wanted = request.user, request.call.home_id, request.call.claim
    await authorize_home(work, user, home_id, Permission.VIEW, partial=True)
    seen = await _try_code(work, request, wanted.code)
    # Together, for the order of locks. The fleet's gives two claims of one unit one winner.
    await work.lock_homes([home_id, seen.home_id, waiting_home_id(seen.home_id)])
    access = await authorize_home(work, user, home_id, Permission.EDIT, partial=True)
    if access.kind == "template":
        raise Conflict("A template has slots, not hardware. Choose a home.", code="is_template")
    unit = await _find(work, seen.code_hash)
    if theirs := await _device_seen_by(work, user, unit):
        reason = f"You have this device already, as “{theirs.name}”."
        raise Conflict(reason, code="already_claimed", field="code")
    _check_claimable(unit)
    await check_room(work, home_id, wanted.room_id, "room_id")
    await check_device_quota(work, home_id, household=access.view.household)
    if unit.device_id:
        await work.lock_homes([unit.device_home_id])  # It may have been made while we waited.
        await delete_devices(work, unit.device_home_id, [unit.device_id])
        unit = await _find(work, unit.code_hash)  # With what that device has left to it.
    await work.update(units, unit.id, was_claimed=True)
    columns = device_columns(unit, work.now, claimed=True) | {
        "home_id": home_id,
        "room_id": wanted.room_id,
        "name": wanted.name or await _free_name(work, access, _name_for(unit)),
        "household": access.view.household,
    }
    device = await work.insert(devices, **columns)
    detail = f"Claimed with its code. {serial_of(unit.serial)}"
    await audit(work, access, "added", "device", device.id, device.name, detail)
    return redacted(announce_device(work, device), access.view)


@handles(ReleaseUnit)
async def release_unit(work: UnitOfWork, request: Request[ReleaseUnit]) -> None:
    access = await authorize_change(work, request.user, request.call.device_id)
    if not access.row.claimed:
        raise Conflict("It was not claimed with a code, so it has no claim.", code="not_claimed")
    await delete_as(work, access)


async def _try_code(work: UnitOfWork, request: Request[Any], code: str) -> Row:
    """Call it before any write. While guessing is throttled, a right code is refused too."""
    limits = [
        RateLimit("wrong codes", 10, 60, request.user.id),
        RateLimit("wrong codes from this address", 100, 6, origin_of(request.context.client_ip)),
    ]
    await throttle.require(work, limits)
    try:
        return await _find(work, hash_code(code))
    except NotFound:
        await throttle.count_failure(work, limits)
        raise


async def _find(work: UnitOfWork, code_hash: str) -> Row:
    if unit := await work.row(_BY_CODE, code_hash=code_hash):
        return unit
    reason = "No device has this code. Check it against the label."
    raise NotFound(reason, code="unknown_code", field="code")


def _check_claimable(unit: Row) -> None:
    if unit.claimed:
        reason = "This device is in another home. Its owner must release it first."
        raise Conflict(reason, code="already_claimed", field="code")
    if unit.revoked_at:
        reason = "Its maker has withdrawn this device. Ask whoever sold it to you."
        raise Conflict(reason, code="batch_revoked", field="code")


async def _device_seen_by(work: UnitOfWork, user: Principal, unit: Row) -> Row | None:
    if not unit.claimed:
        return None
    wanted = [(user, unit.device_id)]
    [found] = await authorize_many(work, devices, wanted, Permission.VIEW, partial=True)
    return found.row if isinstance(found, Access) else None


def _name_for(unit: Row) -> str:
    """The name of the type `generic` says nothing to a buyer."""
    return "Device" if unit.type == "generic" else str(unit.type_name)


async def _free_name(work: UnitOfWork, access: Access, name: str) -> str:
    """Numbered if it is taken on this side of the home, so that a timeline tells them apart."""
    rows = await work.rows(_NAMES, home_id=access.home_id, household=access.view.household)
    taken = {each.name for each in rows}
    numbered = (f"{name[:_LONGEST_STEM]} {number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)
