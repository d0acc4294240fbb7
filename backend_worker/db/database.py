"""A worker's connections to its database."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import asyncpg
import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from backend_worker.db.drivers import (
    CONNECT_TIMEOUT_S,
    SQLITE_BEGIN,
    SQLITE_PRAGMAS,
    PostgresConnection,
    SqliteConnection,
)
from backend_worker.db.pool import Pool
from backend_worker.db.statements import Compiler


class Database:
    """`writers` run transactions. Outside one, `lookups` run `among`, and `readers` the rest.

    Planner settings hold for a whole connection, and changing them would cost a round trip. So
    `INDEX_PLANS` goes to `lookups`, and to `writers`, whose transactions begin with such a lookup
    and then work by key. Lists, history, exports and searches leave the planner a free hand.
    """

    def __init__(self, url: str) -> None:
        self._url = sa.make_url(url)
        self.is_sqlite = self._url.get_backend_name() == "sqlite"
        dialect: Callable[..., sa.Dialect]
        if self.is_sqlite:
            connect = partial(SqliteConnection.open, self._url.database or "")
            self.readers = self.lookups = Pool(connect, 4)
            self.writers = Pool(connect, 1)
            dialect = sqlite.aiosqlite.dialect
        else:
            postgres = partial(PostgresConnection.open, url)
            self.readers = Pool(postgres, 3)
            self.lookups = Pool(partial(postgres, index_plans=True), 2)
            self.writers = Pool(partial(postgres, index_plans=True, writes=True), 6)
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
            connect = partial(asyncpg.connect, url, timeout=CONNECT_TIMEOUT_S)
            return create_async_engine("postgresql+asyncpg://", async_creator=connect)
        engine = create_async_engine(self._url.set(drivername="sqlite+aiosqlite"))
        sa.event.listen(engine.sync_engine, "connect", _set_up_sqlite)
        sa.event.listen(engine.sync_engine, "begin", lambda to: to.exec_driver_sql(SQLITE_BEGIN))
        return engine

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for pool in (self.readers, self.lookups, self.writers):
            await pool.close()


def _set_up_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # The driver's own BEGIN would leave out schema changes.
    for pragma in SQLITE_PRAGMAS:
        connection.cursor().execute(f"PRAGMA {pragma}")
