"""Connection pools, set up so that a frozen worker cannot hold up the other one for long."""

from typing import Any, Self

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

POOL_WAIT_S = 2
# A frozen worker loses its locks first, so whoever waits for them still meets a call's deadline.
POSTGRES_LIMITS = {
    "idle_in_transaction_session_timeout": "1500",
    "lock_timeout": "2000",
    "statement_timeout": "4000",
}
TRANSACTION_TIMEOUT_MS = 2500


class Database:
    """`readers` run single statements; `writers` run transactions."""

    def __init__(self, url: str) -> None:
        parsed = sa.make_url(url)
        self.is_sqlite = parsed.get_backend_name() == "sqlite"
        self._url = parsed.set(
            drivername="sqlite+aiosqlite" if self.is_sqlite else "postgresql+asyncpg"
        )
        if "sslmode" in parsed.query:  # libpq's spelling, which hosted databases hand out.
            ssl = {"ssl": parsed.query["sslmode"]}
            self._url = self._url.difference_update_query(["sslmode"]).update_query_dict(ssl)
        self.readers = self._pool(4, isolation_level="AUTOCOMMIT")
        self.writers = self._pool(1 if self.is_sqlite else 6, writes=True)

    def upsert(self, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def unhurried(self) -> AsyncEngine:
        """An engine without time limits, for migrations and backups. Dispose of it afterwards."""
        return self._engine(writes=True, poolclass=sa.NullPool)

    def _pool(self, size: int, *, writes: bool = False, **options: Any) -> AsyncEngine:
        if not self.is_sqlite:
            options["connect_args"] = {
                "timeout": POOL_WAIT_S,
                "command_timeout": 5,
                "server_settings": {**POSTGRES_LIMITS, "jit": "off"},
            }
        engine = self._engine(
            writes=writes,
            pool_size=size,
            max_overflow=0,
            pool_timeout=POOL_WAIT_S,
            pool_reset_on_return=None,
            **options,
        )
        if writes and not self.is_sqlite:
            sa.event.listen(engine.sync_engine, "connect", _limit_transactions)
        return engine

    def _engine(self, *, writes: bool, **options: Any) -> AsyncEngine:
        engine = create_async_engine(
            self._url,
            hide_parameters=True,
            json_serializer=lambda document: orjson.dumps(document).decode(),
            json_deserializer=orjson.loads,
            **({"paramstyle": "named"} if self.is_sqlite else {}),
            **options,
        )
        if self.is_sqlite:
            sa.event.listen(engine.sync_engine, "connect", _set_up_sqlite)
            if writes:
                sa.event.listen(engine.sync_engine, "begin", _begin_as_only_writer)
        return engine

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.readers.dispose()
        await self.writers.dispose()


def _limit_transactions(connection: Any, _record: object) -> None:
    # A worker that freezes halfway through sending a statement is not "idle in transaction".
    if connection.driver_connection.get_server_version().major >= 17:
        limit = f"SET transaction_timeout = {TRANSACTION_TIMEOUT_MS}"
        connection.run_async(lambda driver: driver.execute(limit))


def _set_up_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # The driver's own BEGIN comes too late to lock anything.
    cursor = connection.cursor()
    for pragma in (
        "auto_vacuum = INCREMENTAL",
        "journal_mode = WAL",
        "synchronous = FULL",
        "foreign_keys = ON",
    ):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()


def _begin_as_only_writer(connection: sa.Connection) -> None:
    connection.exec_driver_sql("BEGIN IMMEDIATE")
