"""A maker's fleet is a home of its own kind, so jobs, alerts and live views serve it too."""

import sqlalchemy as sa

from backend_worker.accounts.credentials import lock_account
from backend_worker.db.tables.units import fleets
from backend_worker.homes.access import Access, Permission, authorize_home
from backend_worker.homes.homes import add_own_home
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.homes import NewHome

_FLEET = sa.select(fleets.c.home_id).where(fleets.c.user_id == sa.bindparam("user_id"))


async def find_fleet_id(work: UnitOfWork, user_id: str) -> str | None:
    home_id: str | None = await work.value(_FLEET, user_id=user_id)
    return home_id


async def find_fleet(work: UnitOfWork, user: Principal) -> Access | None:
    """For reading. An account that has made nothing yet has none."""
    home_id = await find_fleet_id(work, user.id)
    return await authorize_home(work, user, home_id, Permission.VIEW) if home_id else None


async def fleet_of(work: UnitOfWork, user: Principal) -> Access:
    """Lock the user's fleet, which is made if need be. The call's lane must be `own`."""
    home_id = await find_fleet_id(work, user.id)
    if home_id is None:
        await lock_account(work, user.id)
        home_id = await find_fleet_id(work, user.id)
    if home_id is None:
        home_id = (await add_own_home(work, user, NewHome(name="Fleet"), "fleet")).id
        await work.insert(fleets, user_id=user.id, home_id=home_id)
    return await authorize_home(work, user, home_id, Permission.OWN, fleet=True)
