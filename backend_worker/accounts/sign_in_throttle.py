"""Makes guessing a password slow, without letting a stranger lock its owner out.

Wrong passwords are counted for the account at one address, for the account everywhere, and for the
address over all accounts. At an address where the account has signed in, only the first applies.
"""

from typing import Any

import sqlalchemy as sa

from backend_worker.accounts import throttle
from backend_worker.accounts.passwords import password_matches
from backend_worker.accounts.throttle import RateLimit
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import known_addresses
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import Request, periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.addresses import origin_of

KNOWN_FOR_S = 90 * 86400

_KNOWN = sa.select(known_addresses.c.address).where(
    known_addresses.c.user_id == sa.bindparam("user_id"),
    known_addresses.c.address == sa.bindparam("address"),
    known_addresses.c.expires_at > sa.bindparam("now"),
)


async def verify_password(
    work: UnitOfWork, request: Request[Any], email: str, user: Row | None, password: str
) -> bool:
    """Say whether it is the password of `user`, or raise `TooMany`. Call it before any write.

    An email without an account (`None`) is treated alike, so nothing tells which exist.
    """
    address = origin_of(request.context.client_ip)
    counted = [_at_one_address(email, address)]
    if not await is_known(work, user, address):
        counted += [
            RateLimit("wrong passwords for this account", 50, 60, email),
            RateLimit("wrong passwords from this address", 100, 6, address),
        ]
    await throttle.require(work, counted)
    if await password_matches(user.password_hash if user else None, password, request.deadline):
        # Guesses that were sent together all passed the first look.
        await throttle.require(work, counted)
        return True
    await throttle.count_failure(work, counted)
    return False


async def is_known(work: UnitOfWork, user: Row | None, address: str) -> bool:
    user_id = user.id if user else ""
    return bool(await work.row(_KNOWN, user_id=user_id, address=address, now=work.now))


async def trust_address(work: UnitOfWork, request: Request[Any], user: Row) -> None:
    """The user has just proved who they are."""
    address, expires_at = origin_of(request.context.client_ip), work.now + KNOWN_FOR_S
    await throttle.reset(work, _at_one_address(user.email, address))
    await work.write(
        work.worker.database.upsert(known_addresses).on_conflict_do_update(
            index_elements=["user_id", "address"], set_={"expires_at": expires_at}
        ),
        user_id=user.id,
        address=address,
        expires_at=expires_at,
    )


def _at_one_address(email: str, address: str) -> RateLimit:
    return RateLimit("wrong passwords", 10, 60, email, address)


@periodic(every_s=3600)
async def delete_old_addresses(work: UnitOfWork) -> bool:
    return await delete_some(work, known_addresses, known_addresses.c.expires_at < work.now)
