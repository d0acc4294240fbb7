"""How many devices a home may get. Requests that race may together pass a limit by their number."""

import sqlalchemy as sa

from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import memberships
from backend_worker.db.tables.units import fleets
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict

MAX_HOUSEHOLD_DEVICES = 100

_HOME_ID = sa.bindparam("home_id", type_=sa.Text)
_COUNT = sa.select(sa.func.count())
_owners = memberships.alias("owners")
_HOMES_OF_ITS_OWNERS = (
    sa.select(memberships.c.home_id)
    .join_from(_owners, memberships, memberships.c.user_id == _owners.c.user_id)
    .where(_owners.c.home_id == _HOME_ID, _owners.c.role == "owner", memberships.c.role == "owner")
    .where(~sa.exists().where(fleets.c.home_id == memberships.c.home_id))
)
_OF_OWNERS = _COUNT.where(devices.c.home_id.in_(_HOMES_OF_ITS_OWNERS), ~devices.c.household)
_OF_HOUSEHOLD = _COUNT.where(devices.c.home_id == _HOME_ID, devices.c.household)
_CHILDREN = _COUNT.where(devices.c.home_id == _HOME_ID, devices.c.hub_id.is_not(None))


async def check_device_quota(
    work: UnitOfWork, home_id: str, *, adding: int = 1, household: bool = False
) -> None:
    """A household's devices count for it alone. Others count for the owners, whoever adds them."""
    if household:
        count, limit = _OF_HOUSEHOLD, MAX_HOUSEHOLD_DEVICES
        rule = f"A household may add {limit} devices of its own."
    elif (home := work.homes.get(home_id)) and home.kind == "fleet":
        count, limit = _CHILDREN, work.settings.devices_per_account
        rule = f"The hubs on a maker's line may have {limit:,} children."
    else:
        count, limit = _OF_OWNERS, work.settings.devices_per_account
        rule = f"An owner's homes may hold {limit:,} devices."
    if await work.value(count, home_id=home_id) + adding > limit:
        advice = "Delete one to add another." if adding == 1 else f"{adding:,} more do not fit."
        raise Conflict(f"{rule} {advice}", code="limit_reached")
