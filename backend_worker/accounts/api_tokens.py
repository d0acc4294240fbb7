"""Tokens that a user makes for programs."""

import sqlalchemy as sa

from backend_worker.accounts.credentials import issue_token, revoke_tokens
from backend_worker.accounts.quotas import allow_api_token
from backend_worker.db.tables.accounts import tokens
from backend_worker.runtime.paging import as_model, page_of
from backend_worker.runtime.registry import Ask, handles
from backend_worker.runtime.work import Work
from smarthome_core.errors import NotFound
from smarthome_core.messages.accounts import (
    ApiToken,
    CreateToken,
    IssuedToken,
    ListTokens,
    RevokeToken,
)
from smarthome_core.messages.base import Page


@handles(CreateToken)
async def create_token(work: Work, ask: Ask[CreateToken]) -> IssuedToken:
    wanted = ask.call.token
    await allow_api_token(work, ask.user.id)
    token, row = await issue_token(
        work, ask.user.id, kind="api", name=wanted.name, scope=wanted.scope
    )
    return IssuedToken(token=token, **row._asdict())


@handles(ListTokens)
async def list_tokens(work: Work, ask: Ask[ListTokens]) -> Page[ApiToken]:
    mine = sa.select(tokens).where(tokens.c.user_id == ask.user.id, tokens.c.kind == "api")
    return await page_of(work, mine, ask.call.page, as_model(ApiToken))


@handles(RevokeToken)
async def revoke_token(work: Work, ask: Ask[RevokeToken]) -> None:
    if not await revoke_tokens(work, ask.user.id, tokens.c.id == ask.call.token_id):
        raise NotFound("No such token.")
