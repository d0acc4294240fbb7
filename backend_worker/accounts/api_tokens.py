"""Tokens that a user makes for programs."""

import sqlalchemy as sa

from backend_worker.accounts.credentials import issue_token, revoke_tokens, token_refused
from backend_worker.accounts.quotas import check_api_token_quota
from backend_worker.db.tables.accounts import tokens, users
from backend_worker.runtime.paging import all_where, as_model, page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import NotFound
from smarthome_core.messages.accounts import (
    ApiToken,
    CreateToken,
    IssuedToken,
    ListTokens,
    RevokeToken,
)
from smarthome_core.messages.base import Page

_LOCK_ACCOUNT = all_where(users.c.id).with_for_update(key_share=True)
_TOKEN = all_where(tokens.c.id)


@handles(CreateToken)
async def create_token(work: UnitOfWork, request: Request[CreateToken]) -> IssuedToken:
    wanted = request.call.token
    # A token that is being revoked must not leave a successor behind.
    await work.write(_LOCK_ACCOUNT, id=request.user.id)
    if not await work.row(_TOKEN, id=request.user.token_id):
        raise token_refused()
    await check_api_token_quota(work, request.user.id)
    token, row = await issue_token(
        work, request.user.id, kind="api", name=wanted.name, scope=wanted.scope
    )
    return IssuedToken(token=token, **row._asdict())


@handles(ListTokens)
async def list_tokens(work: UnitOfWork, request: Request[ListTokens]) -> Page[ApiToken]:
    mine = sa.select(tokens).where(tokens.c.user_id == request.user.id, tokens.c.kind == "api")
    return await page_of(work, mine, request.call.page, as_model(ApiToken))


@handles(RevokeToken)
async def revoke_token(work: UnitOfWork, request: Request[RevokeToken]) -> None:
    if not await revoke_tokens(work, request.user.id, tokens.c.id == request.call.token_id):
        raise NotFound("No such token.")
