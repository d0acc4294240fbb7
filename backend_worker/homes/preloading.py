"""Loads, for a whole batch at once, the rows that its handlers will ask `authorize` for."""

import asyncio
import functools
from collections.abc import Sequence

import sqlalchemy as sa

from backend_worker.accounts.credentials import hash_token
from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.statements import Statement
from backend_worker.db.tables.accounts import tokens
from backend_worker.db.tables.homes import memberships
from backend_worker.homes.access import homes_of_members, with_members
from backend_worker.runtime.pending import Locking, Pending
from backend_worker.runtime.unit_of_work import Preloaded, UnitOfWork, homes_locked


async def preload(work: UnitOfWork, batch: Sequence[Pending], locking: Locking | None) -> Preloaded:
    """Lock the calls' homes, if asked to, and then load their targets. It is one round trip."""
    by_table: dict[sa.Table, list[Pending]] = {}
    found: dict[tuple[sa.Table, str], list[Row]] = {}
    for pending in batch:
        if pending.target:
            by_table.setdefault(pending.target[0], []).append(pending)
            found[pending.target] = []
    ids = {table: [row_id for of, row_id in found if of is table] for table in by_table}
    locks = []
    if locking:
        skip = locking is Locking.SKIP_LOCKED
        for table, calls in by_table.items():
            hashes = {hash_token(each.request.context.token or "") for each in calls}
            locks.append(work.lock_homes_in(_locking(table, skip), ids=ids[table], hashes=hashes))
        senders = {home_id for each in batch if (home_id := each.call.sender_home_id)}
        locks.append(work.lock_homes(senders, skip_locked=skip))
    loads = [work.rows(with_members(table), ids=ids[table], now=work.now) for table in ids]
    results = await asyncio.gather(*loads, *locks)
    for table, rows in zip(ids, results, strict=False):
        for row in rows or ():
            found[table, row.id].append(row)
    return found


@functools.cache
def _locking(table: sa.Table, skip_locked: bool) -> Statement:
    """By token, because the users are only found out in the same round trip."""
    holds_token = sa.exists().where(
        tokens.c.user_id == memberships.c.user_id, among(tokens.c.hash, "hashes")
    )
    return homes_locked(homes_of_members(table, holds_token), skip_locked=skip_locked)
