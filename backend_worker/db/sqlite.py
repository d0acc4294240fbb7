"""A connection to SQLite."""

import sqlite3
from collections.abc import Sequence
from typing import Self

import aiosqlite

from backend_worker.db.drivers import Execution, Records

PRAGMAS = (
    "auto_vacuum = INCREMENTAL",
    "journal_mode = WAL",
    "synchronous = FULL",
    "foreign_keys = ON",
)
# SQLite's one writer takes its lock at once: upgrading a read lock later could fail.
BEGIN = "BEGIN IMMEDIATE"


class SqliteConnection:
    begin = BEGIN

    def __init__(self, driver: aiosqlite.Connection) -> None:
        self._driver = driver

    @classmethod
    async def open(cls, path: str) -> Self:
        driver = await aiosqlite.connect(path, isolation_level=None)
        await driver.executescript("".join(f"PRAGMA {each};" for each in PRAGMAS))
        return cls(driver)

    @property
    def is_usable(self) -> bool:
        return not self._driver.in_transaction

    async def run(self, executions: Sequence[Execution]) -> tuple[list[Records], Exception | None]:
        results: list[Records] = []
        try:
            for sql, arguments in executions:
                if len(arguments) == 1:
                    results.append(list(await self._driver.execute_fetchall(sql, arguments[0])))
                else:
                    await self._driver.executemany(sql, arguments)
                    results.append(())
        except (sqlite3.Error, OverflowError, UnicodeError) as error:
            return results, error
        return results, None

    async def close(self) -> None:
        await self._driver.close()
