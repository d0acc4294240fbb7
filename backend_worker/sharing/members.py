"""Listing and removing the members of a home."""

from backend_worker.consequences.people import lost_by_member
from backend_worker.db.schema import Row
from backend_worker.devices.seen_tokens import tokens_seen_by
from backend_worker.homes.access import Access, Permission, authorize_home, lock_home
from backend_worker.homes.roster import (
    authorize_for_people,
    find_member,
    lock_upcoming,
    needs_letting_in,
    people_of,
    people_seen_with,
    require_may_change,
)
from backend_worker.runtime.paging import page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.sharing.auditing import audit_person
from backend_worker.sharing.membership_end import end_membership, keep_an_owner
from backend_worker.sharing.terms import listed
from smarthome_core.messages.base import Page
from smarthome_core.messages.sharing import (
    GetMember,
    LetIn,
    ListMembers,
    Member,
    Removal,
    RemoveMember,
)


def present_member(work: UnitOfWork, access: Access, row: Row) -> Member:
    let_since = work.homes.get(row.home_id, access.row).let_since  # It may just have been let.
    let_in = None
    if (row.let_in_until or 0) > work.now:
        start, end = row.let_in_from, row.let_in_until
        let_in = LetIn(access_from=start, access_until=end, reason=row.let_in_reason)
    return Member(
        id=row.id,
        name=row.name,
        email="" if access.view.household and not row.household else row.email,
        disabled=row.disabled,
        role=row.role,
        joined_at=row.created_at,
        access_from=row.starts_at,
        access_until=row.expires_at,
        device_ids=listed(row.device_ids),
        household=row.household,
        building_id=row.building_id,
        health_only=let_since is not None and needs_letting_in(row),
        let_in=let_in,
    )


@handles(ListMembers)
async def list_members(work: UnitOfWork, request: Request[ListMembers]) -> Page[Member]:
    home_id = request.call.home_id
    access = await authorize_home(work, request.user, home_id, Permission.VIEW, partial=True)
    return await page_of(
        work,
        people_seen_with(access),
        request.call.page,
        lambda row: present_member(work, access, row),
        home_id=home_id,
        viewer_id=request.user.id,
        now=work.now,
    )


@handles(GetMember)
async def get_member(work: UnitOfWork, request: Request[GetMember]) -> Member:
    call = request.call
    permission = Permission.VIEW if call.user_id == request.user.id else Permission.EDIT
    access = await authorize_home(work, request.user, call.home_id, permission, partial=True)
    return present_member(work, access, await find_member(work, access, call.user_id))


@handles(RemoveMember)
async def remove_member(work: UnitOfWork, request: Request[RemoveMember]) -> Removal:
    home_id, is_leaving = request.call.home_id, request.call.user_id == request.user.id
    # No token can be limited to a home that its user has yet to enter.
    may_be_upcoming = is_leaving and not request.user.is_limited
    if may_be_upcoming and (upcoming := await lock_upcoming(work, home_id, request.user.id)):
        await audit_person(work, request.user.cause, "left", upcoming)
        await end_membership(work, home_id, upcoming.id)
        return Removal(seen_tokens=[])
    access = await (lock_home if is_leaving else authorize_for_people)(work, request.user, home_id)
    member = await find_member(work, access, request.call.user_id)
    require_may_change(access, member)
    keep_an_owner(member.id, await people_of(work, home_id))
    lost = await lost_by_member(work, access, member, "viewer")
    await audit_person(work, request.user.cause, "left" if is_leaving else "removed", member)
    await end_membership(work, home_id, member.id)
    return Removal(
        seen_tokens=await tokens_seen_by(work, home_id, member.id, household=access.view.household),
        switched_off=[
            each.model_copy(update={"detail": "It was switched off."})
            for each in lost
            if each.effect == "switched_off"
        ],
    )
