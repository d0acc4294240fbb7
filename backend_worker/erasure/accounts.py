"""Deleting an account. Foreign keys take its own rows; this deals with the homes that it was in."""

from collections import defaultdict
from collections.abc import Mapping

import sqlalchemy as sa

from backend_worker.accounts.credentials import revoke_tokens
from backend_worker.accounts.factor_policy import ACCOUNTS
from backend_worker.accounts.operators import require_another_operator
from backend_worker.accounts.proofs import (
    check_own_password,
    count_attempt,
    lock_if_unchanged,
    pass_second_step,
)
from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import users
from backend_worker.db.tables.homes import memberships
from backend_worker.db.tables.sharing import past_memberships
from backend_worker.erasure.anonymization import anonymize
from backend_worker.erasure.homes import remove_homes
from backend_worker.homes.access import is_last_owner, is_unexpired
from backend_worker.homes.homes import set_building
from backend_worker.homes.roster import PEOPLE
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.sharing.auditing import SYSTEM, audit_person
from backend_worker.sharing.membership_end import end_memberships
from smarthome_core.errors import Conflict, NotFound
from smarthome_core.messages.erasure import DeleteAccount, DeleteUser

MAX_HOMES_NAMED = 5

_LOCK_ACCOUNT = all_where(users.c.id).with_for_update()
_MEMBERSHIPS = PEOPLE.where(memberships.c.user_id == sa.bindparam("user_id"))
_MEMBERS = PEOPLE.where(among(memberships.c.home_id), is_unexpired(sa.bindparam("now")))


@handles(DeleteAccount)
async def delete_account(work: UnitOfWork, request: Request[DeleteAccount]) -> None:
    proof = request.call.deletion
    user = await check_own_password(work, request, proof.password)
    await count_attempt(work, request, user, proof)
    await require_another_operator(work, user.id, "deleted")
    await pass_second_step(work, user, proof)
    await _erase(work, user)


@handles(DeleteUser)
async def delete_user(work: UnitOfWork, request: Request[DeleteUser]) -> None:
    user = await work.row(ACCOUNTS.where(users.c.id == request.call.user_id))
    if user is None:
        raise NotFound("No such user.")
    await require_another_operator(work, user.id, "deleted")
    await lock_if_unchanged(work, user)
    await _erase(work, user)


async def _erase(work: UnitOfWork, user: Row) -> None:
    # The lock also keeps the account from gaining a home while we go through them.
    await work.write(_LOCK_ACCOUNT, id=user.id)
    await leave_every_home(work, user)
    await revoke_tokens(work, user.id)
    await work.write(users.delete().where(users.c.id == user.id))


async def leave_every_home(work: UnitOfWork, user: Row) -> None:
    """Delete the homes that are theirs alone, and take them and their name out of the others."""
    current = await _home_ids(work, memberships, user)
    await work.lock_homes(current | await _home_ids(work, past_memberships, user))
    current = await _home_ids(work, memberships, user)
    members: dict[str, list[Row]] = defaultdict(list)
    for each in await work.rows(_MEMBERS, ids=current, now=work.now):
        members[each.home_id].append(each)
    shared = {key for key, rows in members.items() if any(row.id != user.id for row in rows)}
    alone = current - shared
    _require_other_owners(work, user.id, members, alone)
    for home_id in shared:
        if work.homes[home_id].building_id in alone:
            await set_building(work, home_id, None)
    # Leaving a building ends the copies in its homes, once their rules have been passed on.
    theirs = await work.rows(_MEMBERSHIPS, user_id=user.id)
    direct = [row for row in theirs if row.home_id in shared and row.building_id not in shared]
    for row in direct:
        await audit_person(work, SYSTEM, "removed", row)
    await end_memberships(work, [row.home_id for row in direct], user.id)
    # Event handlers may write the name once more, so they come before the erasing.
    await work.dispatch_events()
    await remove_homes(work, alone)
    await anonymize(work, user.id, work.homes.keys() - alone)


def _require_other_owners(
    work: UnitOfWork, user_id: str, members: Mapping[str, list[Row]], alone: set[str]
) -> None:
    def needs_them(home: Row) -> bool:
        if home.id in alone:
            return home.let_since is not None
        return is_last_owner(user_id, members[home.id])

    orphans = {key: work.homes[key] for key in {*members, *alone} if needs_them(work.homes[key])}
    # A new owner of the building would own its homes too.
    named = [home for home in orphans.values() if home.building_id not in orphans]
    if let := [home for home in named if home.let_since is not None]:
        raise Conflict(
            f"{_names(let)} {'are' if let[1:] else 'is'} let, and this account is the only owner. "
            "It must first make someone else an owner, or record the move-out.",
            code="home_is_let",
        )
    if named:
        raise Conflict(
            f"Other people use {_names(named)}, and this account is the only owner. "
            "It must first make one of them an owner, or delete the home.",
            code="last_owner",
        )


async def _home_ids(work: UnitOfWork, table: sa.Table, user: Row) -> set[str]:
    return {row.home_id for row in await work.rows(all_where(table.c.user_id), user_id=user.id)}


def _names(some: list[Row]) -> str:
    names = sorted(home.name for home in some)
    more = f" and {len(names) - MAX_HOMES_NAMED} more" if names[MAX_HOMES_NAMED:] else ""
    return ", ".join(names[:MAX_HOMES_NAMED]) + more
