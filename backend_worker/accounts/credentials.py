"""Opaque tokens. Only their hashes are stored, so a copy of the database signs nobody in."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import Any, get_args

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import tokens, users
from backend_worker.db.tables.sharing import invitations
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

_HOLDERS = (
    sa.select(
        tokens.c.hash,
        users.c.id,
        users.c.email,
        users.c.name,
        users.c.operator,
        tokens.c.id.label("token_id"),
        tokens.c.scope,
    )
    .join_from(tokens, users)
    .where(among(tokens.c.hash), ~users.c.disabled)
    .where(sa.or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > sa.bindparam("now")))
)


def new_token(prefix: str) -> str:
    """Letters, digits and `_` only, so it needs no escaping in a URL, a shell or a STOMP frame."""
    return f"{prefix}_{secrets.token_hex(20)}"


def hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


async def authenticate(
    work: UnitOfWork, attempts: Sequence[Attempt]
) -> list[Principal | PlatformError]:
    """Say for each token who holds it, or why it may not make its call."""
    hashes = [hash_token(token or "") for token, _ in attempts]
    rows = await work.rows(_HOLDERS, ids=set(hashes), now=work.now)
    holders = {row[0]: Principal(*row[1:]) for row in rows}
    return [
        _check_scope(holders.get(each), call)
        for each, (_, call) in zip(hashes, attempts, strict=True)
    ]


def token_refused() -> Unauthenticated:
    return Unauthenticated("The token is unknown, expired or revoked. Sign in again.")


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
    return holder


async def issue_token(
    work: UnitOfWork,
    user_id: str,
    *,
    kind: str,
    name: str,
    scope: Scope,
    expires_at: float | None = None,
) -> tuple[str, Row]:
    token = new_token("shu")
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
    )


async def revoke_tokens(work: UnitOfWork, user_id: str, *which: sa.ColumnElement[bool]) -> int:
    """Delete them, and end the subscriptions that they opened. Return how many there were."""
    theirs = tokens.delete().where(tokens.c.user_id == user_id, *which)
    deleted = await work.write(theirs.returning(tokens.c.id))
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
    return await delete_some(work, tokens, tokens.c.expires_at < work.now)
