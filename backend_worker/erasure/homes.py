"""Deleting homes, buildings, templates and rooms, with what depends on them."""

from collections.abc import Collection

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes, memberships, rooms
from backend_worker.db.tables.notifications import deliveries
from backend_worker.db.tables.sharing import past_memberships
from backend_worker.devices.records import announce_device
from backend_worker.devices.removal import remove_devices
from backend_worker.homes.access import Permission, authorize, authorize_home
from backend_worker.homes.audit import audit, audit_as
from backend_worker.homes.deletions import note_deletion
from backend_worker.homes.waiting import waiting_home_id
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.bus import topology
from smarthome_core.errors import Conflict
from smarthome_core.messages.homes import (
    DeleteHome,
    DeleteRoom,
    RoomRemoved,
)
from smarthome_core.messages.live import AccessChanged

_MEMBERS = sa.select(memberships.c.user_id).where(among(memberships.c.home_id)).distinct()
_IN_BUILDING = sa.select(homes.c.id, homes.c.kind).where(
    homes.c.building_id == sa.bindparam("building_id")
)


@handles(DeleteRoom)
async def delete_room(work: UnitOfWork, request: Request[DeleteRoom]) -> None:
    access = await authorize(
        work, request.user, rooms, request.call.room_id, Permission.MANAGE, partial=True
    )
    await remove_room(work, access.row)
    await audit(work, access, "deleted", "room", access.row.id, access.row.name)


async def remove_room(work: UnitOfWork, room: Row) -> None:
    """The home is locked. The room's devices stay in it, without a room."""
    move_out = devices.update().where(devices.c.room_id == room.id).values(room_id=None)
    for device in await work.write(move_out.returning(*devices.c)):
        announce_device(work, device)
    await work.write(rooms.delete().where(rooms.c.id == room.id))
    work.emit(room.home_id, RoomRemoved(room_id=room.id))
    note_deletion(work, "room", room)


@handles(DeleteHome)
async def delete_home(work: UnitOfWork, request: Request[DeleteHome]) -> None:
    user, home_id = request.user, request.call.home_id
    seen = await authorize_home(work, user, home_id, Permission.VIEW, partial=True)
    if seen.role == "owner" and seen.row.building_id:
        await work.lock_homes([seen.row.building_id])  # Always before its homes.
    home = (await authorize_home(work, user, home_id, Permission.OWN, partial=True)).row
    if home.let_since is not None:
        reason = "This home is let, so it cannot be deleted. Record the move-out first."
        raise Conflict(reason, code="home_is_let")
    templates = await _lock_templates_of(work, home.id) if home.kind == "building" else []
    if home.building_id:
        await audit_as(work, home.building_id, user.cause, "deleted", home.kind, home.id, home.name)
        # They may be none of its staff, and erasing their account must still find that entry.
        named_in = work.worker.database.upsert(past_memberships).on_conflict_do_nothing()
        await work.write(named_in, home_id=home.building_id, user_id=user.id)
    await remove_homes(work, [home.id, *templates])


async def _lock_templates_of(work: UnitOfWork, building_id: str) -> list[str]:
    inside = await work.rows(_IN_BUILDING, building_id=building_id)
    if count := sum(each.kind == "home" for each in inside):
        left = "a home. Take it out or delete it"
        if count > 1:
            left = f"{count:,} homes. Take them out or delete them"
        raise Conflict(f"This building still has {left} first.", code="building_has_homes")
    templates = [each.id for each in inside]
    await work.lock_homes(templates)
    return templates


async def remove_homes(work: UnitOfWork, home_ids: Collection[str]) -> None:
    """Delete locked homes with all that is in them, and end their sockets."""
    waiting = [waiting_home_id(each) for each in home_ids if _is_fleet(work.homes.get(each))]
    await work.lock_homes(waiting)
    home_ids = [*home_ids, *waiting]
    members = await work.rows(_MEMBERS, ids=home_ids)
    work.notify(topology.EVENTS, AccessChanged(user_ids=[each.user_id for each in members]))
    await remove_devices(work, among(devices.c.home_id), ids=home_ids)
    # Those to a building's destinations would outlast the home that they are about.
    await work.write(deliveries.delete().where(among(deliveries.c.home_id)), ids=home_ids)
    await work.write(homes.delete().where(among(homes.c.id)), ids=home_ids)


def _is_fleet(home: Row | None) -> bool:
    return home is not None and home.kind == "fleet"
