"""The state between the two requests of a passkey's ceremony, or of setting up an app."""

import secrets
from typing import Literal

from backend_worker.db.schema import Row
from backend_worker.db.tables.factors import challenges
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict

Purpose = Literal["sign_in", "passkey", "totp"]

# Setting up may include installing an app.
LIFETIME_S: dict[Purpose, int] = {"sign_in": 300, "passkey": 300, "totp": 900}


async def issue(
    work: UnitOfWork,
    purpose: Purpose,
    *,
    token_id: str | None = None,
    origin: str | None = None,
    secret: bytes | None = None,
) -> Row:
    """A session has one set-up of a kind under way. Starting it again only prolongs it, since
    another tab may show it, or an authenticator app may hold its secret already."""
    challenge = secrets.token_hex(32)
    if token_id:
        its_own = challenges.delete().filter_by(token_id=token_id, purpose=purpose)
        earlier = await work.write_row(its_own.returning(*challenges.c))
        if earlier and earlier.expires_at > work.now:
            challenge, secret = earlier.id, earlier.secret
    return await work.insert(
        challenges,
        id=challenge,
        purpose=purpose,
        token_id=token_id,
        origin=origin,
        secret=secret,
        expires_at=work.now + LIFETIME_S[purpose],
    )


async def take(
    work: UnitOfWork,
    purpose: Purpose,
    *,
    challenge: bytes | None = None,
    token_id: str | None = None,
) -> Row:
    """Use it up. Of two requests at once, the second waits for the first and finds none."""
    taking = challenges.delete().where(
        challenges.c.purpose == purpose,
        challenges.c.token_id == token_id,
        challenges.c.expires_at > work.now,
    )
    if challenge is not None:
        taking = taking.where(challenges.c.id == challenge.hex())
    row = await work.write_row(taking.returning(*challenges.c))
    if row is None:
        reason = "This attempt has expired, or was already used. Start again."
        raise Conflict(reason, code="challenge_expired")
    return row


@periodic(every_s=300)
async def delete_expired_challenges(work: UnitOfWork) -> bool:
    return await delete_some(work, challenges, challenges.c.expires_at < work.now)
