"""Statements that are issued in the same turn of the event loop share a round trip."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from backend_worker.db.dialects import DUPLICATE_KEY, TryAgain
from backend_worker.db.drivers import Connection, Records, fetch
from backend_worker.db.pool import Pool
from backend_worker.db.schema import Row
from backend_worker.db.statements import Query

Rows = asyncio.Future[list[Row]]


class Closed(Exception):
    """The unit of work has ended."""


@dataclass(slots=True)
class _Step:
    sql: str
    arguments: Sequence[Sequence[Any]] = ((),)
    rows: Rows | None = None
    convert: Callable[[Records], list[Row]] = lambda _: []
    may_conflict: bool = False

    def succeed(self, records: Records) -> None:
        if self.rows and not self.rows.done():
            self.rows.set_result(self.convert(records))

    def fail(self, error: Exception) -> None:
        if self.rows and not self.rows.done():
            self.rows.set_exception(error)


class Pipeline:
    """Outside a transaction. A statement that fails harms no other."""

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self._steps: list[_Step] = []
        self._sending: asyncio.Task[None] | None = None

    def fetch(self, query: Query, arguments: Sequence[Any]) -> Rows:
        return self._wait_for(_Step(query.sql, [arguments], convert=query.rows))

    async def close(self) -> None:
        if self._sending:
            self._sending.cancel()
            await asyncio.wait([self._sending])
        for step in self._steps:
            step.fail(Closed())

    def _wait_for(self, step: _Step) -> Rows:
        rows = step.rows = asyncio.get_running_loop().create_future()
        self._steps.append(step)
        if self._sending is None:
            self._sending = asyncio.create_task(self._send_while_awaited())
        return rows

    async def _send_while_awaited(self) -> None:
        try:
            while any(step.rows for step in self._steps):
                steps, self._steps = self._steps, []
                try:
                    await self._send(steps)
                except Exception as error:
                    for step in steps:
                        step.fail(error)
                except asyncio.CancelledError:
                    self._steps += steps
                    raise
                if self._steps:
                    await asyncio.sleep(0)  # Those that were just answered may have more to ask.
        finally:
            self._sending = None

    async def _send(self, steps: list[_Step]) -> None:
        connection = await self.pool.acquire()
        try:
            while steps:
                done, error = await _run(connection, steps)
                if error:
                    steps[done].fail(error)
                steps = steps[done + 1 :]
        finally:
            self.pool.release(connection)


class Transaction(Pipeline):
    """It begins with its first statement, and the first that fails is the failure of all."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self.has_begun = False
        self._connection: Connection | None = None
        self._error: Exception | None = None
        self._committed = False

    def defer(
        self, query: Query, arguments: Sequence[Sequence[Any]], *, may_conflict: bool = False
    ) -> None:
        """Send it with the next statement that is waited for, which also raises its error."""
        self.has_begun = True
        self._steps.append(_Step(query.sql, arguments, may_conflict=may_conflict))

    async def flush(self) -> None:
        if self.has_begun:
            await self._wait_for(_Step("SELECT 1"))

    async def commit(self) -> None:
        if self.has_begun:
            await self._wait_for(_Step("COMMIT"))
            self._committed = True

    async def close(self) -> None:
        """Roll back, unless it has committed."""
        self._error = Closed()
        try:
            await super().close()
            if self._connection and not self._committed:
                # If it cannot roll back, the pool closes it. That must not hide the first error.
                with contextlib.suppress(Exception):
                    await fetch(self._connection, "ROLLBACK")
        finally:
            if self._connection:
                self.pool.release(self._connection)

    def _wait_for(self, step: _Step) -> Rows:
        self.has_begun = True
        return super()._wait_for(step)

    async def _send(self, steps: list[_Step]) -> None:
        if self._error:
            raise self._error
        try:
            if self._connection is None:
                self._connection = await self.pool.acquire()
                steps = [_Step(self._connection.begin), *steps]
            done, error = await _run(self._connection, steps)
            if isinstance(error, DUPLICATE_KEY) and steps[done].may_conflict:
                raise TryAgain from error
            if error:
                raise error
        except Exception as error:
            self._error = error
            raise


async def _run(connection: Connection, steps: list[_Step]) -> tuple[int, Exception | None]:
    """Return how many succeeded, and the error of the next."""
    results, error = await connection.run([(step.sql, step.arguments) for step in steps])
    for step, records in zip(steps, results, strict=False):
        step.succeed(records)
    return len(results), error
