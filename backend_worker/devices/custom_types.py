"""Creating, changing and deleting a user's own device types."""

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.custom_types import custom_type_uses, custom_types
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import memberships
from backend_worker.devices.catalogue import OWN_TYPE, present_type, types_of
from backend_worker.devices.records import announce_device
from backend_worker.homes.access import Need, trusted_to
from backend_worker.runtime.registry import Ask, handles
from backend_worker.runtime.work import Work
from smarthome_core.device_types import BUILT_IN_TYPES, DeviceType
from smarthome_core.errors import Conflict, Forbidden, NotFound
from smarthome_core.ids import new_id
from smarthome_core.messages.custom_types import (
    CreateDeviceType,
    DeleteDeviceType,
    GetDeviceType,
    RedefineDeviceType,
    TypeDefinition,
)

MOST_TYPES_PER_ACCOUNT = 100

_LOCK = OWN_TYPE.with_for_update()
_COUNT = sa.select(sa.func.count()).where(custom_types.c.user_id == sa.bindparam("user_id"))
# Someone who has left a home must not be able to change its devices through their type.
_DEVICES_IN_REACH = (
    sa.select(devices.c.id, devices.c.home_id, devices.c.name, devices.c.properties)
    .select_from(devices.join(custom_type_uses))
    .join(memberships, memberships.c.home_id == devices.c.home_id)
    .where(
        custom_type_uses.c.type_id == sa.bindparam("type_id"),
        memberships.c.user_id == sa.bindparam("user_id"),
        trusted_to(Need.MANAGE),
    )
)
_REDEFINE_DEVICES = devices.update().where(among(devices.c.id)).returning(*devices.c)


@handles(CreateDeviceType)
async def create_device_type(work: Work, ask: Ask[CreateDeviceType]) -> DeviceType:
    wanted = ask.call.type
    if await work.value(_COUNT, user_id=ask.user.id) >= MOST_TYPES_PER_ACCOUNT:
        reason = f"An account can have {MOST_TYPES_PER_ACCOUNT} types of its own."
        raise Conflict(reason, code="limit_reached")
    taken = Conflict("is already the key of a type", code="type_exists", field="key")
    # An import matches types ignoring case.
    if wanted.key.lower() in map(str.lower, await types_of(work, ask.user.id)):
        raise taken
    add = work.worker.database.upsert(custom_types).on_conflict_do_nothing()
    row = await work.write_row(
        add.returning(*custom_types.c), id=new_id(), user_id=ask.user.id, **wanted.model_dump()
    )
    if row is None:
        raise taken
    return present_type(row)


@handles(GetDeviceType)
async def get_device_type(work: Work, ask: Ask[GetDeviceType]) -> DeviceType:
    if found := (await types_of(work, ask.user.id)).get(ask.call.key):
        return found
    raise NotFound("No such device type.")


@handles(RedefineDeviceType)
async def redefine_device_type(work: Work, ask: Ask[RedefineDeviceType]) -> DeviceType:
    old = await _lock_own(work, ask.user.id, ask.call.key)
    where = {"type_id": old.id, "user_id": ask.user.id, "now": work.now}
    await work.lock_homes({each.home_id for each in await work.rows(_DEVICES_IN_REACH, **where)})
    using = [
        each for each in await work.rows(_DEVICES_IN_REACH, **where) if each.home_id in work.homes
    ]
    for device in using:
        _check_nothing_is_lost(device, ask.call.definition)
    new = await work.update(custom_types, old.id, **ask.call.definition.model_dump())
    ids = [device.id for device in using]
    for device in await work.write(_REDEFINE_DEVICES, ids=ids, properties=new.properties):
        announce_device(work, device)
    return present_type(new)


@handles(DeleteDeviceType)
async def delete_device_type(work: Work, ask: Ask[DeleteDeviceType]) -> None:
    row = await _lock_own(work, ask.user.id, ask.call.key)
    await work.write(custom_types.delete().where(custom_types.c.id == row.id))


async def _lock_own(work: Work, user_id: str, key: str) -> Row:
    if row := await work.write_row(_LOCK, user_id=user_id, key=key):
        return row
    if key in BUILT_IN_TYPES:
        raise Forbidden("A built-in type cannot be changed.", code="built_in_type")
    raise NotFound("No such device type.")


def _check_nothing_is_lost(device: Row, definition: TypeDefinition) -> None:
    """Its firmware, its history and the rules that name it all rely on its properties."""
    kinds = {each.key: each.kind for each in definition.properties}
    for each in device.properties:
        if kinds.get(each["key"]) != each["kind"]:
            reason = f"must keep {each['key']} as a {each['kind']} while {device.name} has it"
            raise Conflict(reason, code="type_in_use", field="properties")
