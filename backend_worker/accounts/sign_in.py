"""Signing in and out, and changing a password."""

from typing import Any

import sqlalchemy as sa

from backend_worker.accounts.credentials import issue_token, revoke_tokens, sign_out
from backend_worker.accounts.passwords import hash_password
from backend_worker.accounts.sign_in_throttle import trust_address, verify_password
from backend_worker.db.dialects import TryAgain
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import tokens, users
from backend_worker.runtime.paging import as_model
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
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

SESSION_TTL_S = 30 * 86400
MAX_SESSIONS = 200

_IS_SESSION = tokens.c.kind == "session"
present_user = as_model(User)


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
    user = await work.row(sa.select(users).where(users.c.email == form.email))
    matches = await verify_password(work, request, form.email, user, form.password)
    if user is None or not matches:
        raise Unauthenticated("The email or the password is wrong.", code="wrong_credentials")
    if user.disabled:
        reason = "This account is disabled. Ask the operator of this server."
        raise Forbidden(reason, code="account_disabled")
    await _lock_if_unchanged(work, user)
    await _end_oldest_sessions(work, user.id)
    return await start_session(work, request, user)


@handles(LogOut)
async def log_out(work: UnitOfWork, request: Request[LogOut]) -> None:
    await revoke_tokens(work, request.user.id, tokens.c.id == request.user.token_id)


@handles(ChangePassword)
async def change_password(work: UnitOfWork, request: Request[ChangePassword]) -> None:
    change = request.call.change
    user = await _account(work, request.user.id)
    if not await verify_password(work, request, user.email, user, change.current_password):
        raise Forbidden(
            "That is not your password.", code="wrong_password", field="current_password"
        )
    password_hash = await hash_password(change.new_password, request.deadline)
    await _lock_if_unchanged(work, user)
    await work.update(users, user.id, password_hash=password_hash)
    await sign_out(
        work,
        user.id,
        revoke_api_tokens=change.revoke_api_tokens,
        except_token_id=request.user.token_id,
    )


@handles(GetAccount)
async def get_account(work: UnitOfWork, request: Request[GetAccount]) -> User:
    return present_user(await _account(work, request.user.id))


async def _account(work: UnitOfWork, user_id: str) -> Row:
    user = await work.row(sa.select(users).where(users.c.id == user_id))
    if user is None:
        raise Unauthenticated("The account was deleted.")
    return user


async def _lock_if_unchanged(work: UnitOfWork, user: Row) -> None:
    """Lock the account. Start over if it was disabled or got a new password during our check."""
    unchanged = sa.select(users.c.id).where(
        users.c.id == user.id, users.c.password_hash == user.password_hash, ~users.c.disabled
    )
    if await work.write_row(unchanged.with_for_update(key_share=True)) is None:
        raise TryAgain


async def _end_oldest_sessions(work: UnitOfWork, user_id: str) -> None:
    """Leave room for one more."""
    sessions = sa.select(tokens.c.id).where(tokens.c.user_id == user_id, _IS_SESSION)
    newest_surplus = sessions.order_by(tokens.c.id.desc()).offset(MAX_SESSIONS - 1).limit(1)
    if token_id := await work.value(newest_surplus):
        await revoke_tokens(work, user_id, _IS_SESSION, tokens.c.id <= token_id)


async def start_session(work: UnitOfWork, request: Request[Any], user: Row) -> Session:
    await trust_address(work, request, user)
    token, row = await issue_token(
        work, user.id, kind="session", name="", scope="admin", expires_at=work.now + SESSION_TTL_S
    )
    return Session(token=token, expires_at=row.expires_at, user=present_user(user))
