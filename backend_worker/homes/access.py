"""Who may do what in a home.

A request that names a home, or a row of one, goes through `authorize`. A query across a user's
homes joins `memberships` itself, with `is_unexpired` or `has_permission`.
"""

import enum
import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.statements import Statement
from backend_worker.db.tables.homes import homes, memberships
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.unit_of_work import UnitOfWork, homes_locked
from smarthome_core.errors import Forbidden, NotFound, PlatformError
from smarthome_core.messages.homes import Role


class Permission(enum.IntEnum):
    VIEW = enum.auto()
    CONTROL = enum.auto()
    MANAGE = enum.auto()
    OWN = enum.auto()


ROLE_PERMISSIONS: dict[Role, Permission] = {
    "viewer": Permission.VIEW,
    "guest": Permission.CONTROL,
    "member": Permission.MANAGE,
    "owner": Permission.OWN,
}


@dataclass(frozen=True, slots=True)
class Access:
    """A row that the user is authorized for. Made only here, after membership is checked."""

    row: Row
    home_id: str
    role: Role


def is_unexpired(now: float | sa.BindParameter[Any]) -> sa.ColumnElement[bool]:
    return sa.or_(memberships.c.expires_at.is_(None), memberships.c.expires_at > now)


def has_permission(permission: Permission) -> sa.ColumnElement[bool]:
    """The memberships that allow this at the time in the parameter `now`."""
    roles = [
        memberships.c.role == role
        for role, allowed in ROLE_PERMISSIONS.items()
        if allowed >= permission
    ]
    return sa.and_(sa.or_(*roles), is_unexpired(sa.bindparam("now")))


async def authorize_many(
    work: UnitOfWork,
    table: sa.Table,
    wanted: Sequence[tuple[Principal, str]],
    permission: Permission,
) -> list[Access | PlatformError]:
    """Look up each user's row, in `homes` or in any table that has an `id` and a `home_id`.

    In a write, anything more than viewing locks the homes, and the rows are as under that lock.
    """
    return await _look_up(work, table, wanted, permission, lock=permission > Permission.VIEW)


async def authorize(
    work: UnitOfWork, user: Principal, table: sa.Table, row_id: str, permission: Permission
) -> Access:
    """Like `authorize_many` for one row, raising `NotFound` or `Forbidden`."""
    [found] = await authorize_many(work, table, [(user, row_id)], permission)
    if isinstance(found, PlatformError):
        raise found
    return found


async def authorize_home(
    work: UnitOfWork, user: Principal, home_id: str, permission: Permission
) -> Access:
    return await authorize(work, user, homes, home_id, permission)


async def lock_home(work: UnitOfWork, user: Principal, home_id: str) -> Access:
    """For the few changes that even a viewer may make, such as leaving."""
    [found] = await _look_up(work, homes, [(user, home_id)], Permission.VIEW, lock=True)
    if isinstance(found, PlatformError):
        raise found
    return found


async def _look_up(
    work: UnitOfWork,
    table: sa.Table,
    wanted: Sequence[tuple[Principal, str]],
    permission: Permission,
    *,
    lock: bool,
) -> list[Access | PlatformError]:
    ids = {row_id for _, row_id in wanted}
    try:
        rows = [row for row_id in ids for row in work.preloaded[table, row_id]]
    except KeyError:
        if lock:
            users = {user.id for user, _ in wanted}
            await work.lock_homes_in(_their_homes(table), ids=ids, users=users)
        rows = await work.rows(with_members(table), ids=ids, now=work.now)
    by_user = {(row.member_id, row.id): row for row in rows}
    return [
        _check_role(table, by_user.get((user.id, row_id)), permission) for user, row_id in wanted
    ]


def _check_role(table: sa.Table, row: Row | None, permission: Permission) -> Access | PlatformError:
    if row is None:
        return NotFound(f"No such {table.name.removesuffix('s').replace('_', ' ')}.")
    if ROLE_PERMISSIONS[row.member_role] < permission:
        reason = f"As a {row.member_role} of this home you may not do that."
        return Forbidden(reason, code="insufficient_role")
    return Access(row, row.member_home_id, row.member_role)


def _home_of(table: sa.Table) -> sa.ColumnElement[str]:
    return table.c.id if table is homes else table.c.home_id


def homes_of_members(table: sa.Table, who: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """The homes of the rows in `ids`. Only a member may lock one, so no stranger can slow it."""
    return homes.c.id.in_(
        sa.select(memberships.c.home_id)
        .join_from(table, memberships, memberships.c.home_id == _home_of(table))
        .where(among(table.c.id), who)
        .correlate(None)
    )


@functools.cache
def _their_homes(table: sa.Table) -> Statement:
    return homes_locked(homes_of_members(table, among(memberships.c.user_id, "users")))


@functools.cache
def with_members(table: sa.Table) -> sa.Select[*tuple[Any, ...]]:
    return (
        sa.select(
            table,
            memberships.c.user_id.label("member_id"),
            memberships.c.home_id.label("member_home_id"),
            memberships.c.role.label("member_role"),
        )
        .join_from(table, memberships, memberships.c.home_id == _home_of(table))
        .where(among(table.c.id), is_unexpired(sa.bindparam("now")))
    )


def is_last_owner(user_id: str, members: Iterable[Row]) -> bool:
    """An owner whose account is disabled counts only where no other can sign in."""
    owners = [each for each in members if each.role == "owner"]
    able = [each for each in owners if not each.disabled] or owners
    return [each.id for each in able] == [user_id]
