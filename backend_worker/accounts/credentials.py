"""Opaque tokens. Only their hashes are stored, so a copy of the database signs nobody in."""

import hashlib
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, get_args

import sqlalchemy as sa

from backend_worker.accounts.browsers import browser_of
from backend_worker.accounts.factor_policy import NEEDS_SECOND_FACTOR, set_up_first
from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import tokens, users
from backend_worker.db.tables.push import NOTIFIES_A_PHONE
from backend_worker.db.tables.sharing import invitations
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.pending import names_a_home
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.principal import Attempt, Principal
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.bus import topology
from smarthome_core.errors import Forbidden, PlatformError, Unauthenticated
from smarthome_core.ids import new_id
from smarthome_core.messages.base import Call, Scope
from smarthome_core.messages.live import AccessChanged

_RANK = {scope: rank for rank, scope in enumerate(get_args(Scope))}

LAST_USE_PRECISION_S = 60
LIMITED_PREFIX = "shu_limited"

_HOLDERS = (
    sa.select(
        tokens.c.hash,
        tokens.c.last_used_at,
        NEEDS_SECOND_FACTOR,
        users.c.id,
        users.c.email,
        users.c.name,
        users.c.operator,
        tokens.c.id.label("token_id"),
        *tokens.c["scope", "kind"],
        tokens.c.name.label("token_name"),
        *tokens.c["home_ids", "device_ids", "expires_at"],
    )
    .join_from(tokens, users)
    .where(among(tokens.c.hash), ~users.c.disabled)
    .where(sa.or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > sa.bindparam("now")))
)
_TOKEN = all_where(tokens.c.id)
_LOCK_ACCOUNT = all_where(users.c.id).with_for_update(key_share=True)


def new_token(prefix: str) -> str:
    """Letters, digits and `_` only, so it needs no escaping in a URL, a shell or a STOMP frame."""
    return f"{prefix}_{secrets.token_hex(20)}"


def hash_token(token: str) -> str:
    # During an upgrade, a worker that knows no limits must not find a token that has some.
    digest = hashlib.sha3_256 if token.startswith(LIMITED_PREFIX) else hashlib.sha256
    return digest(token.encode()).hexdigest()


async def authenticate(
    work: UnitOfWork, attempts: Sequence[Attempt]
) -> list[Principal | PlatformError]:
    """Say for each token who holds it, or why it may not make its call."""
    hashes = [hash_token(token or "") for token, _ in attempts]
    rows = await work.rows(_HOLDERS, ids=set(hashes), now=work.now)
    holders = {row[0]: Principal(*row[3:]) for row in rows}
    # A program cannot set a second factor up, and its token does not come from a password.
    must_set_up = {row[0] for row in rows if row.needs_second_factor and row.kind == "session"}
    for row in rows:
        if (row.last_used_at or 0) <= work.now - LAST_USE_PRECISION_S:
            work.worker.token_uses[row.token_id] = work.now
    return [
        (each in must_set_up and set_up_first(call)) or _check_scope(holders.get(each), call)
        for each, (_, call) in zip(hashes, attempts, strict=True)
    ]


def token_refused() -> Unauthenticated:
    return Unauthenticated(
        "The token is unknown, expired or revoked. Sign in again, or use a new API token."
    )


def _check_scope(holder: Principal | None, call: Call[Any]) -> Principal | PlatformError:
    if holder is None:
        return token_refused()
    if _RANK[holder.scope] < _RANK[call.scope]:
        return Forbidden(
            f"This needs a token with the scope {call.scope}; yours has {holder.scope}.",
            code="insufficient_scope",
        )
    if call.operator_only and not holder.operator:
        return Forbidden("Only an operator may do this.", code="operator_only")
    return (holder.is_restricted and _beyond_limits(holder, call)) or holder


def _beyond_limits(holder: Principal, call: Call[Any]) -> Forbidden | None:
    if call.grants_access:
        reason = "A token that has limits or expires cannot give access that would outlast it."
        return Forbidden(reason, code="limited_token")
    is_confined = call.heeds_limits or (names_a_home(type(call)) and not call.operator_only)
    return limited_token(holder) if holder.is_limited and not is_confined else None


def limited_token(holder: Principal) -> Forbidden:
    what = "homes" if holder.device_ids is None else "devices"
    reason = f"This token is limited to some {what}, and that goes beyond them."
    return Forbidden(reason, code="limited_token")


async def issue_token(
    work: UnitOfWork,
    user_id: str,
    *,
    kind: str,
    name: str,
    scope: Scope,
    expires_at: float | None = None,
    home_ids: Sequence[str] | None = None,
    device_ids: Mapping[str, str] | None = None,
    parent_id: str | None = None,
    user_agent: str | None = None,
) -> tuple[str, Row]:
    token = new_token("shu" if home_ids is None and device_ids is None else LIMITED_PREFIX)
    return token, await work.insert(
        tokens,
        id=new_id(),
        user_id=user_id,
        hash=hash_token(token),
        kind=kind,
        name=name,
        scope=scope,
        created_at=work.now,
        expires_at=expires_at,
        home_ids=home_ids,
        device_ids=device_ids,
        parent_id=parent_id,
        browser=browser_of(user_agent),
    )


async def lock_account(work: UnitOfWork, user_id: str) -> None:
    await work.write(_LOCK_ACCOUNT, id=user_id)


async def load_own_token(work: UnitOfWork, user: Principal) -> Row:
    """It may have been revoked since the request was authenticated."""
    token = await work.row(_TOKEN, id=user.token_id)
    if token is None:
        raise token_refused()
    return token


async def revoke_tokens(work: UnitOfWork, user_id: str, *which: sa.ColumnElement[bool]) -> int:
    """Delete them, and end the subscriptions that they opened. Return how many there were.

    The tokens that a limited or expiring one has made go with it.
    """
    theirs = tokens.delete().where(tokens.c.user_id == user_id).returning(*tokens.c["id", "kind"])
    deleted = generation = await work.write(theirs.where(*which))
    while parents := [row.id for row in generation if row.kind == "api"]:
        await lock_account(work, user_id)  # One of them may be making another just now.
        generation = await work.write(theirs.where(among(tokens.c.parent_id)), ids=parents)
    work.notify(topology.EVENTS, AccessChanged(user_ids=[user_id]))
    return len(deleted)


async def sign_out(
    work: UnitOfWork, user_id: str, *, revoke_api_tokens: bool, except_token_id: str = ""
) -> None:
    """End a locked account's sessions, and on request all else with which an intruder returns."""
    kinds = [] if revoke_api_tokens else [tokens.c.kind == "session"]
    await revoke_tokens(work, user_id, tokens.c.id != except_token_id, *kinds)
    if revoke_api_tokens:
        await withdraw_invitations(work, user_id)


async def withdraw_invitations(work: UnitOfWork, user_id: str) -> None:
    await work.write(invitations.delete().where(invitations.c.inviter_id == user_id))


@periodic(every_s=3600)
async def delete_expired_tokens(work: UnitOfWork) -> bool:
    return await delete_some(work, tokens, (tokens.c.expires_at < work.now) & ~NOTIFIES_A_PHONE)
