"""Checking that someone is who they say: the password, and then the second step."""

import sqlalchemy as sa

from backend_worker.accounts import credentials, throttle
from backend_worker.accounts.codes import (
    RECOVERY_CODES_OF_USER,
    TOTP_OF_USER,
    is_right,
    is_totp,
    use_code,
)
from backend_worker.accounts.factor_policy import ACCOUNTS
from backend_worker.accounts.passkeys import PASSKEYS_OF_USER, use_passkey
from backend_worker.accounts.sign_in_throttle import is_known, verify_password
from backend_worker.accounts.throttle import RateLimit
from backend_worker.db.dialects import TryAgain
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import users
from backend_worker.runtime.registry import C, Request
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.addresses import origin_of
from smarthome_core.errors import FieldError, Forbidden, PlatformError, Unauthenticated
from smarthome_core.messages.accounts import SecondStep

_ACCOUNT = ACCOUNTS.where(users.c.id == sa.bindparam("user_id"))


async def load_account(work: UnitOfWork, user_id: str) -> Row:
    """A row of `ACCOUNTS`."""
    user = await work.row(_ACCOUNT, user_id=user_id)
    if user is None:
        raise Unauthenticated("The account was deleted.")
    return user


async def load_locked(work: UnitOfWork, user_id: str) -> Row | None:
    """Whatever changes or uses an account's factors does this first."""
    await credentials.lock_account(work, user_id)
    # Read apart: a statement that waited for a lock sees other tables as they were before.
    return await work.row(_ACCOUNT, user_id=user_id)


async def lock_if_unchanged(work: UnitOfWork, user: Row) -> None:
    """Start over if its password, its factors or its being disabled changed during our check."""
    if await load_locked(work, user.id) != user:
        raise TryAgain


async def check_own_password(
    work: UnitOfWork, request: Request[C], password: str, field: str = "password"
) -> Row:
    """Return the account of the user who is signed in. Call it before any write."""
    user = await load_account(work, request.user.id)
    if not await verify_password(work, request, user.email, user, password):
        raise Forbidden("That is not your password.", code="wrong_password", field=field)
    return user


async def count_attempt(
    work: UnitOfWork, request: Request[C], user: Row, given: SecondStep
) -> None:
    """Call it after the password's check, and before any write.

    The count stays locked while the code is looked at, so guesses that are sent together gain
    nothing. Only someone who knows the password can use up the tries.
    """
    if user.second_factor and given.code and not given.passkey:
        limits = await _limits_on(given.code, work, request, user)
        # In a transaction of its own, because a refusal rolls back the caller's.
        async with work.worker.work() as counting:
            for limit in limits:
                await throttle.spend(counting, limit)
            if await is_right(counting, user.id, given.code):
                for limit in limits:
                    await throttle.reset(counting, limit)


async def pass_second_step(
    work: UnitOfWork, user: Row, given: SecondStep, refusal: type[PlatformError] = Forbidden
) -> None:
    """After `count_attempt`: lock the account, and use up its second step if it needs one."""
    if user.second_factor and not (given.code or given.passkey):
        raise await _asking_for_it(work, user, refusal)
    await lock_if_unchanged(work, user)
    if not user.second_factor:
        return
    if given.passkey:
        await use_passkey(work, user.id, given.passkey, refusal)
    elif problem := await use_code(work, user.id, given.code or ""):
        raise refusal(problem, code="wrong_code", field="code")


async def _limits_on(
    code: str, work: UnitOfWork, request: Request[C], user: Row
) -> list[RateLimit]:
    """Counted by place, so that someone with the password cannot use up its owner's tries."""
    holder = request.principal
    # A session has passed the second step. API tokens make one another, so they get no own count.
    session = holder.token_id if holder and holder.token_kind == "session" else None
    address = origin_of(request.context.client_ip)
    if not is_totp(code):
        return [RateLimit("wrong recovery codes", 5, 300, user.email, session or address)]
    # Six digits can be guessed, so more addresses must not mean more tries.
    place = session or ("known" if await is_known(work, user, address) else "unknown")
    return [
        RateLimit("wrong codes", 5, 300, user.email, place),
        RateLimit("wrong codes in a row", 25, 4 * 3600, user.email, place),
    ]


async def _asking_for_it(
    work: UnitOfWork, user: Row, refusal: type[PlatformError]
) -> PlatformError:
    """Its `errors` name the fields that would do, so the app offers only those."""
    error = refusal(
        "This account has a second factor, so the password is not enough. Also send `code`, "
        "from its authenticator app or its recovery codes. A program should use an API token.",
        code="second_factor_required",
    )
    sources = {
        "the code from your authenticator app": TOTP_OF_USER,
        "one of your recovery codes": RECOVERY_CODES_OF_USER,
    }
    theirs = [what for what, query in sources.items() if await work.rows(query, user_id=user.id)]
    hint = f"Enter {', or '.join(theirs)}." if theirs else "You have no recovery codes left."
    error.errors = [FieldError(field="code", message=hint)]
    if await work.row(PASSKEYS_OF_USER, user_id=user.id):
        error.errors.append(FieldError(field="passkey", message="Or use a passkey."))
    return error
