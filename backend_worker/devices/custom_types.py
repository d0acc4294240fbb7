"""Creating, changing and deleting a user's own device types."""

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.custom_types import custom_type_uses, custom_types
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import memberships
from backend_worker.devices.batch_changes import batches_in_use, redefine_batches
from backend_worker.devices.exposure import check_exposure
from backend_worker.devices.records import announce_device, properties_of
from backend_worker.devices.type_catalog import OWN_TYPE, present_type, types_of
from backend_worker.homes.access import Permission, has_permission
from backend_worker.homes.audit import audit_as
from backend_worker.homes.fleet import find_fleet_id
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.device_types import BUILT_IN_TYPES, UNRESERVED_KEYS, DeviceType
from smarthome_core.errors import Conflict, Forbidden, NotFound
from smarthome_core.ids import new_id
from smarthome_core.messages.custom_types import (
    CreateDeviceType,
    DeleteDeviceType,
    GetDeviceType,
    RedefinedDeviceType,
    RedefineDeviceType,
    TypeDefinition,
)

MAX_TYPES_PER_ACCOUNT = 100

_LOCK = OWN_TYPE.with_for_update()
_COUNT = sa.select(sa.func.count()).where(custom_types.c.user_id == sa.bindparam("user_id"))
# Someone who has left a home must not be able to change its devices through their type.
# Nor may one side of a tenancy change the other's.
_AUTHORIZED_DEVICES = (
    sa.select(devices)
    .join_from(memberships, devices, memberships.c.home_id == devices.c.home_id)
    .join(custom_type_uses, custom_type_uses.c.device_id == devices.c.id)
    .where(
        custom_type_uses.c.type_id == sa.bindparam("type_id"),
        memberships.c.user_id == sa.bindparam("user_id"),
        memberships.c.household == devices.c.household,
        has_permission(Permission.EDIT),
    )
)
_REDEFINE_DEVICES = devices.update().where(among(devices.c.id)).returning(*devices.c)


@handles(CreateDeviceType)
async def create_device_type(work: UnitOfWork, request: Request[CreateDeviceType]) -> DeviceType:
    wanted = request.call.type
    if await work.value(_COUNT, user_id=request.user.id) >= MAX_TYPES_PER_ACCOUNT:
        reason = f"An account can have {MAX_TYPES_PER_ACCOUNT} types of its own."
        raise Conflict(reason, code="limit_reached")
    taken = Conflict("is already the key of a type", code="type_exists", field="key")
    # An import matches types ignoring case.
    known = (await types_of(work, request.user.id)).values()
    reserved = {
        each.key.lower() for each in known if each.custom or each.key not in UNRESERVED_KEYS
    }
    if wanted.key.lower() in reserved:
        raise taken
    add = work.worker.database.upsert(custom_types).on_conflict_do_nothing()
    row = await work.write_row(
        add.returning(*custom_types.c), id=new_id(), user_id=request.user.id, **wanted.model_dump()
    )
    if row is None:
        raise taken
    # A deleted type's units still go by its key, and would get this one's firmware.
    if fleet_id := await find_fleet_id(work, request.user.id):
        await work.lock_homes([fleet_id])
        await _redefine_units(work, fleet_id, row, wanted)
    return present_type(row)


@handles(GetDeviceType)
async def get_device_type(work: UnitOfWork, request: Request[GetDeviceType]) -> DeviceType:
    if found := (await types_of(work, request.user.id)).get(request.call.key):
        return found
    raise NotFound("No such device type.")


@handles(RedefineDeviceType)
async def redefine_device_type(
    work: UnitOfWork, request: Request[RedefineDeviceType]
) -> RedefinedDeviceType:
    old = await _lock_own(work, request.user.id, request.call.key)
    present_type(old).require_match(request.context.if_match)
    where = {"type_id": old.id, "user_id": request.user.id, "now": work.now}
    fleet_id = await find_fleet_id(work, request.user.id)
    home_ids = {each.home_id for each in await work.rows(_AUTHORIZED_DEVICES, **where)}
    await work.lock_homes(home_ids | {fleet_id} if fleet_id else home_ids)
    using = [
        each for each in await work.rows(_AUTHORIZED_DEVICES, **where) if each.home_id in work.homes
    ]
    for device in using:
        _check_nothing_is_lost(device, device.name, request.call.definition)
        check_exposure(work, device, request.call.definition.properties)
    new = await work.update(custom_types, old.id, **request.call.definition.model_dump())
    if fleet_id:
        await _redefine_units(work, fleet_id, new, request.call.definition)
    ids = [device.id for device in using]
    for device in await work.write(_REDEFINE_DEVICES, ids=ids, properties=new.properties):
        announce_device(work, device)
    result = present_type(new)
    changed = [device for device in using if properties_of(device) != result.properties]
    cause, detail = request.user.cause, f"Its type, {result.name}, was redefined."
    for each in changed:
        entry = ("changed", "device", each.id, each.name, detail)
        await audit_as(work, each.home_id, cause, *entry, household=each.household)
    return RedefinedDeviceType(**dict(result), devices_changed=len(changed))


@handles(DeleteDeviceType)
async def delete_device_type(work: UnitOfWork, request: Request[DeleteDeviceType]) -> None:
    row = await _lock_own(work, request.user.id, request.call.key)
    await work.write(custom_types.delete().where(custom_types.c.id == row.id))


async def devices_of_type(work: UnitOfWork, user_id: str, key: str) -> list[Row]:
    """Those that a change of this user's type would reach."""
    if (own := await work.row(OWN_TYPE, user_id=user_id, key=key)) is None:
        raise NotFound("No such device type.")
    return await work.rows(_AUTHORIZED_DEVICES, type_id=own.id, user_id=user_id, now=work.now)


async def _lock_own(work: UnitOfWork, user_id: str, key: str) -> Row:
    if row := await work.write_row(_LOCK, user_id=user_id, key=key):
        return row
    if key in BUILT_IN_TYPES:
        raise Forbidden("A built-in type cannot be changed.", code="built_in_type")
    raise NotFound("No such device type.")


async def _redefine_units(
    work: UnitOfWork, fleet_id: str, new: Row, definition: TypeDefinition
) -> None:
    """Those of a locked fleet that have this type's key."""
    made = await batches_in_use(work, fleet_id, new.key)
    for batch in made:
        name = f"the batch {batch.prefix} of this key ({batch.type_name})"
        _check_nothing_is_lost(batch, name, definition)
    await redefine_batches(work, made, new)


def _check_nothing_is_lost(holder: Row, name: str, definition: TypeDefinition) -> None:
    """Its firmware, its history and the rules that name it all rely on its properties."""
    kinds = {each.key: each.kind for each in definition.properties}
    for each in holder.properties:
        if kinds.get(each["key"]) != each["kind"]:
            reason = f"must keep {each['key']} as a {each['kind']} while {name} has it"
            raise Conflict(reason, code="type_in_use", field="properties")
