"""Listing and adding accounts, and resetting their passwords, for an operator."""

import sqlalchemy as sa

from backend_worker.accounts import throttle
from backend_worker.accounts.credentials import revoke_tokens
from backend_worker.accounts.passwords import hash_password
from backend_worker.accounts.sign_in import add_user, email_taken, present_user
from backend_worker.db.tables.accounts import tokens, users
from backend_worker.db.tables.homes import memberships
from backend_worker.runtime.paging import as_model, page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import NotFound
from smarthome_core.messages.base import Page
from smarthome_core.messages.users import (
    CreateUser,
    IssuedPassword,
    ListedUser,
    ListUsers,
    ResetPassword,
)
from smarthome_core.passwords import new_password

_OWNED = sa.select(sa.func.count()).where(
    memberships.c.user_id == users.c.id, memberships.c.role == "owner"
)
_EVERYONE = sa.select(users, _OWNED.scalar_subquery().label("homes"))


@handles(ListUsers)
async def list_users(work: UnitOfWork, request: Request[ListUsers]) -> Page[ListedUser]:
    query, found = request.call.query, _EVERYONE
    if query.search:
        found = found.where(
            users.c.email.contains(query.search.lower(), autoescape=True)
            | users.c.name.icontains(query.search, autoescape=True)
        )
    return await page_of(work, found, query, as_model(ListedUser), newest_first=True)


@handles(CreateUser)
async def create_user(work: UnitOfWork, request: Request[CreateUser]) -> IssuedPassword:
    wanted, password = request.call.user, new_password()
    password_hash = await hash_password(password, request.deadline)
    user = await add_user(work, wanted.email, wanted.name, password_hash)
    if user is None:
        raise email_taken()
    return IssuedPassword(user=present_user(user), password=password)


@handles(ResetPassword)
async def reset_password(work: UnitOfWork, request: Request[ResetPassword]) -> IssuedPassword:
    return await issue_password(work, request.call.user_id, request.deadline, request.user.token_id)


async def issue_password(
    work: UnitOfWork, user_id: str, deadline: float, own_session_id: str = ""
) -> IssuedPassword:
    """Replace a password, end the other sessions, and lift the account's throttling."""
    password = new_password()
    password_hash = await hash_password(password, deadline)
    replace = users.update().where(users.c.id == user_id).values(password_hash=password_hash)
    user = await work.write_row(replace.returning(*users.c))
    if user is None:
        raise NotFound("No such user.")
    await revoke_tokens(work, user.id, tokens.c.kind == "session", tokens.c.id != own_session_id)
    await throttle.reset_subject(work, user.email)
    return IssuedPassword(user=present_user(user), password=password)
