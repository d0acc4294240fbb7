"""Creating, reading and changing homes. `erasure/homes.py` deletes them."""

import sqlalchemy as sa

from backend_worker.accounts.quotas import check_home_quota
from backend_worker.db.schema import Row
from backend_worker.db.tables.homes import homes, memberships
from backend_worker.homes.access import Permission, authorize_home, is_unexpired
from backend_worker.runtime.paging import as_model, page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.ids import new_id
from smarthome_core.messages.base import Page
from smarthome_core.messages.homes import (
    CreateHome,
    GetHome,
    Home,
    HomeChanged,
    HomeDetails,
    ListHomes,
    Role,
    UpdateHome,
)

_MINE = (
    sa.select(homes, memberships.c.role)
    .join_from(homes, memberships)
    .where(memberships.c.user_id == sa.bindparam("user_id"), is_unexpired(sa.bindparam("now")))
)


def present_home(row: Row, role: Role) -> Home:
    return Home(role=role, **row._asdict())


@handles(CreateHome)
async def create_home(work: UnitOfWork, request: Request[CreateHome]) -> Home:
    await check_home_quota(work, request.user.id)
    home = await work.insert(
        homes, id=new_id(), created_at=work.now, **request.call.home.model_dump()
    )
    await work.insert(
        memberships, user_id=request.user.id, home_id=home.id, role="owner", created_at=work.now
    )
    return present_home(home, "owner")


@handles(ListHomes)
async def list_homes(work: UnitOfWork, request: Request[ListHomes]) -> Page[Home]:
    return await page_of(
        work, _MINE, request.call.page, as_model(Home), user_id=request.user.id, now=work.now
    )


@handles(GetHome)
async def get_home(work: UnitOfWork, request: Request[GetHome]) -> Home:
    access = await authorize_home(work, request.user, request.call.home_id, Permission.VIEW)
    return present_home(access.row, access.role)


@handles(UpdateHome)
async def update_home(work: UnitOfWork, request: Request[UpdateHome]) -> Home:
    access = await authorize_home(work, request.user, request.call.home_id, Permission.MANAGE)
    present_home(access.row, access.role).require_match(request.context.if_match)
    home = await work.update(homes, access.home_id, **request.call.patch.model_dump())
    work.emit(home.id, HomeChanged(home=as_model(HomeDetails)(home)))
    return present_home(home, access.role)
