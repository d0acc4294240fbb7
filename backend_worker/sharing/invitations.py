"""Invitation links. Each works once, and only its hash is stored."""

import sqlalchemy as sa

from backend_worker.accounts.credentials import hash_token, new_token
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import users
from backend_worker.db.tables.homes import homes, memberships
from backend_worker.db.tables.sharing import invitations
from backend_worker.homes.access import Permission, authorize, authorize_home
from backend_worker.homes.homes import present_home
from backend_worker.runtime.paging import as_model, page_of
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import Request, handles, periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.sharing.access_expiry import seconds, validate_access_expiry
from backend_worker.sharing.membership_end import end_overdue
from smarthome_core.errors import Conflict, NotFound
from smarthome_core.ids import new_id
from smarthome_core.messages.base import Page
from smarthome_core.messages.homes import Home
from smarthome_core.messages.sharing import (
    AcceptInvitation,
    CreateInvitation,
    Invitation,
    InvitationPreview,
    IssuedInvitation,
    ListInvitations,
    MemberSaved,
    PreviewInvitation,
    WithdrawInvitation,
)

MAX_PEOPLE_PER_HOME = 200

_OPEN = sa.select(invitations).where(invitations.c.expires_at > sa.bindparam("now"))
_IN_HOME = _OPEN.where(invitations.c.home_id == sa.bindparam("home_id"))
_BY_TOKEN = (
    _OPEN.add_columns(homes.c.name.label("home_name"), users.c.name.label("invited_by"))
    .add_columns(homes.c.timezone)
    .select_from(invitations.join(homes).join(users))
    .where(invitations.c.token_hash == sa.bindparam("hash"), ~users.c.disabled)
)
_DELETE = invitations.delete().where(invitations.c.id == sa.bindparam("id"))
_MEMBER_IDS = sa.select(memberships.c.user_id).where(
    memberships.c.home_id == sa.bindparam("home_id")
)


async def invitation_is_open(work: UnitOfWork, token: str) -> bool:
    """Only reads, so it may come before something slow."""
    return await work.row(_BY_TOKEN, hash=hash_token(token), now=work.now) is not None


async def redeem_invitation(work: UnitOfWork, token: str, user_id: str) -> Home:
    """Use it up and add the user to its home, or raise a `PlatformError`."""
    await end_overdue(work, {(await _find(work, token)).home_id})
    invitation = await _find(work, token)  # Someone else may have used it before we had the lock.
    home_id = invitation.home_id
    if any(each.user_id == user_id for each in await work.rows(_MEMBER_IDS, home_id=home_id)):
        raise Conflict("You already have access to this home.", code="already_member")
    await work.write(_DELETE, id=invitation.id)
    await work.insert(
        memberships,
        user_id=user_id,
        home_id=home_id,
        role=invitation.role,
        created_at=work.now,
        expires_at=invitation.access_until,
    )
    work.emit(home_id, MemberSaved(user_id=user_id, role=invitation.role))
    return present_home(work.homes[home_id], invitation.role)


@handles(CreateInvitation)
async def create_invitation(
    work: UnitOfWork, request: Request[CreateInvitation]
) -> IssuedInvitation:
    home_id = (
        await authorize_home(work, request.user, request.call.home_id, Permission.OWN)
    ).home_id
    wanted = request.call.invitation
    access_until = seconds(wanted.access_until)
    validate_access_expiry(wanted.role, access_until, work.now)
    members = await work.rows(_MEMBER_IDS, home_id=home_id)
    invited = await work.rows(_IN_HOME, home_id=home_id, now=work.now)
    if len(members) + len(invited) >= MAX_PEOPLE_PER_HOME:
        reason = f"A home can have {MAX_PEOPLE_PER_HOME} members and open invitations together."
        raise Conflict(reason, code="limit_reached")
    token = new_token("shi")
    expires_at = work.now + wanted.valid_for_s
    row = await work.insert(
        invitations,
        id=new_id(),
        home_id=home_id,
        inviter_id=request.user.id,
        token_hash=hash_token(token),
        role=wanted.role,
        label=wanted.label,
        access_until=access_until,
        created_at=work.now,
        expires_at=min(expires_at, access_until or expires_at),
    )
    return IssuedInvitation(token=token, **row._asdict())


@handles(ListInvitations)
async def list_invitations(work: UnitOfWork, request: Request[ListInvitations]) -> Page[Invitation]:
    home_id = (
        await authorize_home(work, request.user, request.call.home_id, Permission.OWN)
    ).home_id
    return await page_of(
        work, _IN_HOME, request.call.page, as_model(Invitation), home_id=home_id, now=work.now
    )


@handles(WithdrawInvitation)
async def withdraw_invitation(work: UnitOfWork, request: Request[WithdrawInvitation]) -> None:
    access = await authorize(
        work, request.user, invitations, request.call.invitation_id, Permission.OWN
    )
    await work.write(_DELETE, id=access.row.id)


@handles(PreviewInvitation)
async def preview_invitation(
    work: UnitOfWork, request: Request[PreviewInvitation]
) -> InvitationPreview:
    return as_model(InvitationPreview)(await _find(work, request.call.token))


@handles(AcceptInvitation)
async def accept_invitation(work: UnitOfWork, request: Request[AcceptInvitation]) -> Home:
    return await redeem_invitation(work, request.call.token, request.user.id)


@periodic(every_s=3600)
async def delete_expired_invitations(work: UnitOfWork) -> bool:
    return await delete_some(work, invitations, invitations.c.expires_at <= work.now)


async def _find(work: UnitOfWork, token: str) -> Row:
    invitation = await work.row(_BY_TOKEN, hash=hash_token(token), now=work.now)
    if invitation is None:
        reason = "This invitation was used, was withdrawn or has expired. Ask for a new one."
        raise NotFound(reason, code="invitation_invalid")
    return invitation
