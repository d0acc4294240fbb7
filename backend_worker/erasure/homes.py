"""Deleting homes and rooms, with what depends on them."""

from collections.abc import Collection

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes, memberships, rooms
from backend_worker.devices.records import announce_device
from backend_worker.devices.removal import remove_devices
from backend_worker.homes.access import Permission, authorize, authorize_home
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.bus import topology
from smarthome_core.messages.homes import (
    DeleteHome,
    DeleteRoom,
    RoomRemoved,
)
from smarthome_core.messages.live import AccessChanged

_MEMBERS = sa.select(memberships.c.user_id).where(among(memberships.c.home_id)).distinct()


@handles(DeleteRoom)
async def delete_room(work: UnitOfWork, request: Request[DeleteRoom]) -> None:
    """Its devices stay in the home, without a room."""
    room = (await authorize(work, request.user, rooms, request.call.room_id, Permission.MANAGE)).row
    move_out = devices.update().where(devices.c.room_id == room.id).values(room_id=None)
    for device in await work.write(move_out.returning(*devices.c)):
        announce_device(work, device)
    await work.write(rooms.delete().where(rooms.c.id == room.id))
    work.emit(room.home_id, RoomRemoved(room_id=room.id))


@handles(DeleteHome)
async def delete_home(work: UnitOfWork, request: Request[DeleteHome]) -> None:
    access = await authorize_home(work, request.user, request.call.home_id, Permission.OWN)
    await remove_homes(work, [access.home_id])


async def remove_homes(work: UnitOfWork, home_ids: Collection[str]) -> None:
    """Delete locked homes with all that is in them, and end their sockets."""
    members = await work.rows(_MEMBERS, ids=home_ids)
    work.notify(topology.EVENTS, AccessChanged(user_ids=[each.user_id for each in members]))
    await remove_devices(work, among(devices.c.home_id), ids=home_ids)
    await work.write(homes.delete().where(among(homes.c.id)), ids=home_ids)
