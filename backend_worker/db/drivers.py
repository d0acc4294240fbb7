"""A connection to either database, behind the little that we ask of one."""

import asyncio
import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol, Self

import aiosqlite
import asyncpg

CONNECT_TIMEOUT_S = 2
RESPONSE_TIMEOUT_S = 5
# A frozen worker loses its locks first, so whoever waits for them still meets a call's deadline.
POSTGRES_SETTINGS = {
    "idle_in_transaction_session_timeout": "1500",
    "lock_timeout": "2000",
    "statement_timeout": "4000",
    "jit": "off",
}
# For connections that run batched lookups (`among`). Left to itself PostgreSQL plans `= ANY($1)`
# anew each time, which costs more than running it, so the plan is kept. It must then also suit a
# table that was empty when it was made and has grown since, which only index scans do.
INDEX_PLANS = {
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
}
TRANSACTION_TIMEOUT_MS = 2500
SQLITE_PRAGMAS = (
    "auto_vacuum = INCREMENTAL",
    "journal_mode = WAL",
    "synchronous = FULL",
    "foreign_keys = ON",
)
# SQLite's one writer takes its lock at once: upgrading a read lock later could fail.
SQLITE_BEGIN = "BEGIN IMMEDIATE"


class Connection(Protocol):
    begin: str

    @property
    def is_usable(self) -> bool: ...

    async def fetch(self, sql: str, arguments: Sequence[Any] = ()) -> Iterable[Iterable[Any]]: ...

    async def run_many(self, sql: str, arguments: Sequence[Sequence[Any]]) -> None: ...

    async def close(self) -> None: ...


class PostgresConnection:
    begin = "BEGIN"

    def __init__(self, driver: asyncpg.Connection) -> None:
        self._driver = driver

    @classmethod
    async def open(cls, url: str, *, writes: bool = False, index_plans: bool = False) -> Self:
        driver = await asyncpg.connect(
            url,
            timeout=CONNECT_TIMEOUT_S,
            command_timeout=RESPONSE_TIMEOUT_S,
            statement_cache_size=500,
            server_settings=POSTGRES_SETTINGS | (INDEX_PLANS if index_plans else {}),
        )
        # A worker that freezes halfway through sending a statement is not "idle in transaction".
        if writes and driver.get_server_version().major >= 17:
            await driver.execute(f"SET transaction_timeout = {TRANSACTION_TIMEOUT_MS}")
        return cls(driver)

    @property
    def is_usable(self) -> bool:
        return not (self._driver.is_closed() or self._driver.is_in_transaction())

    async def fetch(self, sql: str, arguments: Sequence[Any] = ()) -> list[asyncpg.Record]:
        with self._as_lost_connection():
            records: list[asyncpg.Record] = await self._driver.fetch(sql, *arguments)
            return records

    async def run_many(self, sql: str, arguments: Sequence[Sequence[Any]]) -> None:
        with self._as_lost_connection():
            await self._driver.executemany(sql, arguments)

    async def close(self) -> None:
        self._driver.terminate()

    @contextlib.contextmanager
    def _as_lost_connection(self) -> Iterator[None]:
        """asyncpg has several errors for it, depending on the moment."""
        try:
            yield
        except (asyncpg.InternalClientError, TimeoutError, asyncio.CancelledError) as error:
            # It is in the middle of something, and the server may never answer.
            self._driver.terminate()
            if isinstance(error, asyncpg.InternalClientError):
                raise ConnectionError(str(error)) from error
            raise
        except asyncpg.InterfaceError as error:
            if self._driver.is_closed():
                raise ConnectionError(str(error)) from error
            raise


class SqliteConnection:
    begin = SQLITE_BEGIN

    def __init__(self, driver: aiosqlite.Connection) -> None:
        self._driver = driver

    @classmethod
    async def open(cls, path: str) -> Self:
        driver = await aiosqlite.connect(path, isolation_level=None)
        await driver.executescript("".join(f"PRAGMA {each};" for each in SQLITE_PRAGMAS))
        return cls(driver)

    @property
    def is_usable(self) -> bool:
        return not self._driver.in_transaction

    async def fetch(self, sql: str, arguments: Sequence[Any] = ()) -> Iterable[Iterable[Any]]:
        return await self._driver.execute_fetchall(sql, arguments)

    async def run_many(self, sql: str, arguments: Sequence[Sequence[Any]]) -> None:
        await self._driver.executemany(sql, arguments)

    async def close(self) -> None:
        await self._driver.close()
