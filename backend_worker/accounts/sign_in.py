"""Signing in and out, and changing a password."""

from typing import Any

import sqlalchemy as sa

from backend_worker.accounts.credentials import issue_token, revoke_tokens
from backend_worker.accounts.guessing import trust_address, try_password
from backend_worker.accounts.passwords import hash_password
from backend_worker.db.dialects import TryAgain
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import tokens, users
from backend_worker.runtime.paging import as_model
from backend_worker.runtime.registry import Ask, handles
from backend_worker.runtime.work import Work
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

SESSION_LIFE_S = 30 * 86400
MOST_SESSIONS = 200

_IS_SESSION = tokens.c.kind == "session"
present_user = as_model(User)


async def add_user(
    work: Work, email: str, name: str | None, password_hash: str, *, operator: bool = False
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
async def log_in(work: Work, ask: Ask[LogIn]) -> Session:
    form = ask.call.sign_in
    user = await work.row(sa.select(users).where(users.c.email == form.email))
    matches = await try_password(work, ask, form.email, user, form.password)
    if user is None or not matches:
        raise Unauthenticated("The email or the password is wrong.", code="wrong_credentials")
    await _hold_password(work, user)
    await _end_oldest_sessions(work, user.id)
    return await start_session(work, ask, user)


@handles(LogOut)
async def log_out(work: Work, ask: Ask[LogOut]) -> None:
    await revoke_tokens(work, ask.user.id, tokens.c.id == ask.user.token_id)


@handles(ChangePassword)
async def change_password(work: Work, ask: Ask[ChangePassword]) -> None:
    """Signs out every other session. API tokens stay, so that integrations keep running."""
    change = ask.call.change
    user = await _account(work, ask.user.id)
    if not await try_password(work, ask, user.email, user, change.current_password):
        raise Forbidden("is wrong", code="wrong_password", field="current_password")
    password_hash = await hash_password(change.new_password, ask.deadline)
    await _hold_password(work, user)
    await work.update(users, user.id, password_hash=password_hash)
    await revoke_tokens(work, user.id, _IS_SESSION, tokens.c.id != ask.user.token_id)


@handles(GetAccount)
async def get_account(work: Work, ask: Ask[GetAccount]) -> User:
    return present_user(await _account(work, ask.user.id))


async def _account(work: Work, user_id: str) -> Row:
    user = await work.row(sa.select(users).where(users.c.id == user_id))
    if user is None:
        raise Unauthenticated("The account was deleted.")
    return user


async def _hold_password(work: Work, user: Row) -> None:
    """Lock the account, and start over if its password changed while we were checking it."""
    unchanged = sa.select(users.c.id).where(
        users.c.id == user.id, users.c.password_hash == user.password_hash
    )
    if await work.write_row(unchanged.with_for_update(key_share=True)) is None:
        raise TryAgain


async def _end_oldest_sessions(work: Work, user_id: str) -> None:
    """Leave room for one more."""
    sessions = sa.select(tokens.c.id).where(tokens.c.user_id == user_id, _IS_SESSION)
    newest_surplus = sessions.order_by(tokens.c.id.desc()).offset(MOST_SESSIONS - 1).limit(1)
    if token_id := await work.value(newest_surplus):
        await revoke_tokens(work, user_id, _IS_SESSION, tokens.c.id <= token_id)


async def start_session(work: Work, ask: Ask[Any], user: Row) -> Session:
    await trust_address(work, ask, user)
    token, row = await issue_token(
        work, user.id, kind="session", name="", scope="admin", expires_at=work.now + SESSION_LIFE_S
    )
    return Session(token=token, expires_at=row.expires_at, user=present_user(user))
