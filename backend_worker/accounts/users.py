"""What an operator does with accounts: list, add, and reset a password."""

import sqlalchemy as sa

from backend_worker.accounts import throttle
from backend_worker.accounts.credentials import sign_out
from backend_worker.accounts.factor_policy import ACCOUNTS
from backend_worker.accounts.passwords import hash_password
from backend_worker.accounts.sign_in import account_of, add_user, email_taken
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import tokens, users
from backend_worker.db.tables.homes import homes, memberships
from backend_worker.runtime.paging import as_model, page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict, NotFound
from smarthome_core.messages.base import Page
from smarthome_core.messages.users import (
    CreateUser,
    IssuedPassword,
    ListedUser,
    ListUsers,
    ResetPassword,
)
from smarthome_core.passwords import new_password

_THEIRS = (
    sa.select(sa.func.count())
    .select_from(memberships.join(homes))
    .where(memberships.c.user_id == users.c.id)
)
_HOMES = _THEIRS.where(homes.c.kind == "home")
_TOKENS = sa.select(sa.func.count()).where(tokens.c.user_id == users.c.id)
_EVERYONE = ACCOUNTS.add_columns(
    _HOMES.where(memberships.c.role == "owner").scalar_subquery().label("homes"),
    _HOMES.where(memberships.c.role != "owner").scalar_subquery().label("shared_homes"),
    _THEIRS.where(homes.c.kind == "building").scalar_subquery().label("buildings"),
    _TOKENS.where(tokens.c.kind == "api").scalar_subquery().label("api_tokens"),
)
_present_listed = as_model(ListedUser)


@handles(ListUsers)
async def list_users(work: UnitOfWork, request: Request[ListUsers]) -> Page[ListedUser]:
    query, found = request.call.query, _EVERYONE
    if query.search:
        found = found.where(
            users.c.email.contains(query.search.lower(), autoescape=True)
            | users.c.name.icontains(query.search, autoescape=True)
        )
    return await page_of(work, found, query, _present_listed, newest_first=True)


@handles(CreateUser)
async def create_user(work: UnitOfWork, request: Request[CreateUser]) -> IssuedPassword:
    wanted, password = request.call.user, new_password()
    password_hash = await hash_password(password, request.deadline)
    user = await add_user(work, wanted.email, wanted.name, password_hash)
    if user is None:
        raise email_taken()
    return IssuedPassword(user=await account_of(work, user.id), password=password)


async def set_disabled(work: UnitOfWork, user_id: str, disabled: bool) -> ListedUser:
    await _change(work, user_id, disabled=disabled)
    [user] = await work.rows(_EVERYONE.where(users.c.id == user_id))
    return _present_listed(user)


@handles(ResetPassword)
async def reset_password(work: UnitOfWork, request: Request[ResetPassword]) -> IssuedPassword:
    # Else a stolen session would get the password, and with it the right to change the factors.
    is_own = request.call.user_id == request.user.id
    if is_own and (await account_of(work, request.user.id)).second_factor:
        reason = "Change your own under Account, or run `smarthome reset-password`."
        raise Conflict(reason, code="own_account")
    return await issue_password(
        work,
        request.call.user_id,
        request.deadline,
        revoke_api_tokens=request.call.reset.revoke_api_tokens,
        except_token_id=request.user.token_id,
    )


async def issue_password(
    work: UnitOfWork,
    user_id: str,
    deadline: float,
    *,
    revoke_api_tokens: bool,
    except_token_id: str = "",
) -> IssuedPassword:
    """Replace a password, end the other sessions, and lift the account's throttling."""
    password = new_password()
    password_hash = await hash_password(password, deadline)
    user = await _change(work, user_id, password_hash=password_hash)
    await sign_out(
        work, user.id, revoke_api_tokens=revoke_api_tokens, except_token_id=except_token_id
    )
    await throttle.reset_subject(work, user.email)
    return IssuedPassword(user=await account_of(work, user.id), password=password)


async def _change(work: UnitOfWork, user_id: str, **values: object) -> Row:
    change = users.update().where(users.c.id == user_id).values(values)
    user = await work.write_row(change.returning(*users.c))
    if user is None:
        raise NotFound("No such user.")
    return user
