"""The people of a home: who sees whom, and who may change whose access."""

from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa

from backend_worker.accounts.credentials import limited_token
from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import users
from backend_worker.db.tables.homes import memberships
from backend_worker.homes.access import (
    ROLE_PERMISSIONS,
    Access,
    Permission,
    authorize_home,
    is_unexpired,
)
from backend_worker.runtime.paging import Selection
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict, Forbidden, NotFound

PEOPLE = sa.select(*users.c["id", "name", "email", "disabled"], memberships).join_from(
    memberships, users
)
"""Each row is a user and one of their memberships."""
_NOW = sa.bindparam("now", type_=sa.Double)
# Also those whose access has yet to begin.
_ALL = PEOPLE.where(memberships.c.home_id == sa.bindparam("home_id"), is_unexpired(_NOW))
_IS_VIEWER = users.c.id == sa.bindparam("viewer_id")
_ONESELF = _ALL.where(_IS_VIEWER)
_AND_THOSE_LET_IN = _ALL.where(_IS_VIEWER | (memberships.c.let_in_until > _NOW))
_BUT_HOUSEHOLD_GUESTS = _ALL.where(~memberships.c.household | (memberships.c.role == "resident"))
_ONE_OF = {
    query: query.where(users.c.id == sa.bindparam("user_id"))
    for query in (_ALL, _ONESELF, _AND_THOSE_LET_IN, _BUT_HOUSEHOLD_GUESTS)
}
_UPCOMING = _ONE_OF[_ALL].where(memberships.c.starts_at > _NOW)
_CHANGE = memberships.update().where(
    among(memberships.c.home_id), memberships.c.user_id == sa.bindparam("person")
)


async def people_of(work: UnitOfWork, home_id: str) -> list[Row]:
    return await work.rows(_ALL, home_id=home_id, now=work.now)


async def member_of(work: UnitOfWork, home_id: str, user_id: str) -> Row:
    """For someone who is known to be in the home."""
    [member] = await work.rows(_ONE_OF[_ALL], home_id=home_id, user_id=user_id, now=work.now)
    return member


async def lock_upcoming(work: UnitOfWork, home_id: str, user_id: str) -> Row | None:
    """Their membership if it has yet to begin. The home is then locked."""
    if not await work.row(_UPCOMING, home_id=home_id, user_id=user_id, now=work.now):
        return None  # No stranger may lock it.
    await work.lock_homes([home_id])
    return await work.row(_UPCOMING, home_id=home_id, user_id=user_id, now=work.now)


async def change_memberships(
    work: UnitOfWork, home_ids: Collection[str], user_id: str, **columns: Any
) -> None:
    await work.write(_CHANGE, ids=home_ids, person=user_id, **columns)


def is_household_guest(member: Row) -> bool:
    """Staff learn of everyone but these."""
    return bool(member.household and member.role != "resident")


def residents_among(people: Iterable[Row]) -> list[str]:
    return [each.id for each in people if each.role == "resident"]


def people_seen_with(access: Access) -> Selection:
    """It takes `home_id`, `viewer_id` and `now`."""
    if ROLE_PERMISSIONS[access.role] >= Permission.EDIT:
        return _ALL if access.view.household else _BUT_HOUSEHOLD_GUESTS
    return _AND_THOSE_LET_IN if access.view.household and not access.view.is_partial else _ONESELF


async def find_member(work: UnitOfWork, access: Access, user_id: str) -> Row:
    query = _ONE_OF[people_seen_with(access)]
    who = {"home_id": access.home_id, "viewer_id": access.user.id, "user_id": user_id}
    if member := await work.row(query, now=work.now, **who):
        return member
    raise NotFound("No such member.")


def manages_people(access: Access) -> bool:
    return access.role in ("owner", "resident")


def require_manages_people(access: Access) -> None:
    if access.user.device_ids is not None:
        raise limited_token(access.user)
    if not manages_people(access):
        reason = f"As a {access.role} of this home you may not do that."
        raise Forbidden(reason, code="insufficient_role")


async def authorize_for_people(work: UnitOfWork, user: Principal, home_id: str) -> Access:
    """For an owner or a resident."""
    access = await authorize_home(work, user, home_id, Permission.EDIT, partial=True)
    require_manages_people(access)
    return access


def require_may_change(access: Access, member: Row) -> None:
    """For an owner or a resident, or for the member themselves if they are leaving."""
    if access.view.household and not (member.household or member.device_ids is not None):
        reason = "A resident may change only the household, and guests limited to some devices."
        raise Forbidden(reason, code="insufficient_role")
    if member.building_id:
        reason = "This access comes from the building. Change it among the building's staff."
        raise Conflict(reason, code="building_staff")


def needs_letting_in(member: Row) -> bool:
    """Whether they see only the health of the home while it is let."""
    visits = member.device_ids is not None and member.expires_at is not None
    return not (member.household or visits)
