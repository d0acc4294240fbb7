"""Who may do what in a home. Every path from a user to a home's data goes through here."""

import enum
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.statements import Statement
from backend_worker.db.tables.homes import homes, memberships
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.work import Work, homes_locked
from smarthome_core.errors import Forbidden, NotFound, PlatformError
from smarthome_core.messages.homes import Role


class Need(enum.IntEnum):
    VIEW = enum.auto()
    CONTROL = enum.auto()
    MANAGE = enum.auto()
    OWN = enum.auto()


ALLOWS: dict[Role, Need] = {
    "viewer": Need.VIEW,
    "guest": Need.CONTROL,
    "member": Need.MANAGE,
    "owner": Need.OWN,
}


@dataclass(frozen=True, slots=True)
class Access:
    """A row that the user may reach. Made only here, after membership is checked."""

    row: Row
    home_id: str
    role: Role


def in_force(now: float | sa.BindParameter[Any]) -> sa.ColumnElement[bool]:
    return sa.or_(memberships.c.expires_at.is_(None), memberships.c.expires_at > now)


def trusted_to(need: Need) -> sa.ColumnElement[bool]:
    """The memberships that allow this at the time in the parameter `now`."""
    roles = [memberships.c.role == role for role, allowed in ALLOWS.items() if allowed >= need]
    return sa.and_(sa.or_(*roles), in_force(sa.bindparam("now")))


async def reach_many(
    work: Work, table: sa.Table, wanted: Sequence[tuple[Principal, str]], need: Need
) -> list[Access | PlatformError]:
    """Look up each user's row, in `homes` or in any table that has an `id` and a `home_id`.

    Anything more than viewing locks the homes, and the rows are as they are under that lock.
    """
    ids = {row_id for _, row_id in wanted}
    if need > Need.VIEW:
        users = {user.id for user, _ in wanted}
        await work.lock_homes_in(_their_homes(table), ids=ids, users=users)
    rows = await work.rows(_with_members(table), ids=ids, now=work.now)
    by_asker = {(row.member_id, row.id): row for row in rows}
    return [_judge(table, by_asker.get((user.id, row_id)), need) for user, row_id in wanted]


async def reach(work: Work, user: Principal, table: sa.Table, row_id: str, need: Need) -> Access:
    """Like `reach_many` for one row, raising `NotFound` or `Forbidden`."""
    [found] = await reach_many(work, table, [(user, row_id)], need)
    if isinstance(found, PlatformError):
        raise found
    return found


async def reach_home(work: Work, user: Principal, home_id: str, need: Need) -> Access:
    return await reach(work, user, homes, home_id, need)


async def lock_home(work: Work, user: Principal, home_id: str) -> Access:
    """For the few changes that even a viewer may make, such as leaving."""
    await work.lock_homes_in(_their_homes(homes), ids=[home_id], users=[user.id])
    return await reach_home(work, user, home_id, Need.VIEW)


def _judge(table: sa.Table, row: Row | None, need: Need) -> Access | PlatformError:
    if row is None:
        return NotFound(f"No such {table.name.removesuffix('s').replace('_', ' ')}.")
    if ALLOWS[row.member_role] < need:
        reason = f"As a {row.member_role} of this home you may not do that."
        return Forbidden(reason, code="insufficient_role")
    return Access(row, row.member_home_id, row.member_role)


def _home_of(table: sa.Table) -> sa.ColumnElement[str]:
    return table.c.id if table is homes else table.c.home_id


@functools.cache
def _their_homes(table: sa.Table) -> Statement:
    """Only members' calls lock a home, so that a stranger cannot slow it down."""
    reached = (
        sa.select(memberships.c.home_id)
        .join_from(table, memberships, memberships.c.home_id == _home_of(table))
        .where(among(table.c.id), among(memberships.c.user_id, "users"))
        .correlate(None)
    )
    return homes_locked(homes.c.id.in_(reached))


@functools.cache
def _with_members(table: sa.Table) -> sa.Select[*tuple[Any, ...]]:
    return (
        sa.select(
            table,
            memberships.c.user_id.label("member_id"),
            memberships.c.home_id.label("member_home_id"),
            memberships.c.role.label("member_role"),
        )
        .join_from(table, memberships, memberships.c.home_id == _home_of(table))
        .where(among(table.c.id), in_force(sa.bindparam("now")))
    )
