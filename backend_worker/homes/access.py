"""Who may do what in a home.

A request that names a home, or a row of one, goes through `authorize`. A query across a user's
homes joins `memberships` itself, with `is_current` or `has_permission`. It is closed to a limited
token unless its call has `heeds_limits`, for which there are `within_limits` and `view_of`.
"""

import contextlib
import enum
import functools
import re
from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from backend_worker.accounts.credentials import limited_token
from backend_worker.db.dialects import among, has_key
from backend_worker.db.schema import Row
from backend_worker.db.statements import Statement
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes, memberships, rooms
from backend_worker.runtime.paging import Selection
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.unit_of_work import UnitOfWork, homes_locked
from smarthome_core.errors import Conflict, Forbidden, NotFound, PlatformError
from smarthome_core.messages.homes import FULL_VIEW, HomeKind, Role, View


class Permission(enum.IntEnum):
    VIEW = enum.auto()
    CONTROL = enum.auto()
    EDIT = enum.auto()
    """Add devices, scenes, rules and topics, and change those of one's own side of a tenancy."""
    MANAGE = enum.auto()
    OWN = enum.auto()


ROLE_PERMISSIONS: dict[Role, Permission] = {
    "viewer": Permission.VIEW,
    "guest": Permission.CONTROL,
    "resident": Permission.EDIT,
    "member": Permission.MANAGE,
    "owner": Permission.OWN,
}

_home = homes.alias("member_home")
MEMBERS = memberships.join(_home, _home.c.id == memberships.c.home_id)
MEMBER_COLUMNS = (
    memberships.c.user_id.label("member_id"),
    _home.c.building_id.label("home_building_id"),
    *(
        column.label(f"member_{column.name}")
        for column in (
            *memberships.c["home_id", "role", "household", "device_ids", "building_id"],
            *memberships.c["created_at", "starts_at", "expires_at", "let_in_from", "let_in_until"],
            *_home.c["kind", "let_since", "vacated_at", "erasing_since"],
        )
    ),
)
"""What `view_of` reads. Select them from `MEMBERS`."""
# The other side of a tenancy does not even see that they exist.
_PRIVATE_TO_A_SIDE = {"destinations", "invitations"}


@dataclass(frozen=True, slots=True)
class Access:
    """A row that the user is authorized for. Made only here, after membership is checked."""

    row: Row
    home_id: str
    role: Role
    user: Principal
    view: View

    @property
    def kind(self) -> HomeKind:
        kind: HomeKind = self.row.member_kind
        return kind

    @property
    def let_since(self) -> float | None:
        since: float | None = self.row.member_let_since
        return since

    @property
    def activity_since(self) -> float:
        """For the timeline, runs, commands and notifications, which a move-out deletes in steps."""
        erased_until = self.row.member_vacated_at if self.row.member_erasing_since else 0
        return max(self.view.since_s, erased_until)


def is_unexpired(now: float | sa.BindParameter[Any]) -> sa.ColumnElement[bool]:
    return sa.or_(memberships.c.expires_at.is_(None), memberships.c.expires_at > now)


def is_current(now: float | sa.BindParameter[Any]) -> sa.ColumnElement[bool]:
    """It has begun, and has not ended."""
    has_begun = sa.or_(memberships.c.starts_at.is_(None), memberships.c.starts_at <= now)
    return sa.and_(has_begun, is_unexpired(now))


def is_health_only(now: float | sa.BindParameter[Any]) -> sa.ColumnElement[bool]:
    """As `view_of` decides it, for a query that selects from `MEMBERS`."""
    member = memberships.c
    let_in = sa.and_(
        member.let_in_until.is_not(None), member.let_in_from <= now, member.let_in_until > now
    )
    visits = sa.and_(member.device_ids.is_not(None), member.expires_at.is_not(None))
    return sa.and_(_home.c.let_since.is_not(None), ~member.household, ~let_in, ~visits)


def shows_device(now: float | sa.BindParameter[Any]) -> sa.ColumnElement[bool]:
    """`View.shows`, for a query that joins `MEMBERS` and `devices`."""
    limit = memberships.c.device_ids
    is_theirs = sa.or_(limit.is_(None), has_key(limit, devices.c.id))
    return sa.and_(is_theirs, sa.or_(~devices.c.household, ~is_health_only(now)))


def within_limits(
    query: Selection, user: Principal, device: sa.Column[str] | None = None
) -> Selection:
    """Narrows a query on `MEMBERS` to what the token reaches. It then takes `limits_of(user)`.

    If its rows are about devices, pass the column that has the device's id.
    """
    if not user.is_limited:
        return query
    return _within_limits(query, None if user.device_ids is None else device)


@functools.cache
def _within_limits(query: Selection, device: sa.Column[str] | None) -> Selection:
    reached = query.where(among(_home.c.id, "reach") | among(_home.c.building_id, "whole"))
    return reached if device is None else reached.where(among(device, "named_devices"))


def limits_of(user: Principal) -> dict[str, Any]:
    """`Principal.reaches`, as the parameters of a query."""
    if (named := user.device_ids) is not None:
        return {"reach": [*named.values()], "whole": [], "named_devices": [*named]}
    return {"reach": user.home_ids, "whole": user.home_ids} if user.is_limited else {}


def role_of(row: Row, user: Principal) -> Role:
    """For a row with `MEMBER_COLUMNS`. A token for some devices does no more than a guest."""
    role: Role = row.member_role
    return role if user.device_ids is None or role == "viewer" else "guest"


def view_of(row: Row, now: float, user: Principal | None = None) -> View:
    """For a row with `MEMBER_COLUMNS`: the member's view, or that of their token in `user`."""
    view = _members_view(row, now)
    if user is None or user.device_ids is None:
        return view
    named = {key for key, home_id in user.device_ids.items() if home_id == row.member_home_id}
    both = named if view.device_ids is None else named.intersection(view.device_ids)
    return view.model_copy(update={"device_ids": tuple(sorted(both))})


def _members_view(row: Row, now: float) -> View:
    is_limited, is_let = row.member_device_ids is not None, row.member_let_since is not None
    if not (is_limited or is_let or row.member_vacated_at or row.member_building_id):
        return FULL_VIEW
    is_let_in = (row.member_let_in_from or now) <= now < (row.member_let_in_until or now)
    visits = is_limited and row.member_expires_at is not None
    is_staff = row.member_building_id or ROLE_PERMISSIONS[row.member_role] >= Permission.MANAGE
    starts = (
        row.member_let_since if row.member_household else None,
        (row.member_starts_at or row.member_created_at) if is_limited else None,
        # The meter totals that a move-out keeps are for the owner's books alone.
        None if is_staff else row.member_vacated_at,
    )
    return View(
        staff=row.member_building_id is not None,
        household=row.member_household,
        health_only=is_let and not (row.member_household or is_let_in or visits),
        device_ids=tuple(sorted(row.member_device_ids)) if is_limited else None,
        since=max(filter(None, starts), default=None),
    )


def has_permission(permission: Permission) -> sa.ColumnElement[bool]:
    """The memberships that allow this at the time in the parameter `now`."""
    roles = [
        memberships.c.role == role
        for role, allowed in ROLE_PERMISSIONS.items()
        if allowed >= permission
    ]
    return sa.and_(sa.or_(*roles), is_current(sa.bindparam("now")))


async def authorize_many(
    work: UnitOfWork,
    table: sa.Table,
    wanted: Sequence[tuple[Principal, str]],
    permission: Permission,
    *,
    partial: bool = False,
) -> list[Access | PlatformError]:
    """Look up each user's row, in `homes` or in any table that has an `id` and a `home_id`.

    In a write, anything more than viewing locks the homes, and the rows are as under that lock.
    Someone who sees only part of the home is refused, unless the handler says with `partial` that
    it leaves out what `Access.view` hides, and controls nothing.
    """
    lock = permission > Permission.VIEW
    return await _look_up(work, table, wanted, permission, lock=lock, partial=partial)


async def authorize(
    work: UnitOfWork,
    user: Principal,
    table: sa.Table,
    row_id: str,
    permission: Permission,
    *,
    partial: bool = False,
) -> Access:
    """Like `authorize_many` for one row, raising `NotFound` or `Forbidden`."""
    [found] = await authorize_many(work, table, [(user, row_id)], permission, partial=partial)
    if isinstance(found, PlatformError):
        raise found
    return found


async def authorize_home(
    work: UnitOfWork,
    user: Principal,
    home_id: str,
    permission: Permission,
    *,
    partial: bool = False,
    fleet: bool = False,
) -> Access:
    """A maker's fleet refuses a change, unless its handler says with `fleet` that it suits one."""
    access = await authorize(work, user, homes, home_id, permission, partial=partial)
    if permission >= Permission.EDIT and access.kind == "fleet" and not fleet:
        raise Conflict("This is a maker's fleet. That can only be done in a home.", code="is_fleet")
    return access


async def require_kind(kind: HomeKind, authorizing: Awaitable[Access]) -> Access:
    """For a building's or a template's routes, where a home of another kind does not exist."""
    with contextlib.suppress(NotFound):
        if (access := await authorizing).kind == kind:
            return access
    raise NotFound(f"No such {kind}.")


async def lock_home(work: UnitOfWork, user: Principal, home_id: str) -> Access:
    """For the few changes that anyone in a home may make, such as leaving."""
    wanted = [(user, home_id)]
    [found] = await _look_up(work, homes, wanted, Permission.VIEW, lock=True, partial=True)
    if isinstance(found, PlatformError):
        raise found
    if user.device_ids is not None:
        raise limited_token(user)
    return found


def home_is_let() -> Forbidden:
    reason = "This home is let. You see its alerts, its devices' health and its meter totals."
    return Forbidden(f"{reason} For anything else you must be let in.", code="home_is_let")


def limited_access() -> Forbidden:
    return Forbidden("Your access is limited to some devices.", code="limited_access")


async def _look_up(
    work: UnitOfWork,
    table: sa.Table,
    wanted: Sequence[tuple[Principal, str]],
    permission: Permission,
    *,
    lock: bool,
    partial: bool,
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
    found: list[Access | PlatformError] = []
    for user, row_id in wanted:
        row = by_user.get((user.id, row_id))
        if row is None or not user.reaches(row.member_home_id, row.home_building_id):
            found.append(_not_found(table))
        else:
            role, view = role_of(row, user), view_of(row, work.now, user)
            access = Access(row, row.member_home_id, role, user, view)
            found.append(_refusal(table, access, permission, partial) or access)
    return found


def _refusal(
    table: sa.Table, access: Access, permission: Permission, partial: bool
) -> PlatformError | None:
    row, view = access.row, access.view
    # Which rooms a limited guest may read depends on their devices, so its handler decides.
    is_whole = table is homes or (table is rooms and permission == Permission.VIEW)
    is_other_side = getattr(row, "household", view.household) != view.household
    if not (is_whole or view.shows(row)) or (is_other_side and table.name in _PRIVATE_TO_A_SIDE):
        return _not_found(table)
    if ROLE_PERMISSIONS[row.member_role] < permission:
        reason = f"As a {row.member_role} of this home you may not do that."
        return Forbidden(reason, code="insufficient_role")
    if ROLE_PERMISSIONS[access.role] < permission:
        return limited_token(access.user)
    if view.health_only and not partial:
        return home_is_let()
    if view.device_ids is not None and is_whole and not partial:
        return limited_token(access.user) if row.member_device_ids is None else limited_access()
    if is_other_side and permission >= Permission.EDIT:
        if view.household:
            reason = "The owner installed this, so only the owner's staff can manage it."
            return Forbidden(reason, code="installed_by_owner")
        return Forbidden("This is the residents' own.", code="belongs_to_household")
    return None


def _not_found(table: sa.Table) -> NotFound:
    return NotFound(f"No such {re.sub('(?<=ch)es$|s$', '', table.name).replace('_', ' ')}.")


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
        sa.select(table, *MEMBER_COLUMNS)
        .select_from(MEMBERS.join(table, memberships.c.home_id == _home_of(table)))
        .where(among(table.c.id), is_current(sa.bindparam("now")))
    )


def is_last_owner(user_id: str, members: Iterable[Row]) -> bool:
    """An owner whose account is disabled counts only where no other can sign in."""
    owners = [each for each in members if each.role == "owner"]
    able = [each for each in owners if not each.disabled] or owners
    return [each.id for each in able] == [user_id]
