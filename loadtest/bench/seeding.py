"""Writes straight into the database what would take too long through the API."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from typing import Any

import psycopg

from smarthome_core.ids import new_id

_ADD_ACCOUNTS = """
    WITH added AS (
        INSERT INTO users (id, email, name, password_hash, operator, created_at)
        SELECT id, lower(id) || '@example.com', 'Load test', '', false, %(now)s
        FROM unnest(%(ids)s::text[]) AS id
    )
    INSERT INTO tokens (id, user_id, hash, kind, name, scope, created_at)
    SELECT id, id, hash, 'api', 'Load test', 'admin', %(now)s
    FROM unnest(%(ids)s::text[], %(hashes)s::text[]) AS account (id, hash)
"""
# Minute by minute across all the devices, as real reports arrive.
_ADD_HISTORY = """
    INSERT INTO readings (device_id, ts, number, fingerprint, state)
    SELECT id, %(now)s - 60 * (%(count)s - n), n, left(md5(id || n), 20),
           jsonb_build_object(
               'temperature', 20 + mod(n, 5), 'humidity', 40 + mod(n, 9), 'co2', mod(n, 600)
           )
    FROM generate_series(1, %(count)s::int) AS n, unnest(%(ids)s::text[]) AS id ORDER BY n
"""
_SET_REPORT_COUNT = "UPDATE devices SET report_count = %(count)s WHERE id = ANY(%(ids)s)"


async def run_sql(database_url: str, sql: str, **parameters: Any) -> list[tuple[Any, ...]]:
    async with await psycopg.AsyncConnection.connect(database_url, autocommit=True) as database:
        cursor = await database.execute(sql.encode(), parameters or None)
        return await cursor.fetchall() if cursor.description else []


async def add_accounts(database_url: str, count: int) -> list[str]:
    """Return a token for each. They have no password, so none is hashed."""
    tokens = [f"shu_{secrets.token_hex(20)}" for _ in range(count)]
    hashes = [hashlib.sha256(token.encode()).hexdigest() for token in tokens]
    ids = [new_id() for _ in tokens]
    await run_sql(database_url, _ADD_ACCOUNTS, ids=ids, hashes=hashes, now=time.time())
    return tokens


async def add_history(database_url: str, device_ids: Sequence[str], readings_each: int) -> None:
    """Give climate sensors that have none a reading a minute, up to now."""
    values = {"ids": list(device_ids), "count": readings_each}
    await run_sql(database_url, _ADD_HISTORY, now=time.time(), **values)
    await run_sql(database_url, _SET_REPORT_COUNT, **values)
    await run_sql(database_url, "VACUUM ANALYZE")
