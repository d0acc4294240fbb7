"""Resets a password or a second factor in the database, for an operator who cannot sign in."""

import contextlib
import math
from collections.abc import AsyncIterator

import sqlalchemy as sa

from backend_worker.accounts.factor_admin import remove_all_factors
from backend_worker.accounts.operators import IS_ACTIVE_OPERATOR
from backend_worker.accounts.sign_in import account_of
from backend_worker.accounts.users import issue_password
from backend_worker.db.database import Database
from backend_worker.db.dialects import is_transient, summary
from backend_worker.db.migrate import migrate
from backend_worker.db.tables.accounts import users
from backend_worker.runtime.unit_of_work import UnitOfWork, Worker
from smarthome_core.bus import topology
from smarthome_core.bus.endpoint import Bus
from smarthome_core.bus.memory import MemoryBroker
from smarthome_core.errors import Conflict, NotFound, Unavailable, printable
from smarthome_core.messages.accounts import User
from smarthome_core.messages.users import IssuedPassword
from smarthome_core.settings import Settings


async def recover_account(
    settings: Settings, email: str | None, *, revoke_api_tokens: bool = False
) -> IssuedPassword:
    """Without an email, it is the only operator's. Raises a `PlatformError`."""
    async with _in_database(settings) as work:
        user_id = await _find(work, email)
        return await issue_password(work, user_id, math.inf, revoke_api_tokens=revoke_api_tokens)


async def recover_second_factor(settings: Settings, email: str | None) -> User:
    async with _in_database(settings) as work:
        user_id = await _find(work, email)
        await remove_all_factors(work, user_id)
        return await account_of(work, user_id)


@contextlib.asynccontextmanager
async def _in_database(settings: Settings) -> AsyncIterator[UnitOfWork]:
    # No notice leaves this bus, so the old tokens' sockets end at their next check, in seconds.
    bus = Bus(MemoryBroker().transport(), topology.worker_inbox("recovery"))
    try:
        async with Database.of(settings) as database:
            await migrate(database)
            async with Worker(database, bus, settings).work() as work:
                yield work
    except Exception as error:
        if is_transient(error):
            raise Unavailable(f"The database did not answer ({summary(error)}).") from None
        raise


async def _find(work: UnitOfWork, email: str | None) -> str:
    which = IS_ACTIVE_OPERATOR if email is None else users.c.email == email.strip().lower()
    found = await work.rows(sa.select(users.c.id, users.c.email).where(which))
    if not found:
        raise NotFound(f"There is no account {printable(email or 'of an operator', 254)}.")
    if found[1:]:
        raise Conflict(f"Name one of the operators: {', '.join(each.email for each in found)}.")
    return str(found[0].id)
