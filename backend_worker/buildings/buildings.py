"""Making buildings, and putting homes into them. `erasure/homes.py` deletes them."""

import sqlalchemy as sa

from backend_worker.accounts.quotas import check_building_quota, check_quota_in_building
from backend_worker.buildings.staff import copy_staff, withdraw_staff
from backend_worker.db.schema import Row
from backend_worker.db.tables.homes import homes
from backend_worker.homes.access import Access, Permission, authorize_home, require_kind
from backend_worker.homes.audit import audit
from backend_worker.homes.homes import MY_HOMES, add_own_home, present_home, set_building
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.views.home_status import statuses_of
from smarthome_core.errors import Conflict, NotFound
from smarthome_core.ids import new_id
from smarthome_core.messages.base import Page
from smarthome_core.messages.buildings import (
    AddHomeToBuilding,
    CreateBuilding,
    CreateBuildingHome,
    ListBuildingHomes,
    RemoveHomeFromBuilding,
)
from smarthome_core.messages.homes import Home, HomeKind, NewHome
from smarthome_core.messages.overview import HomeStatus

_ITS_HOMES = MY_HOMES.where(
    homes.c.building_id == sa.bindparam("building_id"), homes.c.kind == "home"
)


async def authorize_building(
    work: UnitOfWork, user: Principal, building_id: str, permission: Permission
) -> Access:
    """Lock a building before any of its homes, so that two such changes cannot deadlock."""
    return await require_kind(
        "building", authorize_home(work, user, building_id, permission, partial=True)
    )


async def add_home(work: UnitOfWork, building: Row, home: NewHome, kind: HomeKind = "home") -> Row:
    """Make a home or a template in a locked building. It is locked too, and has the staff."""
    await check_quota_in_building(work, building.id, kind)
    place = {"kind": kind, "building_id": building.id}
    row = await work.insert(homes, id=new_id(), created_at=work.now, **place, **home.model_dump())
    work.homes[row.id] = row
    await copy_staff(work, building.id, [row.id])
    return row


@handles(CreateBuilding)
async def create_building(work: UnitOfWork, request: Request[CreateBuilding]) -> Home:
    await check_building_quota(work, request.user.id)
    return await add_own_home(work, request.user, request.call.building, "building")


@handles(ListBuildingHomes)
async def list_building_homes(
    work: UnitOfWork, request: Request[ListBuildingHomes]
) -> Page[HomeStatus]:
    user, call = request.user, request.call
    await authorize_building(work, user, call.building_id, Permission.VIEW)
    return await statuses_of(work, user, _ITS_HOMES, call.query, building_id=call.building_id)


@handles(CreateBuildingHome)
async def create_building_home(work: UnitOfWork, request: Request[CreateBuildingHome]) -> Home:
    call = request.call
    building = await authorize_building(work, request.user, call.building_id, Permission.OWN)
    home = await add_home(work, building.row, call.home)
    access = await authorize_home(work, request.user, home.id, Permission.OWN)
    await audit(work, access, "added", "home", home.id, home.name)
    return present_home(access.row, access.role)


@handles(AddHomeToBuilding)
async def add_home_to_building(work: UnitOfWork, request: Request[AddHomeToBuilding]) -> Home:
    building, access = await _authorize_both(work, request.user, request.call)
    home = access.row
    if home.building_id is None:
        await check_quota_in_building(work, building.id, "home", is_new=False)
        await set_building(work, home.id, building.id)
        await copy_staff(work, building.id, [home.id])
        detail = f"It is now in the building “{building.name}”."
        await audit(work, access, "moved", "home", home.id, home.name, detail)
    elif home.building_id != building.id:
        reason = "This home is in another building. Take it out of that one first."
        raise Conflict(reason, code="home_in_building")
    return await _as_it_is_now(work, access)


@handles(RemoveHomeFromBuilding)
async def remove_home_from_building(
    work: UnitOfWork, request: Request[RemoveHomeFromBuilding]
) -> Home:
    building, access = await _authorize_both(work, request.user, request.call)
    home = access.row
    if home.building_id != building.id:
        raise NotFound("This home is not in this building.")
    # While it is still in the building, so that the building's log has the entry too.
    detail = f"It is no longer in the building “{building.name}”."
    await audit(work, access, "moved", "home", home.id, home.name, detail)
    await withdraw_staff(work, home.id, keeper_id=request.user.id)
    await set_building(work, home.id, None)
    return await _as_it_is_now(work, access)


async def _authorize_both(
    work: UnitOfWork, user: Principal, call: AddHomeToBuilding | RemoveHomeFromBuilding
) -> tuple[Row, Access]:
    building = await authorize_building(work, user, call.building_id, Permission.OWN)
    access = await authorize_home(work, user, call.home_id, Permission.OWN, partial=True)
    if access.kind != "home":
        raise Conflict(f"Only a home can be moved, and this is a {access.kind}.", code="not_a_home")
    return building.row, access


async def _as_it_is_now(work: UnitOfWork, earlier: Access) -> Home:
    access = await authorize_home(
        work, earlier.user, earlier.home_id, Permission.VIEW, partial=True
    )
    return present_home(access.row, access.role, access.view)
