"""Where a user is signed in, and when each token was last used."""

import itertools

import sqlalchemy as sa

from backend_worker.accounts.credentials import revoke_tokens
from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import tokens
from backend_worker.runtime.paging import page_of
from backend_worker.runtime.registry import Request, handles, periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import NotFound
from smarthome_core.messages.base import Page
from smarthome_core.messages.tokens import ActiveSession, EndOtherSessions, EndSession, ListSessions

USES_PER_STEP = 1000

_IS_SESSION = tokens.c.kind == "session"
_SESSIONS = sa.select(tokens).where(
    tokens.c.user_id == sa.bindparam("user_id"),
    _IS_SESSION,
    tokens.c.expires_at > sa.bindparam("now"),
)
# A token that another transaction holds is being revoked, or the other worker is storing its use.
_LOCK_FREE = (
    sa.select(tokens.c.id)
    .where(among(tokens.c.id))
    .with_for_update(key_share=True, skip_locked=True)
)


@handles(ListSessions)
async def list_sessions(work: UnitOfWork, request: Request[ListSessions]) -> Page[ActiveSession]:
    def present(row: Row) -> ActiveSession:
        used = {"last_used_at": last_use(work, row)}
        return ActiveSession(**row._asdict() | used, current=row.id == request.user.token_id)

    page = request.call.page
    return await page_of(work, _SESSIONS, page, present, user_id=request.user.id, now=work.now)


@handles(EndSession)
async def end_session(work: UnitOfWork, request: Request[EndSession]) -> None:
    that_one = tokens.c.id == request.call.session_id
    if not await revoke_tokens(work, request.user.id, _IS_SESSION, that_one):
        raise NotFound("No such session.")


@handles(EndOtherSessions)
async def end_other_sessions(work: UnitOfWork, request: Request[EndOtherSessions]) -> None:
    await revoke_tokens(work, request.user.id, _IS_SESSION, tokens.c.id != request.user.token_id)


def last_use(work: UnitOfWork, token: Row) -> float | None:
    return work.worker.token_uses.get(token.id, token.last_used_at)


@periodic(every_s=2)
async def store_last_uses(work: UnitOfWork) -> bool:
    """Here, so that a read needs no transaction. If this fails, a token's next use is noted."""
    waiting = work.worker.token_uses
    uses = dict(itertools.islice(waiting.items(), USES_PER_STEP))
    if not uses or work.worker.disk.is_full:
        return False
    try:
        free = await work.write(_LOCK_FREE, ids=[*uses])
        await work.update_many(tokens, [{"id": key, "last_used_at": uses[key]} for (key,) in free])
    finally:
        for token_id in uses:
            waiting.pop(token_id, None)
    return len(uses) == USES_PER_STEP
