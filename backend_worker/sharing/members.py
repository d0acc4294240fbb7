"""Listing, changing and removing the members of a home."""

import sqlalchemy as sa

from backend_worker.consequences.people import lost_with_role
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import users
from backend_worker.db.tables.homes import memberships
from backend_worker.devices.seen_tokens import tokens_seen_by
from backend_worker.homes.access import (
    ROLE_PERMISSIONS,
    Permission,
    authorize_home,
    is_last_owner,
    is_unexpired,
    lock_home,
)
from backend_worker.runtime.paging import as_model, page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.sharing.access_expiry import seconds, validate_access_expiry
from backend_worker.sharing.membership_end import cancel_unauthorized_work, end_membership
from smarthome_core.errors import Conflict, NotFound
from smarthome_core.messages.base import Page
from smarthome_core.messages.sharing import (
    GetMember,
    ListMembers,
    Member,
    MemberSaved,
    Removal,
    RemoveMember,
    UpdateMember,
)

_present = as_model(Member)

_ALL = (
    sa.select(
        users.c.id,
        users.c.name,
        users.c.email,
        users.c.disabled,
        memberships.c.role,
        memberships.c.expires_at.label("access_until"),
        memberships.c.created_at.label("joined_at"),
    )
    .join_from(memberships, users)
    .where(memberships.c.home_id == sa.bindparam("home_id"), is_unexpired(sa.bindparam("now")))
)
_ONE = _ALL.where(users.c.id == sa.bindparam("user_id"))
_OWNERS = _ALL.where(memberships.c.role == "owner")


@handles(ListMembers)
async def list_members(work: UnitOfWork, request: Request[ListMembers]) -> Page[Member]:
    access = await authorize_home(work, request.user, request.call.home_id, Permission.VIEW)
    query = _ALL if ROLE_PERMISSIONS[access.role] >= Permission.MANAGE else _ONE
    return await page_of(
        work,
        query,
        request.call.page,
        _present,
        home_id=access.home_id,
        user_id=request.user.id,
        now=work.now,
    )


@handles(GetMember)
async def get_member(work: UnitOfWork, request: Request[GetMember]) -> Member:
    call = request.call
    permission = Permission.VIEW if call.user_id == request.user.id else Permission.MANAGE
    await authorize_home(work, request.user, call.home_id, permission)
    return _present(await _member(work, call.home_id, call.user_id))


@handles(UpdateMember)
async def update_member(work: UnitOfWork, request: Request[UpdateMember]) -> Member:
    home_id = (
        await authorize_home(work, request.user, request.call.home_id, Permission.OWN)
    ).home_id
    member = await _member(work, home_id, request.call.user_id)
    _present(member).require_match(request.context.if_match)
    changes = request.call.patch.model_dump()
    role = changes.get("role", member.role)
    until = seconds(changes["access_until"]) if "access_until" in changes else member.access_until
    validate_access_expiry(role, until, work.now)
    if role != "owner":
        await _keep_an_owner(work, home_id, member)
    theirs = (memberships.c.home_id == home_id, memberships.c.user_id == member.id)
    await work.write(memberships.update().where(*theirs), role=role, expires_at=until)
    await cancel_unauthorized_work(work, home_id, member.id, role)
    work.emit(home_id, MemberSaved(user_id=member.id, role=role))
    return Member.model_validate(member._asdict() | {"role": role, "access_until": until})


@handles(RemoveMember)
async def remove_member(work: UnitOfWork, request: Request[RemoveMember]) -> Removal:
    if request.call.user_id == request.user.id:
        access = await lock_home(work, request.user, request.call.home_id)
    else:
        access = await authorize_home(work, request.user, request.call.home_id, Permission.OWN)
    member = await _member(work, access.home_id, request.call.user_id)
    await _keep_an_owner(work, access.home_id, member)
    lost = await lost_with_role(work, access.home_id, member.id, "viewer")
    await end_membership(work, access.home_id, member.id)
    return Removal(
        seen_tokens=await tokens_seen_by(work, access.home_id, member.id),
        switched_off=[
            each.model_copy(update={"detail": "It was switched off."})
            for each in lost
            if each.effect == "switched_off"
        ],
    )


async def _member(work: UnitOfWork, home_id: str, user_id: str) -> Row:
    member = await work.row(_ONE, home_id=home_id, user_id=user_id, now=work.now)
    if member is None:
        raise NotFound("No such member.")
    return member


async def _keep_an_owner(work: UnitOfWork, home_id: str, stepping_down: Row) -> None:
    owners = await work.rows(_OWNERS, home_id=home_id, now=work.now)
    if is_last_owner(stepping_down.id, owners):
        reason = "A home needs an owner who can sign in. Make someone else an owner, or delete it."
        raise Conflict(reason, code="last_owner")
