from typing import Annotated

from fastapi import Query

from frontend_api.backend import Backend, Paging
from frontend_api.routes import api_router
from smarthome_core.fields import Id
from smarthome_core.messages import homes
from smarthome_core.messages.base import Page
from smarthome_core.messages.homes import Home, Room
from smarthome_core.messages.overview import HomeQuery

router = api_router("homes")


@router.post("/homes", status_code=201)
async def create_home(body: homes.NewHome, backend: Backend) -> Home:
    return await backend.forward(homes.CreateHome(home=body))


@router.get("/homes")
async def list_homes(query: Annotated[HomeQuery, Query()], backend: Backend) -> Page[Home]:
    """Buildings, templates and your fleet are listed only when `kind` asks for them."""
    filters = query.model_dump(include={"kind", "building_id", "search"})
    return await backend.forward(homes.ListHomes(page=query, **filters))


@router.get("/homes/{home_id}")
async def get_home(home_id: Id, backend: Backend) -> Home:
    return await backend.forward(homes.GetHome(home_id=home_id))


@router.patch("/homes/{home_id}")
async def update_home(home_id: Id, body: homes.HomePatch, backend: Backend) -> Home:
    return await backend.forward(homes.UpdateHome(home_id=home_id, patch=body))


@router.delete("/homes/{home_id}", status_code=204)
async def delete_home(home_id: Id, backend: Backend) -> None:
    """Also deletes its rooms, its devices and their history, and a building's templates.

    A home that is let needs its move-out first, and a building must have no homes left.
    """
    await backend.call(homes.DeleteHome(home_id=home_id))


@router.post("/homes/{home_id}/rooms", status_code=201)
async def create_room(home_id: Id, body: homes.NewRoom, backend: Backend) -> Room:
    return await backend.forward(homes.CreateRoom(home_id=home_id, room=body))


@router.get("/homes/{home_id}/rooms")
async def list_rooms(home_id: Id, page: Paging, backend: Backend) -> Page[Room]:
    return await backend.forward(homes.ListRooms(home_id=home_id, page=page))


@router.get("/rooms/{room_id}")
async def get_room(room_id: Id, backend: Backend) -> Room:
    return await backend.forward(homes.GetRoom(room_id=room_id))


@router.patch("/rooms/{room_id}")
async def update_room(room_id: Id, body: homes.RoomPatch, backend: Backend) -> Room:
    return await backend.forward(homes.UpdateRoom(room_id=room_id, patch=body))


@router.delete("/rooms/{room_id}", status_code=204)
async def delete_room(room_id: Id, backend: Backend) -> None:
    """Its devices stay in the home, without a room."""
    await backend.call(homes.DeleteRoom(room_id=room_id))
