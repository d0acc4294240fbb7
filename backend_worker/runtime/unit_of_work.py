"""The unit of work: one transaction, and the messages that follow its commit.

A home is the unit of locking. Whatever changes a home locks its row first, so its changes happen
one after another, get consecutive versions, and need no finer locks.
"""

import contextlib
import functools
import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from backend_worker.db.database import Database
from backend_worker.db.dialects import among
from backend_worker.db.drivers import Connection
from backend_worker.db.schema import Row
from backend_worker.db.statements import Query, Statement
from backend_worker.db.tables.homes import homes
from backend_worker.runtime.events import EVENT_HANDLERS
from smarthome_core.bus import topology
from smarthome_core.bus.endpoint import Bus
from smarthome_core.messages.base import Event, Notice
from smarthome_core.messages.live import HomeUpdate
from smarthome_core.settings import Settings

MAX_EVENT_ROUNDS = 20


def homes_locked(which: sa.ColumnElement[bool]) -> Statement:
    # Always in the same order, so that two batches cannot deadlock.
    return sa.select(homes).where(which).order_by(homes.c.id).with_for_update(key_share=True)


_LOCK_HOMES = homes_locked(among(homes.c.id))
_NEXT_VERSION = sa.update(homes).where(among(homes.c.id)).values(version=homes.c.version + 1)


@dataclass
class Worker:
    """What outlives a transaction."""

    database: Database
    bus: Bus
    settings: Settings
    clock: Callable[[], float] = time.time
    healthy_between: tuple[float, float] = field(default=(0.0, 0.0))

    @contextlib.asynccontextmanager
    async def work(self) -> AsyncIterator["UnitOfWork"]:
        """Commit at the end of the block, or roll back if it raises."""
        work = UnitOfWork(self)
        try:
            yield work
            await work.commit()
        finally:
            await work.close()


class UnitOfWork:
    """The transaction begins at the first write, so slow things must come before that."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.settings = worker.settings
        self.now = round(worker.clock(), 6)
        self.homes: dict[str, Row] = {}
        """The locked homes, as they were when they were locked."""
        self._database = worker.database
        self._connection: Connection | None = None
        self._committed = False
        self._events: dict[str, list[Event]] = {}
        self._unseen: dict[str, list[Event]] = {}
        self._notices: list[tuple[topology.Route, Notice]] = []

    @property
    def healthy(self) -> bool:
        """False in an outage of ours, and for a grace period after it.

        Silence then says nothing about a device, so nothing may be concluded from it.
        """
        start, end = self.worker.healthy_between
        return start <= self.now <= end

    async def rows(self, statement: Statement, **parameters: Any) -> list[Row]:
        """Read: inside the transaction if it has begun, and otherwise without beginning it."""
        query = self._database.compiler.query(statement, tuple(parameters))
        if self._connection is not None:
            return await _fetch(self._connection, query, parameters)
        pool = self._database.lookups if query.is_batched_lookup else self._database.readers
        connection = await pool.acquire()
        try:
            return await _fetch(connection, query, parameters)
        finally:
            pool.release(connection)

    async def row(self, query: Statement, **parameters: Any) -> Row | None:
        return next(iter(await self.rows(query, **parameters)), None)

    async def value(self, query: Statement, **parameters: Any) -> Any:
        row = await self.row(query, **parameters)
        return None if row is None else row[0]

    async def write(self, statement: Statement, **parameters: Any) -> list[Row]:
        """Run it inside the transaction, and return what it is `returning`."""
        query = self._database.compiler.query(statement, tuple(parameters))
        return await _fetch(await self._begin(), query, parameters)

    async def write_row(self, statement: Statement, **parameters: Any) -> Row | None:
        return next(iter(await self.write(statement, **parameters)), None)

    async def write_many(self, statement: Statement, rows: Sequence[Mapping[str, Any]]) -> None:
        if rows:
            query = self._database.compiler.query(statement, tuple(rows[0]))
            arguments = [query.arguments(row) for row in rows]
            await (await self._begin()).run_many(query.sql, arguments)

    async def insert(self, table: sa.Table, **values: Any) -> Row:
        return (await self.write(_insert_into(table), **values))[0]

    async def update(self, table: sa.Table, row_id: str, **values: Any) -> Row:
        """Change a row that is known to exist, and return it."""
        return (await self.write(_update_of(table), row_id=row_id, **values or {"id": row_id}))[0]

    async def lock_homes(self, home_ids: Collection[str]) -> None:
        """Add them to `homes`, unless deleted. What was read of them earlier may be out of date."""
        if wanted := set(home_ids) - self.homes.keys():
            await self.lock_homes_in(_LOCK_HOMES, ids=wanted)

    async def lock_homes_in(self, locking: Statement, **parameters: Any) -> None:
        """The same, for a statement made by `homes_locked`."""
        self.homes = {row.id: row for row in await self.write(locking, **parameters)} | self.homes
        self.now = round(self.worker.clock(), 6)

    def emit(self, home_id: str, event: Event) -> None:
        if home_id not in self.homes:
            raise RuntimeError("Lock a home before changing it.")
        self._events.setdefault(home_id, []).append(event)
        self._unseen.setdefault(home_id, []).append(event)

    def notify(self, route: topology.Route, notice: Notice) -> None:
        """Send a notice after the commit. A crash just then loses it."""
        self._notices.append((route, notice))

    async def commit(self) -> None:
        await self.dispatch_events()
        await self._number_updates()
        if self._connection is not None:
            await self._connection.fetch("COMMIT")
            self._committed = True
        for route, notice in self._notices:
            self.worker.bus.notify(route, notice)

    async def close(self) -> None:
        if (connection := self._connection) is None:
            return
        try:
            if not self._committed:
                # If it cannot roll back, the pool closes it. That must not hide the first error.
                with contextlib.suppress(Exception):
                    await connection.fetch("ROLLBACK")
        finally:
            self._database.writers.release(connection)

    async def _begin(self) -> Connection:
        if self._connection is None:
            self._connection = await self._database.writers.acquire()
            await self._connection.fetch(self._connection.begin)
        return self._connection

    async def dispatch_events(self) -> None:
        """Run the event handlers on the events that they have not seen. `commit` does so too."""
        for _ in range(MAX_EVENT_ROUNDS):
            events, self._unseen = self._unseen, {}
            if not events:
                return
            for handler in EVENT_HANDLERS:
                await handler.run(self, events)
        raise RuntimeError("Event handlers keep triggering one another.")

    async def _number_updates(self) -> None:
        watched = [each for each in self._events if self.homes[each].watched_until > self.now]
        if watched:
            await self.write(_NEXT_VERSION, ids=watched)
        for home_id in watched:
            version = self.homes[home_id].version + 1
            update = HomeUpdate(home_id=home_id, version=version, events=self._events[home_id])
            self.notify(topology.EVENTS, update)


async def _fetch(connection: Connection, query: Query, parameters: Mapping[str, Any]) -> list[Row]:
    return query.rows(await connection.fetch(query.sql, query.arguments(parameters)))


@functools.cache
def _insert_into(table: sa.Table) -> Statement:
    return table.insert().returning(*table.c)


@functools.cache
def _update_of(table: sa.Table) -> Statement:
    return table.update().where(table.c.id == sa.bindparam("row_id")).returning(*table.c)
