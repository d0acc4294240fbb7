"""Reading an invitation, and accepting it."""

from dataclasses import asdict

import sqlalchemy as sa

from backend_worker.accounts.credentials import hash_token
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import users
from backend_worker.db.tables.homes import homes, memberships
from backend_worker.db.tables.sharing import invitations
from backend_worker.homes.access import MEMBER_COLUMNS, MEMBERS, is_current, view_of
from backend_worker.homes.homes import present_home
from backend_worker.homes.roster import member_of, people_of
from backend_worker.runtime.paging import as_model, page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.sharing import households
from backend_worker.sharing.auditing import announce_member, audit_person
from backend_worker.sharing.membership_end import lock_for_joining
from backend_worker.sharing.terms import Terms
from smarthome_core.errors import Conflict, NotFound
from smarthome_core.messages.base import Cause, Page
from smarthome_core.messages.sharing import (
    AcceptInvitation,
    InvitationPreview,
    JoinedHome,
    ListUpcomingAccess,
    OfferedHome,
    PreviewInvitation,
    UpcomingAccess,
)

_NOW = sa.bindparam("now", type_=sa.Double)
_INVITER_STILL_MAY = sa.exists().where(
    memberships.c.home_id == invitations.c.home_id,
    memberships.c.user_id == invitations.c.inviter_id,
    memberships.c.household == invitations.c.household,
    sa.or_(memberships.c.role == "owner", memberships.c.role == "resident"),
    is_current(_NOW),
)
_BY_TOKEN = (
    sa.select(invitations, *homes.c["timezone", "kind", "let_since"])
    .add_columns(homes.c.name.label("home_name"), users.c.name.label("invited_by"))
    .select_from(invitations.join(homes).join(users))
    .where(invitations.c.token_hash == sa.bindparam("hash"), invitations.c.expires_at > _NOW)
    .where(~users.c.disabled, _INVITER_STILL_MAY)
    .order_by(invitations.c.id)
)
_USE_UP = invitations.delete().where(invitations.c.token_hash == sa.bindparam("hash"))
_THEIRS = (
    memberships.c.home_id == sa.bindparam("home_id"),
    memberships.c.user_id == sa.bindparam("user_id"),
)
_DROP = memberships.delete().where(*_THEIRS)
_JOINED = (
    sa.select(homes, *MEMBER_COLUMNS)
    .select_from(MEMBERS.join(homes, homes.c.id == memberships.c.home_id))
    .where(*_THEIRS)
)
_UPCOMING = (
    sa.select(*homes.c["id", "name", "timezone"], memberships.c.role)
    .add_columns(memberships.c.starts_at.label("access_from"))
    .add_columns(memberships.c.expires_at.label("access_until"))
    .join_from(homes, memberships)
    .where(memberships.c.user_id == sa.bindparam("user_id"), memberships.c.starts_at > _NOW)
)


async def invitation_is_open(work: UnitOfWork, token: str) -> bool:
    """Only reads, so it may come before something slow."""
    return await work.row(_BY_TOKEN, hash=hash_token(token), now=work.now) is not None


async def redeem_invitation(work: UnitOfWork, token: str, user_id: str, cause: Cause) -> JoinedHome:
    """Use it up and add the user to those of its homes that they lack, or raise an error."""
    await lock_for_joining(work, {each.home_id for each in await _find(work, token)}, user_id)
    parts = await _find(work, token)  # Someone else may have used it before we had the locks.
    joined = [each.home_id for each in parts if await _join(work, each, user_id, cause)]
    if not joined:
        which = "these homes" if parts[1:] else "this home"
        raise Conflict(f"You already have access to {which}.", code="already_member")
    await work.write(_USE_UP, hash=hash_token(token))
    [home] = await work.rows(_JOINED, home_id=joined[0], user_id=user_id)
    return JoinedHome(
        **dict(present_home(home, home.member_role, view_of(home, work.now))),
        access_from=home.member_starts_at,
        home_ids=joined if joined[1:] else [],
    )


async def _join(work: UnitOfWork, invitation: Row, user_id: str, cause: Cause) -> bool:
    home, household = work.homes[invitation.home_id], _is_for_household(invitation)
    people = await people_of(work, home.id)
    present = next((each for each in people if each.id == user_id), None)
    if present and not (present.building_id and household):
        return False
    if invitation.role == "resident":
        households.require_no_move_out_due(home, people)
    if present:
        households.require_not_self_admitted(home, invitation.inviter_id, user_id)
        await households.leave_owners_side(work, present)
        await work.write(_DROP, home_id=home.id, user_id=user_id)
    terms = Terms.of_invitation(invitation, work.now)
    await work.insert(
        memberships,
        user_id=user_id,
        home_id=home.id,
        household=household,
        created_at=work.now,
        **asdict(terms),
    )
    member = await member_of(work, home.id, user_id)
    announce_member(work, member)
    if terms.role == "resident" and home.let_since is None:
        await households.start_tenancy(work, home.id, work.now)
    elif not invitation.household:
        await households.tell_of_access(work, home.id, terms)
    await audit_person(work, cause, "joined", member, terms.describe(home.timezone))
    return True


@handles(PreviewInvitation)
async def preview_invitation(
    work: UnitOfWork, request: Request[PreviewInvitation]
) -> InvitationPreview:
    parts = await _find(work, request.call.token)
    offered = [_offered(each, work.now) for each in parts]
    more = {"household": _is_for_household(parts[0]), "homes": offered}
    return InvitationPreview.model_validate(parts[0]._asdict() | more)


@handles(AcceptInvitation)
async def accept_invitation(work: UnitOfWork, request: Request[AcceptInvitation]) -> JoinedHome:
    return await redeem_invitation(work, request.call.token, request.user.id, request.user.cause)


@handles(ListUpcomingAccess)
async def list_upcoming_access(
    work: UnitOfWork, request: Request[ListUpcomingAccess]
) -> Page[UpcomingAccess]:
    page, present = request.call.page, as_model(UpcomingAccess)
    return await page_of(work, _UPCOMING, page, present, user_id=request.user.id, now=work.now)


async def _find(work: UnitOfWork, token: str) -> list[Row]:
    """A row for each home that it still covers."""
    if parts := await work.rows(_BY_TOKEN, hash=hash_token(token), now=work.now):
        return parts
    reason = "This invitation was used, was withdrawn or has expired. Ask for a new one."
    raise NotFound(reason, code="invitation_invalid")


def _is_for_household(invitation: Row) -> bool:
    """The row's own `household` says which side made it."""
    return bool(invitation.household or invitation.role == "resident")


def _offered(invitation: Row, now: float) -> OfferedHome:
    terms = Terms.of_invitation(invitation, now)
    is_outsider = not (_is_for_household(invitation) or terms.is_visit)
    return OfferedHome(
        id=invitation.home_id,
        name=invitation.home_name,
        kind=invitation.kind,
        device_count=None if terms.device_ids is None else len(terms.device_ids),
        health_only=invitation.let_since is not None and is_outsider,
    )
