"""Creating, reading and changing rooms. `erasure/homes.py` deletes them."""

from backend_worker.accounts.quotas import allow_room
from backend_worker.db.schema import Row
from backend_worker.db.tables.homes import rooms
from backend_worker.homes.access import Need, reach, reach_home
from backend_worker.runtime.paging import all_where, as_model, page_of
from backend_worker.runtime.registry import Ask, handles
from backend_worker.runtime.work import Work
from smarthome_core.ids import new_id
from smarthome_core.messages.base import Page
from smarthome_core.messages.homes import (
    CreateRoom,
    GetRoom,
    ListRooms,
    Room,
    RoomSaved,
    UpdateRoom,
)

present_room = as_model(Room)


async def add_room(work: Work, home_id: str, name: str) -> Room:
    await allow_room(work, home_id)
    return _announce(work, await work.insert(rooms, id=new_id(), home_id=home_id, name=name))


@handles(CreateRoom)
async def create_room(work: Work, ask: Ask[CreateRoom]) -> Room:
    access = await reach_home(work, ask.user, ask.call.home_id, Need.MANAGE)
    return await add_room(work, access.home_id, ask.call.room.name)


@handles(ListRooms)
async def list_rooms(work: Work, ask: Ask[ListRooms]) -> Page[Room]:
    access = await reach_home(work, ask.user, ask.call.home_id, Need.VIEW)
    in_home = all_where(rooms.c.home_id)
    return await page_of(work, in_home, ask.call.page, present_room, home_id=access.home_id)


@handles(GetRoom)
async def get_room(work: Work, ask: Ask[GetRoom]) -> Room:
    return present_room((await reach(work, ask.user, rooms, ask.call.room_id, Need.VIEW)).row)


@handles(UpdateRoom)
async def update_room(work: Work, ask: Ask[UpdateRoom]) -> Room:
    access = await reach(work, ask.user, rooms, ask.call.room_id, Need.MANAGE)
    return _announce(work, await work.update(rooms, access.row.id, **ask.call.patch.model_dump()))


def _announce(work: Work, row: Row) -> Room:
    room = present_room(row)
    work.emit(room.home_id, RoomSaved(room=room))
    return room
