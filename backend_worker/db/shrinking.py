"""Gives the space of deleted rows back to the file system."""

import contextlib
from collections.abc import AsyncIterator

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncConnection

from backend_worker.db.database import Database
from backend_worker.db.drivers import fetch

PAGES_PER_SHRINK = 500
# Writers wait while a table is rewritten, so only a small one is, and never for long.
MAX_ROWS_REWRITTEN = 100_000
REWRITE_SETTINGS = {"lock_timeout": "200ms", "statement_timeout": "1500ms"}
# Far above a row's size: autovacuum makes the space of ordinary turnover reusable.
BLOATED_ABOVE_BYTES_PER_ROW = 10_000
BLOATED_ABOVE_BYTES = 8 * 2**20

_SIZE = sa.text("SELECT pg_total_relation_size(to_regclass(:name))")


async def shrink_file(database: Database) -> bool:
    """Free some of SQLite's unused pages. Return whether more are left."""
    connection = await database.writers.acquire()
    try:
        [[free_pages]] = await fetch(connection, "PRAGMA freelist_count")
        if not free_pages:
            return False
        # Python's driver takes one step of a statement without columns, and a step frees one page.
        await fetch(connection, connection.begin)
        await fetch(connection, "PRAGMA incremental_vacuum(1)", times=PAGES_PER_SHRINK)
        await fetch(connection, "COMMIT")
        await fetch(connection, "PRAGMA wal_checkpoint(PASSIVE)")
        [[left]] = await fetch(connection, "PRAGMA freelist_count")
        return bool(0 < left < free_pages)
    finally:
        database.writers.release(connection)


async def shrink_table(database: Database, table: sa.Table) -> None:
    """Rewrite a table of PostgreSQL's if it is nearly all empty space."""
    engine = database.engine().execution_options(isolation_level="AUTOCOMMIT")
    try:
        async with engine.connect() as connection:
            if not await _is_bloated(connection, table):
                return
            await connection.exec_driver_sql(f"VACUUM (TRUNCATE off) {table.name}")
            if await _is_bloated(connection, table):  # Rows may have come meanwhile.
                async with _along_the_index(connection, **REWRITE_SETTINGS):
                    # Unlike TRUNCATE, this leaves a running backup its snapshot.
                    key = table.primary_key.name
                    await connection.exec_driver_sql(f"CLUSTER {table.name} USING {key}")
    finally:
        await engine.dispose()


async def _is_bloated(connection: AsyncConnection, table: sa.Table) -> bool:
    size = await connection.scalar(_SIZE, {"name": table.name})
    most_rows = min((size - BLOATED_ABOVE_BYTES) // BLOATED_ABOVE_BYTES_PER_ROW, MAX_ROWS_REWRITTEN)
    if most_rows < 0:
        return False
    # PostgreSQL's own count arrives late, and has rows twice if a vacuum saw them first.
    key = table.primary_key.columns
    one_more = sa.select(*key).order_by(*key).offset(most_rows).limit(1)
    async with _along_the_index(connection):
        return (await connection.execute(one_more)).first() is None


@contextlib.asynccontextmanager
async def _along_the_index(connection: AsyncConnection, **settings: str) -> AsyncIterator[None]:
    """A transaction that reads only pages with rows, and no further than it must."""
    # Behind PgBouncer, a setting that outlived its transaction would reach others.
    await connection.exec_driver_sql("BEGIN")
    for name, value in (settings | {"enable_sort": "off"}).items():
        await connection.exec_driver_sql(f"SET LOCAL {name} = '{value}'")
    yield
    await connection.exec_driver_sql("COMMIT")
