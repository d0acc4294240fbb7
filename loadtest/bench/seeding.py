"""Writes bulk history straight into the database: through the gateways it would take hours."""

import time
from collections.abc import Sequence

import asyncpg

from loadtest.bench.testbed import Testbed

# Minute by minute across all the devices, as real reports arrive.
_ADD_HISTORY = """
    INSERT INTO readings (device_id, ts, number, fingerprint, state)
    SELECT id, $2::float8 - 60 * ($3::int - n), n, left(md5(id || n), 20),
           jsonb_build_object('temperature', 20 + n % 5, 'humidity', 40 + n % 9, 'co2', n % 600)
    FROM generate_series(1, $3::int) AS n, unnest($1::text[]) AS id ORDER BY n
"""
_SET_REPORT_COUNT = "UPDATE devices SET report_count = $2 WHERE id = ANY($1)"


async def add_history(testbed: Testbed, device_ids: Sequence[str], readings_each: int) -> None:
    """Give climate sensors that have none a reading a minute, up to now."""
    database = await asyncpg.connect(testbed.cluster.plan.database_url)
    try:
        await database.execute(_ADD_HISTORY, device_ids, time.time(), readings_each)
        await database.execute(_SET_REPORT_COUNT, device_ids, readings_each)
        await database.execute("VACUUM ANALYZE")
    finally:
        await database.close()
