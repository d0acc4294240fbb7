"""A worker's connections to its database."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Self

import asyncpg
import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from backend_worker.db.drivers import (
    SQLITE_BEGIN,
    SQLITE_PRAGMAS,
    Connection,
    PostgresConnection,
    SqliteConnection,
)
from backend_worker.db.statements import Compiler

POOL_WAIT_S = 2


class Pool:
    """Opens connections as they are needed. Waiting too long for one raises `TimeoutError`."""

    def __init__(self, connect: Callable[[], Awaitable[Connection]], size: int) -> None:
        self._connect = connect
        self._slots = asyncio.Semaphore(size)
        self._idle: list[Connection] = []

    async def take(self) -> Connection:
        async with asyncio.timeout(POOL_WAIT_S if self._slots.locked() else None):
            await self._slots.acquire()
        try:
            while self._idle:
                if (connection := self._idle.pop()).is_usable:
                    return connection
                await connection.close()
            return await self._connect()
        except BaseException:
            self._slots.release()
            raise

    def release(self, connection: Connection) -> None:
        self._idle.append(connection)
        self._slots.release()

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop().close()


class Database:
    """`readers` run single statements; `writers` run transactions."""

    def __init__(self, url: str) -> None:
        self._url = sa.make_url(url)
        self.is_sqlite = self._url.get_backend_name() == "sqlite"
        dialect: Callable[..., sa.Dialect]
        if self.is_sqlite:
            connect = partial(SqliteConnection.open, self._url.database or "")
            self.readers, self.writers = Pool(connect, 4), Pool(connect, 1)
            dialect = sqlite.aiosqlite.dialect
        else:
            self.readers = Pool(partial(PostgresConnection.open, url, writes=False), 4)
            self.writers = Pool(partial(PostgresConnection.open, url, writes=True), 6)
            dialect = postgresql.asyncpg.dialect
        self.compiler = Compiler(
            dialect(
                paramstyle="qmark" if self.is_sqlite else "numeric_dollar",
                json_serializer=lambda document: orjson.dumps(document).decode(),
            )
        )

    def upsert(self, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def engine(self) -> AsyncEngine:
        """SQLAlchemy's own engine, without time limits, for migrations. Dispose of it after."""
        if not self.is_sqlite:
            url = self._url.render_as_string(hide_password=False)
            connect = partial(asyncpg.connect, url, timeout=POOL_WAIT_S)
            return create_async_engine("postgresql+asyncpg://", async_creator=connect)
        engine = create_async_engine(self._url.set(drivername="sqlite+aiosqlite"))
        sa.event.listen(engine.sync_engine, "connect", _set_up_sqlite)
        sa.event.listen(engine.sync_engine, "begin", lambda to: to.exec_driver_sql(SQLITE_BEGIN))
        return engine

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.readers.close()
        await self.writers.close()


def _set_up_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # The driver's own BEGIN would leave out schema changes.
    for pragma in SQLITE_PRAGMAS:
        connection.cursor().execute(f"PRAGMA {pragma}")
