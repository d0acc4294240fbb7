"""Creating, reading and changing homes. `erasure/homes.py` deletes them."""

import functools
from collections.abc import AsyncGenerator, AsyncIterator

import sqlalchemy as sa

from backend_worker.accounts.quotas import check_home_quota
from backend_worker.db.schema import Row
from backend_worker.db.tables.homes import homes, memberships
from backend_worker.homes.access import (
    MEMBER_COLUMNS,
    MEMBERS,
    Permission,
    authorize_home,
    is_current,
    limits_of,
    role_of,
    view_of,
    within_limits,
)
from backend_worker.homes.audit import audit, audit_as
from backend_worker.homes.search import search_matcher
from backend_worker.runtime.paging import Selection, as_model, fill_page
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.ids import new_id
from smarthome_core.messages.base import Page
from smarthome_core.messages.homes import (
    FULL_VIEW,
    CreateHome,
    GetHome,
    Home,
    HomeChanged,
    HomeDetails,
    HomeKind,
    ListHomes,
    NewHome,
    Role,
    UpdateHome,
    View,
)

HOMES_SEARCHED_TOGETHER = 500

MY_HOMES = (
    sa.select(homes, *MEMBER_COLUMNS)
    .select_from(MEMBERS.join(homes, homes.c.id == memberships.c.home_id))
    .where(memberships.c.user_id == sa.bindparam("user_id"), is_current(sa.bindparam("now")))
)
"""The homes, buildings and templates of the user in the parameter `user_id`."""
_OF_KIND = MY_HOMES.where(homes.c.kind == sa.bindparam("kind"))
_OF_KIND_IN_BUILDING = _OF_KIND.where(homes.c.building_id == sa.bindparam("building_id"))


def present_home(row: Row, role: Role, view: View = FULL_VIEW) -> Home:
    return Home(role=role, view=view, **row._asdict())


async def add_own_home(work: UnitOfWork, user: Principal, wanted: NewHome, kind: HomeKind) -> Home:
    home = await work.insert(
        homes, id=new_id(), created_at=work.now, kind=kind, **wanted.model_dump()
    )
    await work.insert(
        memberships, user_id=user.id, home_id=home.id, role="owner", created_at=work.now
    )
    work.homes[home.id] = home
    await audit_as(work, home.id, user.cause, "added", kind, home.id, home.name)
    return present_home(home, "owner")


async def set_building(work: UnitOfWork, home_id: str, building_id: str | None) -> None:
    """The home is locked. Its staff's memberships are the caller's to change."""
    home = work.homes[home_id] = await work.update(homes, home_id, building_id=building_id)
    work.emit(home_id, HomeChanged(home=as_model(HomeDetails)(home)))


async def search_homes(
    work: UnitOfWork,
    user: Principal,
    which: Selection,
    cursor: str | None,
    search: str,
    count: int,
    **parameters: str,
) -> AsyncIterator[list[Row]]:
    """Those of `which`, a part of `MY_HOMES`, whose names match: by id, up to `count` at a time."""
    matches, limit = search_matcher(search), HOMES_SEARCHED_TOGETHER if search else count
    while True:
        rows = await work.rows(
            _after_cursor(within_limits(which, user)),
            user_id=user.id,
            now=work.now,
            cursor=cursor or "",
            limit=limit,
            **parameters,
            **limits_of(user),
        )
        found = [row for row in rows if matches(row.name)]
        for start in range(0, len(found), count):
            yield found[start : start + count]
        if len(rows) < limit:
            return
        cursor = rows[-1].id


@functools.cache
def _after_cursor(which: Selection) -> Selection:
    after = which.where(memberships.c.home_id > sa.bindparam("cursor", type_=sa.Text))
    return after.order_by(memberships.c.home_id).limit(sa.bindparam("limit"))


@handles(CreateHome)
async def create_home(work: UnitOfWork, request: Request[CreateHome]) -> Home:
    await check_home_quota(work, request.user.id)
    return await add_own_home(work, request.user, request.call.home, "home")


@handles(ListHomes)
async def list_homes(work: UnitOfWork, request: Request[ListHomes]) -> Page[Home]:
    user, call, page = request.user, request.call, request.call.page
    filters = call.model_dump(include={"kind", "building_id"}, exclude_none=True)
    which = _OF_KIND_IN_BUILDING if call.building_id else _OF_KIND

    async def entries() -> AsyncGenerator[tuple[str, Home], None]:
        async for rows in search_homes(
            work, user, which, page.cursor, call.search, page.limit + 1, **filters
        ):
            for row in rows:
                yield row.id, present_home(row, role_of(row, user), view_of(row, work.now, user))

    return await fill_page(entries(), page.limit)


@handles(GetHome)
async def get_home(work: UnitOfWork, request: Request[GetHome]) -> Home:
    access = await authorize_home(
        work, request.user, request.call.home_id, Permission.VIEW, partial=True
    )
    return present_home(access.row, access.role, access.view)


@handles(UpdateHome)
async def update_home(work: UnitOfWork, request: Request[UpdateHome]) -> Home:
    access = await authorize_home(
        work, request.user, request.call.home_id, Permission.MANAGE, partial=True, fleet=True
    )
    present_home(access.row, access.role).require_match(request.context.if_match)
    home = await work.update(homes, access.home_id, **request.call.patch.model_dump())
    work.emit(home.id, HomeChanged(home=as_model(HomeDetails)(home)))
    if detail := _changes(access.row, home):
        await audit(work, access, "changed", home.kind, home.id, home.name, detail)
    return present_home(home, access.role, access.view)


def _changes(before: Row, after: Row) -> str:
    has_moved = (before.latitude, before.longitude) != (after.latitude, after.longitude)
    sentences = {
        f"Renamed from {before.name}.": before.name != after.name,
        f"Its time zone is now {after.timezone}.": before.timezone != after.timezone,
        "Its location was changed.": has_moved,
    }
    return " ".join(sentence for sentence, is_so in sentences.items() if is_so)
