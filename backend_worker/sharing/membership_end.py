"""The end of a membership: by removal, by leaving, or by its end date."""

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.tables.homes import memberships
from backend_worker.db.tables.jobs import jobs
from backend_worker.db.tables.sharing import invitations, past_memberships
from backend_worker.devices.commands import withdraw_commands_of
from backend_worker.homes.access import ROLE_PERMISSIONS, Permission
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.bus import topology
from smarthome_core.messages.homes import MemberRemoved, Role
from smarthome_core.messages.live import AccessChanged

MEMBERSHIPS_PER_STEP = 20

_THEIRS = (
    memberships.c.home_id == sa.bindparam("home_id"),
    memberships.c.user_id == sa.bindparam("user_id"),
)
_END = memberships.delete().where(*_THEIRS)
_OVER = sa.select(memberships).where(memberships.c.expires_at <= sa.bindparam("now"))
_FIRST_OVER = _OVER.limit(MEMBERSHIPS_PER_STEP)
_OVER_IN_HOMES = _OVER.where(among(memberships.c.home_id))
_WITHDRAW_INVITATIONS = invitations.delete().where(
    invitations.c.home_id == sa.bindparam("home_id"),
    invitations.c.inviter_id == sa.bindparam("user_id"),
)
_DELETE_JOBS = jobs.delete().where(
    jobs.c.home_id == sa.bindparam("home_id"), jobs.c.user_id == sa.bindparam("user_id")
)


async def end_membership(work: UnitOfWork, home_id: str, user_id: str) -> None:
    """The home is locked. Other features stop their part when they see `MemberRemoved`."""
    who = {"home_id": home_id, "user_id": user_id}
    await work.write(_END, **who)
    await work.write(work.worker.database.upsert(past_memberships).on_conflict_do_nothing(), **who)
    await cancel_unauthorized_work(work, home_id, user_id, "viewer")
    work.emit(home_id, MemberRemoved(user_id=user_id))
    work.notify(topology.EVENTS, AccessChanged(user_ids=[user_id]))


async def cancel_unauthorized_work(
    work: UnitOfWork, home_id: str, user_id: str, role: Role
) -> None:
    """Take back what they left pending, and could not start with this role."""
    if ROLE_PERMISSIONS[role] < Permission.OWN:
        await work.write(_WITHDRAW_INVITATIONS, home_id=home_id, user_id=user_id)
    if ROLE_PERMISSIONS[role] < Permission.MANAGE:
        await work.write(_DELETE_JOBS, home_id=home_id, user_id=user_id)
    if ROLE_PERMISSIONS[role] < Permission.CONTROL:
        await withdraw_commands_of(work, home_id, user_id, "It was withdrawn.")


async def end_overdue(work: UnitOfWork, home_ids: set[str]) -> None:
    """Lock these homes, and end the memberships in them that are past their date."""
    await work.lock_homes(home_ids)
    for each in await work.rows(_OVER_IN_HOMES, ids=home_ids, now=work.now):
        await end_membership(work, each.home_id, each.user_id)


@periodic(every_s=1.5)
async def end_overdue_memberships(work: UnitOfWork) -> bool:
    """Requests are refused from the end date on anyway. This ends sockets, rules and queues."""
    over = await work.rows(_FIRST_OVER, now=work.now)
    if over:
        await end_overdue(work, {each.home_id for each in over})
    return len(over) == MEMBERSHIPS_PER_STEP
