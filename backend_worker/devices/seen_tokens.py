"""Who has seen which device's token. Removing a person cannot make them forget it."""

import sqlalchemy as sa

from backend_worker.db.tables.accounts import users
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import memberships
from backend_worker.db.tables.sharing import token_sightings as sightings
from backend_worker.homes.access import Permission, authorize_home, has_permission
from backend_worker.runtime.paging import as_model, page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.base import Page
from smarthome_core.messages.sharing import ListSeenTokens, SeenToken

_present = as_model(SeenToken)

_ADD = sightings.insert()
_DELETE = sightings.delete().where(sightings.c.device_id == sa.bindparam("device_id"))
_SEEN_BY_OUTSIDERS = (
    sa.select(devices.c.id, devices.c.name, users.c.name.label("seen_by"))
    .select_from(devices.join(sightings).outerjoin(users, users.c.id == sightings.c.user_id))
    .where(
        devices.c.home_id == sa.bindparam("home_id"),
        ~sa.exists().where(
            memberships.c.home_id == devices.c.home_id,
            memberships.c.user_id == sightings.c.user_id,
            has_permission(Permission.MANAGE),
        ),
    )
)


async def record_first_token(work: UnitOfWork, device_id: str, user_id: str) -> None:
    await work.write(_ADD, device_id=device_id, user_id=user_id)


async def record_new_token(work: UnitOfWork, device_id: str, user_id: str) -> None:
    await work.write(_DELETE, device_id=device_id)
    await record_first_token(work, device_id, user_id)


async def tokens_seen_by(work: UnitOfWork, home_id: str, former_member_id: str) -> list[SeenToken]:
    theirs = _SEEN_BY_OUTSIDERS.where(users.c.id == former_member_id).order_by(devices.c.id)
    return [_present(row) for row in await work.rows(theirs, home_id=home_id, now=work.now)]


@handles(ListSeenTokens)
async def list_seen_tokens(work: UnitOfWork, request: Request[ListSeenTokens]) -> Page[SeenToken]:
    home_id = (
        await authorize_home(work, request.user, request.call.home_id, Permission.MANAGE)
    ).home_id
    return await page_of(
        work, _SEEN_BY_OUTSIDERS, request.call.page, _present, home_id=home_id, now=work.now
    )
