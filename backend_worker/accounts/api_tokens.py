"""Tokens that a user has made for programs. `homes/token_limits.py` makes one."""

from typing import Any

import sqlalchemy as sa

from backend_worker.accounts.credentials import lock_account, revoke_tokens
from backend_worker.accounts.sessions import last_use
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import tokens
from backend_worker.runtime.paging import page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import NotFound
from smarthome_core.messages.base import Page
from smarthome_core.messages.tokens import ApiToken, ListTokens, RevokeToken

_API_TOKENS = sa.select(tokens).where(
    tokens.c.user_id == sa.bindparam("user_id"), tokens.c.kind == "api"
)


def token_fields(work: UnitOfWork, row: Row) -> dict[str, Any]:
    device_ids = row.device_ids and sorted(row.device_ids)
    return row._asdict() | {"device_ids": device_ids, "last_used_at": last_use(work, row)}


@handles(ListTokens)
async def list_tokens(work: UnitOfWork, request: Request[ListTokens]) -> Page[ApiToken]:
    def present(row: Row) -> ApiToken:
        return ApiToken(**token_fields(work, row))

    return await page_of(work, _API_TOKENS, request.call.page, present, user_id=request.user.id)


@handles(RevokeToken)
async def revoke_token(work: UnitOfWork, request: Request[RevokeToken]) -> None:
    await lock_account(work, request.user.id)
    if not await revoke_tokens(work, request.user.id, tokens.c.id == request.call.token_id):
        raise NotFound("No such token.")
