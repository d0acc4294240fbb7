"""Signing in and out, and changing a password."""

from typing import Any

import sqlalchemy as sa

from backend_worker.accounts import throttle
from backend_worker.accounts.credentials import issue_token, revoke_tokens, sign_out
from backend_worker.accounts.factor_policy import ACCOUNTS
from backend_worker.accounts.passkeys import BY_CREDENTIAL, request_options, use_passkey
from backend_worker.accounts.passwords import hash_password
from backend_worker.accounts.proofs import (
    check_own_password,
    count_attempt,
    load_account,
    load_locked,
    pass_second_step,
)
from backend_worker.accounts.sign_in_throttle import trust_address, verify_password
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import tokens, users
from backend_worker.db.tables.push import NOTIFIES_A_PHONE
from backend_worker.runtime.paging import as_model
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.addresses import origin_of
from smarthome_core.errors import Conflict, Forbidden, Unauthenticated
from smarthome_core.ids import new_id
from smarthome_core.messages.accounts import (
    ChangePassword,
    GetAccount,
    LogIn,
    LogOut,
    Session,
    User,
)
from smarthome_core.messages.factors import LogInWithPasskey, PasskeyOptions, StartPasskeySignIn

SESSION_TTL_S = 30 * 86400
MAX_SESSIONS = 200

_MAY_MAKE_ROOM = (tokens.c.kind == "session") & ~NOTIFIES_A_PHONE
_present_user = as_model(User)


async def add_user(
    work: UnitOfWork, email: str, name: str | None, password_hash: str, *, operator: bool = False
) -> Row | None:
    """Return `None` if the email is taken."""
    return await work.write_row(
        work.worker.database.upsert(users).on_conflict_do_nothing().returning(*users.c),
        id=new_id(),
        email=email,
        name=name or email.split("@")[0],
        password_hash=password_hash,
        operator=operator,
        created_at=work.now,
    )


def email_taken() -> Conflict:
    return Conflict("already has an account", code="email_taken", field="email")


@handles(LogIn)
async def log_in(work: UnitOfWork, request: Request[LogIn]) -> Session:
    form = request.call.sign_in
    user = await work.row(ACCOUNTS.where(users.c.email == form.email))
    matches = await verify_password(work, request, form.email, user, form.password)
    if user is None or not matches:
        raise Unauthenticated("The email or the password is wrong.", code="wrong_credentials")
    _refuse_if_disabled(user)
    await count_attempt(work, request, user, form)
    await pass_second_step(work, user, form, Unauthenticated)
    return await start_session(work, request, user)


@handles(StartPasskeySignIn)
async def start_passkey_sign_in(
    work: UnitOfWork, request: Request[StartPasskeySignIn]
) -> PasskeyOptions:
    options = await request_options(work, request.call.origin)
    address = origin_of(request.context.client_ip)
    await throttle.spend(
        work, throttle.RateLimit("passkey sign-ins from this address", 100, 1, address)
    )
    return options


@handles(LogInWithPasskey)
async def log_in_with_passkey(work: UnitOfWork, request: Request[LogInWithPasskey]) -> Session:
    assertion = request.call.sign_in.passkey
    passkey = await work.row(BY_CREDENTIAL, credential_id=assertion.id)
    user = await load_locked(work, passkey.user_id) if passkey else None
    if user is None:
        reason = "No account here has that passkey. It may have been removed."
        raise Unauthenticated(reason, code="unknown_passkey")
    await use_passkey(work, user.id, assertion, Unauthenticated)
    _refuse_if_disabled(user)
    return await start_session(work, request, user)


def _refuse_if_disabled(user: Row) -> None:
    if user.disabled:
        reason = "This account is disabled. Ask the operator of this server."
        raise Forbidden(reason, code="account_disabled")


@handles(LogOut)
async def log_out(work: UnitOfWork, request: Request[LogOut]) -> None:
    await revoke_tokens(work, request.user.id, tokens.c.id == request.user.token_id)


@handles(ChangePassword)
async def change_password(work: UnitOfWork, request: Request[ChangePassword]) -> None:
    change = request.call.change
    user = await check_own_password(work, request, change.current_password, "current_password")
    password_hash = await hash_password(change.new_password, request.deadline)
    await count_attempt(work, request, user, change)
    await pass_second_step(work, user, change)
    await work.update(users, user.id, password_hash=password_hash)
    await throttle.reset_subject(work, user.email)  # Whoever used up its tries is now shut out.
    await sign_out(
        work,
        user.id,
        revoke_api_tokens=change.revoke_api_tokens,
        except_token_id=request.user.token_id,
    )


@handles(GetAccount)
async def get_account(work: UnitOfWork, request: Request[GetAccount]) -> User:
    return await account_of(work, request.user.id)


async def account_of(work: UnitOfWork, user_id: str) -> User:
    return _present_user(await load_account(work, user_id))


async def _end_oldest_sessions(work: UnitOfWork, user_id: str) -> None:
    """Leave room for one more."""
    sessions = sa.select(tokens.c.id).where(tokens.c.user_id == user_id, _MAY_MAKE_ROOM)
    newest_surplus = sessions.order_by(tokens.c.id.desc()).offset(MAX_SESSIONS - 1).limit(1)
    if token_id := await work.value(newest_surplus):
        await revoke_tokens(work, user_id, _MAY_MAKE_ROOM, tokens.c.id <= token_id)


async def start_session(work: UnitOfWork, request: Request[Any], user: Row) -> Session:
    await _end_oldest_sessions(work, user.id)
    await trust_address(work, request, user)
    token, row = await issue_token(
        work,
        user.id,
        kind="session",
        name="",
        scope="admin",
        expires_at=work.now + SESSION_TTL_S,
        user_agent=request.context.user_agent,
    )
    return Session(token=token, expires_at=row.expires_at, user=await account_of(work, user.id))
