"""Creating, reading and changing homes. `erasure/homes.py` deletes them."""

import sqlalchemy as sa

from backend_worker.accounts.quotas import allow_home
from backend_worker.db.schema import Row
from backend_worker.db.tables.homes import homes, memberships
from backend_worker.homes.access import Need, in_force, reach_home
from backend_worker.runtime.paging import as_model, page_of
from backend_worker.runtime.registry import Ask, handles
from backend_worker.runtime.work import Work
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
    .where(memberships.c.user_id == sa.bindparam("user_id"), in_force(sa.bindparam("now")))
)


def present_home(row: Row, role: Role) -> Home:
    return Home(role=role, **row._asdict())


@handles(CreateHome)
async def create_home(work: Work, ask: Ask[CreateHome]) -> Home:
    await allow_home(work, ask.user.id)
    home = await work.insert(homes, id=new_id(), created_at=work.now, **ask.call.home.model_dump())
    await work.insert(
        memberships, user_id=ask.user.id, home_id=home.id, role="owner", created_at=work.now
    )
    return present_home(home, "owner")


@handles(ListHomes)
async def list_homes(work: Work, ask: Ask[ListHomes]) -> Page[Home]:
    return await page_of(
        work, _MINE, ask.call.page, as_model(Home), user_id=ask.user.id, now=work.now
    )


@handles(GetHome)
async def get_home(work: Work, ask: Ask[GetHome]) -> Home:
    access = await reach_home(work, ask.user, ask.call.home_id, Need.VIEW)
    return present_home(access.row, access.role)


@handles(UpdateHome)
async def update_home(work: Work, ask: Ask[UpdateHome]) -> Home:
    access = await reach_home(work, ask.user, ask.call.home_id, Need.MANAGE)
    home = await work.update(homes, access.home_id, **ask.call.patch.model_dump())
    work.emit(home.id, HomeChanged(home=as_model(HomeDetails)(home)))
    return present_home(home, access.role)
