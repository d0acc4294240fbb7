"""Who has seen which device's token. Removing a person cannot make them forget it."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from backend_worker.db.tables.accounts import users
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes, memberships
from backend_worker.db.tables.sharing import token_sightings as sightings
from backend_worker.homes.access import Permission, authorize_home, has_permission
from backend_worker.runtime.paging import as_model, page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.base import Page
from smarthome_core.messages.sharing import ListSeenTokens, SeenToken

_present = as_model(SeenToken)

_DELETE = sightings.delete().where(sightings.c.device_id == sa.bindparam("device_id"))
_SEEN_BY_OUTSIDERS = (
    sa.select(devices.c.id, devices.c.name, users.c.name.label("seen_by"))
    .select_from(devices.join(sightings).outerjoin(users, users.c.id == sightings.c.user_id))
    .where(
        devices.c.home_id == sa.bindparam("home_id"),
        devices.c.household == sa.bindparam("household"),
        ~sa.exists().where(
            memberships.c.home_id == devices.c.home_id,
            memberships.c.user_id == sightings.c.user_id,
            memberships.c.household == devices.c.household,
            has_permission(Permission.EDIT),
        ),
    )
)
_BUILDING = sa.bindparam("building_id", type_=homes.c.id.type)
_COUNT_IN_BUILDING = (
    sa.select(sa.func.count())
    .select_from(sightings.join(devices).join(homes))
    .where(sightings.c.user_id == sa.bindparam("user_id"), ~devices.c.household)
    .where(sa.or_(homes.c.id == _BUILDING, homes.c.building_id == _BUILDING))
    .where(homes.c.kind != "template")
)


async def record_first_tokens(work: UnitOfWork, device_ids: Iterable[str], user_id: str) -> None:
    rows = [{"device_id": each, "user_id": user_id} for each in device_ids]
    await work.insert_many(sightings, rows)


async def record_new_token(work: UnitOfWork, device_id: str, user_id: str) -> None:
    await work.write(_DELETE, device_id=device_id)
    await record_first_tokens(work, [device_id], user_id)


async def tokens_seen_by(
    work: UnitOfWork, home_id: str, former_member_id: str, *, household: bool = False
) -> list[SeenToken]:
    """Of the devices on one side of a tenancy: that of whoever is to replace them."""
    theirs = _SEEN_BY_OUTSIDERS.where(users.c.id == former_member_id).order_by(devices.c.id)
    rows = await work.rows(theirs, home_id=home_id, household=household, now=work.now)
    return [_present(row) for row in rows]


async def count_seen_in_building(work: UnitOfWork, building_id: str, user_id: str) -> int:
    """Of the owner's devices, in its homes and its shared spaces."""
    return int(await work.value(_COUNT_IN_BUILDING, building_id=building_id, user_id=user_id))


@handles(ListSeenTokens)
async def list_seen_tokens(work: UnitOfWork, request: Request[ListSeenTokens]) -> Page[SeenToken]:
    call = request.call
    access = await authorize_home(
        work, request.user, call.home_id, Permission.EDIT, partial=True, fleet=True
    )
    side: dict[str, Any] = {"home_id": access.home_id, "household": access.view.household}
    return await page_of(work, _SEEN_BY_OUTSIDERS, call.page, _present, now=work.now, **side)
