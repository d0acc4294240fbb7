"""Of removing someone or changing their role, and of deleting a home or an account."""

import asyncio

import sqlalchemy as sa

from backend_worker.consequences.breakage import Routines, consequence
from backend_worker.consequences.devices import WITH_HISTORY
from backend_worker.consequences.routines import withdrawn_commands
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import users
from backend_worker.db.tables.automations import automations
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes, memberships
from backend_worker.db.tables.jobs import jobs
from backend_worker.db.tables.notifications import destinations
from backend_worker.db.tables.sharing import invitations
from backend_worker.devices.seen_tokens import count_seen_in_building
from backend_worker.homes.access import (
    ROLE_PERMISSIONS,
    Access,
    Permission,
    authorize_home,
    is_last_owner,
    is_unexpired,
)
from backend_worker.homes.roster import (
    find_member,
    needs_letting_in,
    people_of,
    require_manages_people,
    require_may_change,
    residents_among,
)
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import NotFound
from smarthome_core.messages.consequences import (
    Consequence,
    Consequences,
    PreviewAccount,
    PreviewHome,
    PreviewMember,
    PreviewUser,
)
from smarthome_core.messages.homes import Role

FLEET_GOES = (
    "Its batches and firmware will be deleted. Units that are in homes work on, with no more "
    "updates. No other can connect or be claimed."
)
LOSES_ACCESS = "They will lose access."

_USER, _NOW = sa.bindparam("user_id", type_=sa.Text), sa.bindparam("now", type_=sa.Double)
_RULES = all_where(automations.c.home_id).where(
    automations.c.author_id == _USER, automations.c.enabled
)
_DESTINATIONS = all_where(destinations.c.home_id).where(
    destinations.c.user_id == _USER, destinations.c.enabled
)
_JOBS = (
    all_where(jobs.c.home_id)
    .with_only_columns(jobs.c.id, jobs.c.home_id, jobs.c.file_name.label("name"))
    .where(jobs.c.user_id == _USER)
)
_INVITED = sa.func.coalesce(invitations.c.label, invitations.c.role).label("name")
_INVITATIONS = (
    all_where(invitations.c.home_id)
    .with_only_columns(invitations.c.id, invitations.c.home_id, _INVITED)
    .where(invitations.c.inviter_id == _USER, invitations.c.expires_at > _NOW)
)
_HOMES = (
    sa.select(*homes.c["id", "name", "kind", "let_since"], memberships.c.building_id)
    .join_from(homes, memberships)
    .where(memberships.c.user_id == _USER, is_unexpired(_NOW), homes.c.kind != "template")
    .order_by(homes.c.id)
)


async def lost_with_role(
    work: UnitOfWork, home_id: str, user_id: str, role: Role
) -> list[Consequence]:
    """What someone set up or left pending, and could not with this role."""
    permission, theirs = ROLE_PERMISSIONS[role], {"home_id": home_id, "user_id": user_id}
    found = []
    if permission < Permission.OWN:
        links = await work.rows(_INVITATIONS, now=work.now, **theirs)
        found += [
            consequence("invitation", e, "deleted", "The link will stop working.") for e in links
        ]
    if permission < Permission.MANAGE:
        rules, addresses, files = await asyncio.gather(
            *(work.rows(query, **theirs) for query in (_RULES, _DESTINATIONS, _JOBS))
        )
        off = "It will be switched off."
        found += [consequence("automation", each, "switched_off", off) for each in rules]
        found += [consequence(each.kind, each, "switched_off", off) for each in addresses]
        found += await _callers_of(work, home_id, addresses)
        found += [consequence("job", each, "deleted", "It will be deleted.") for each in files]
    if permission < Permission.CONTROL:
        found += await withdrawn_commands(work, home_id, user_id)
    return found


async def _callers_of(work: UnitOfWork, home_id: str, addresses: list[Row]) -> list[Consequence]:
    if not (ids := {each.id for each in addresses if each.kind == "webhook"}):
        return []
    routines = await Routines.load(work, home_id)
    detail = "It calls a webhook that will be switched off, unless someone takes that over."
    return [each.model_copy(update={"detail": detail}) for each in routines.callers_of(ids)]


async def lost_by_member(
    work: UnitOfWork, access: Access, member: Row, role: Role
) -> list[Consequence]:
    """`lost_with_role`, as far as the person who asks may know of it."""
    if member.household and (role == "resident" or not access.view.household):
        return []
    if role != "resident":
        lost = await lost_with_role(work, access.home_id, member.id, role)
        # A waiting command says what goes on in the home, and may be to the household's device.
        return [each for each in lost if each.kind != "device" or not access.view.health_only]
    stays = {
        "effect": "changed",
        "detail": "It stays on as the owner's, and they cannot change it.",
    }
    return [
        each.model_copy(update=stays)
        if (each.kind, each.effect) == ("automation", "switched_off")
        else each
        for each in await lost_with_role(work, access.home_id, member.id, "guest")
    ]


@handles(PreviewMember)
async def preview_member(work: UnitOfWork, request: Request[PreviewMember]) -> Consequences:
    call, role = request.call, request.call.change.role
    access = await authorize_home(work, request.user, call.home_id, Permission.VIEW, partial=True)
    if call.user_id != request.user.id or request.user.device_ids is not None:
        require_manages_people(access)
    member = await find_member(work, access, call.user_id)
    require_may_change(access, member)
    people = await people_of(work, call.home_id)
    found = await lost_by_member(work, access, member, role or "viewer")
    if role == "resident" and access.let_since is None and access.role == "owner":
        detail = (
            "They will see only alerts, device health and meter totals, unless they are let in."
        )
        outsiders = [each for each in people if each.id != member.id and needs_letting_in(each)]
        found += [consequence("member", each, "changed", detail) for each in outsiders]
    if access.kind == "building" and role not in ("owner", "member"):
        found += await _tokens_known_to(work, access, member)
    if role is None:
        found += _without_its_last_resident(access, member, people)
    return Consequences.of(found)


async def _tokens_known_to(work: UnitOfWork, building: Access, member: Row) -> list[Consequence]:
    if not (count := await count_seen_in_building(work, building.home_id, member.id)):
        return []
    detail = (
        f"Device tokens in the building that only they were given: {count:,}. These go on working "
        "until they are replaced, and nobody else can download them. If devices are still to be "
        "set up, get the files with the tokens from them first."
    )
    return [consequence("member", member, "changed", detail)]


def _without_its_last_resident(access: Access, member: Row, people: list[Row]) -> list[Consequence]:
    if residents_among(people) != [member.id]:
        return []
    detail = "It stays let, with all that the household made, until an owner makes the move-out."
    found = [consequence("home", access.row, "changed", detail)]
    if access.view.household:
        guests = [each for each in people if each.household and each.id != member.id]
        found += [consequence("member", each, "changed", LOSES_ACCESS) for each in guests]
    return found


@handles(PreviewHome)
async def preview_home(work: UnitOfWork, request: Request[PreviewHome]) -> Consequences:
    home_id = request.call.home_id
    access = await authorize_home(work, request.user, home_id, Permission.OWN, partial=True)
    if access.let_since is not None:
        detail = "It is let, so it cannot be deleted before a move-out."
        return Consequences.of([consequence("home", access.row, "broken", detail)])
    people, inside = await asyncio.gather(
        people_of(work, home_id), work.rows(all_where(devices.c.home_id), home_id=home_id)
    )
    # A building's staff lose nothing with one of its homes but that home.
    others = [each for each in people if each.id != request.user.id and not each.building_id]
    if access.kind == "template":
        inside = []  # They are slots, and no home loses a device with them.
    return Consequences.of(
        [consequence("member", each, "changed", LOSES_ACCESS) for each in others]
        + [consequence("device", each, "deleted", WITH_HISTORY) for each in inside]
    )


@handles(PreviewAccount)
async def preview_account(work: UnitOfWork, request: Request[PreviewAccount]) -> Consequences:
    found, staying = await _homes_without(work, request.user.id)
    # Side by side, so that a building's homes share their round trips.
    losses = (lost_with_role(work, home.id, request.user.id, "viewer") for home in staying)
    for home, lost in zip(staying, await asyncio.gather(*losses), strict=True):
        for each in lost:
            # The rules of a building's staff pass to an owner.
            is_rule = (each.kind, each.effect) == ("automation", "switched_off")
            if not (home.building_id and is_rule):
                found.append(each.model_copy(update={"name": f"{each.name} ({home.name})"}))
    return Consequences.of(found)


@handles(PreviewUser)
async def preview_user(work: UnitOfWork, request: Request[PreviewUser]) -> Consequences:
    """An operator has no part in these homes, so nothing inside them is named."""
    user_id = request.call.user_id
    if not await work.row(all_where(users.c.id), id=user_id):
        raise NotFound("No such user.")
    found, staying = await _homes_without(work, user_id)
    detail = "They will leave it. Their automations, webhooks and phones there are switched off."
    direct = [each for each in staying if not each.building_id]  # A building stands for its homes.
    return Consequences.of(found + [consequence("home", e, "changed", detail) for e in direct])


async def _homes_without(work: UnitOfWork, user_id: str) -> tuple[list[Consequence], list[Row]]:
    """What becomes of the homes that depend on this account, and which homes do not."""
    found, staying = [], []
    theirs = await work.rows(_HOMES, user_id=user_id, now=work.now)
    people = await asyncio.gather(*(people_of(work, home.id) for home in theirs))
    for home, members in zip(theirs, people, strict=True):
        if home.let_since is not None and is_last_owner(user_id, members):
            detail = "It is let, so it needs another owner or a move-out first."
            found.append(consequence("home", home, "broken", detail))
        elif home.kind == "fleet":
            found += [consequence("home", home, "deleted", FLEET_GOES)]
        elif len(members) == 1:
            detail = "It will be deleted, with its devices and their history."
            found.append(consequence("home", home, "deleted", detail))
        elif is_last_owner(user_id, members):
            detail = "Others use it, so it needs another owner first."
            found.append(consequence("home", home, "broken", detail))
        else:
            staying.append(home)
    return found, staying
