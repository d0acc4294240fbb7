"""Who has seen which device's token. Removing a person cannot make them forget it."""

import sqlalchemy as sa

from backend_worker.db.tables.accounts import users
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import memberships
from backend_worker.db.tables.sharing import token_sightings as sightings
from backend_worker.homes.access import Need, reach_home, trusted_to
from backend_worker.runtime.paging import as_model, page_of
from backend_worker.runtime.registry import Ask, handles
from backend_worker.runtime.work import Work
from smarthome_core.messages.base import Page
from smarthome_core.messages.sharing import ListSeenTokens, SeenToken

_present = as_model(SeenToken)

_ADD = sightings.insert()
_FORGET = sightings.delete().where(sightings.c.device_id == sa.bindparam("device_id"))
_SEEN_BY_OUTSIDERS = (
    sa.select(devices.c.id, devices.c.name, users.c.name.label("seen_by"))
    .select_from(devices.join(sightings).outerjoin(users, users.c.id == sightings.c.user_id))
    .where(
        devices.c.home_id == sa.bindparam("home_id"),
        ~sa.exists().where(
            memberships.c.home_id == devices.c.home_id,
            memberships.c.user_id == sightings.c.user_id,
            trusted_to(Need.MANAGE),
        ),
    )
)


async def note_first_token(work: Work, device_id: str, user_id: str) -> None:
    await work.write(_ADD, device_id=device_id, user_id=user_id)


async def note_new_token(work: Work, device_id: str, user_id: str) -> None:
    await work.write(_FORGET, device_id=device_id)
    await note_first_token(work, device_id, user_id)


async def tokens_seen_by(work: Work, home_id: str, former_member_id: str) -> list[SeenToken]:
    theirs = _SEEN_BY_OUTSIDERS.where(users.c.id == former_member_id).order_by(devices.c.id)
    return [_present(row) for row in await work.rows(theirs, home_id=home_id, now=work.now)]


@handles(ListSeenTokens)
async def list_seen_tokens(work: Work, ask: Ask[ListSeenTokens]) -> Page[SeenToken]:
    home_id = (await reach_home(work, ask.user, ask.call.home_id, Need.MANAGE)).home_id
    return await page_of(
        work, _SEEN_BY_OUTSIDERS, ask.call.page, _present, home_id=home_id, now=work.now
    )
