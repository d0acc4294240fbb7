"""The unit of work: one transaction, and the messages that follow its commit.

A home is the unit of locking. Whatever changes a home locks its row first, so its changes happen
one after another, get consecutive versions, and need no finer locks.
"""

import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import sqlalchemy as sa

from backend_worker.db import bulk
from backend_worker.db.database import Database
from backend_worker.db.dialects import among
from backend_worker.db.disk import Disk
from backend_worker.db.pipelines import Pipeline, Transaction
from backend_worker.db.schema import Row
from backend_worker.db.statements import Query, Statement
from backend_worker.db.tables.homes import homes
from backend_worker.runtime.events import EVENT_HANDLERS
from smarthome_core.bus import topology
from smarthome_core.bus.endpoint import Bus
from smarthome_core.clock import CLUSTER, RemoteClock
from smarthome_core.errors import PlatformError
from smarthome_core.messages.base import Event, InternalEvent, Notice
from smarthome_core.messages.live import HomeUpdate
from smarthome_core.settings import Settings

MAX_EVENT_ROUNDS = 20

Preloaded = Mapping[tuple[sa.Table, str], Sequence[Row]]
"""By table and id: the rows that a batch's calls name, once for each member of their home."""


def homes_locked(which: sa.ColumnElement[bool], *, skip_locked: bool = False) -> Statement:
    # Always in the same order, so that two batches cannot deadlock. Buildings come first, since a
    # change of staff holds its building while it waits for the homes.
    in_order = sa.select(homes).where(which).order_by(homes.c.kind != "building", homes.c.id)
    return in_order.with_for_update(key_share=True, skip_locked=skip_locked)


_LOCK_HOMES = {skip: homes_locked(among(homes.c.id), skip_locked=skip) for skip in (False, True)}
_NEXT_VERSION = sa.update(homes).where(among(homes.c.id)).values(version=homes.c.version + 1)
_SAVEPOINT, _UNDO, _RELEASE = (
    sa.text(f"{verb} attempt").columns() for verb in ("SAVEPOINT", "ROLLBACK TO", "RELEASE")
)


class NeedsOwnTransaction(Exception):
    """A handler in a shared transaction reached beyond the homes that were locked for it."""


async def _nothing() -> None:
    pass


@dataclass
class Worker:
    """What outlives a transaction."""

    database: Database
    bus: Bus
    settings: Settings
    clock: Callable[[], float] = CLUSTER.now
    database_clock: RemoteClock = field(default_factory=RemoteClock)
    disk: Disk = field(default_factory=Disk)
    is_split: bool = False
    """The front ends are on different brokers."""
    healthy_between: tuple[float, float] = field(default=(0.0, 0.0))
    lag_s: float = 0
    """How long devices' messages now take from a gateway to their commit."""
    backlog_at: float = 0
    """When one of them was last seen to be seconds late."""
    yield_to_calls: Callable[[], Awaitable[None]] = _nothing
    """Long work awaits this between its steps. It pauses while calls are late."""
    token_uses: dict[str, float] = field(default_factory=dict)
    """By token id: the last uses that are still to be stored."""
    late_events: dict[str, list[Event]] = field(default_factory=dict)
    """By home: those that `emit_when_free` has left to `late_events.py`."""

    def work(self, *, reserved: bool = False) -> "UnitOfWork":
        """Use with `async with`, which commits at the end, or rolls back if the block raises."""
        database = self.database
        writers = database.reserved_writers if reserved else database.writers
        pipelines = (Pipeline(database.readers), Pipeline(database.lookups))
        return UnitOfWork(self, Transaction(writers), pipelines)


class UnitOfWork:
    """The transaction begins at the first write, so slow things must come before that.

    `rows` and the locks queue their statement when they are called. So several that are awaited
    together take one round trip, and run in the order of the calls.
    """

    def __init__(
        self, worker: Worker, transaction: Transaction, pipelines: tuple[Pipeline, Pipeline]
    ) -> None:
        self.worker = worker
        self.settings = worker.settings
        self.now = round(worker.clock(), 6)
        self.homes: dict[str, Row] = {}
        """The locked homes, as they were when they were locked."""
        self.preloaded: Preloaded = {}
        """A unit drops it at its first write, which may outdate it."""
        self.has_written = False
        self.event_round = 0
        """For event handlers: 0 for the first events, 1 for those that handlers emitted, and on."""
        self.rule_steps: dict[str, int] = {}
        """By home: the steps that its rules have taken, and the commands that they have given."""
        self._compiler = worker.database.compiler
        self._transaction = transaction
        self._pipelines = pipelines
        self._owns_pipelines = True
        self._shares_transaction = False
        self._events: dict[str, list[Event]] = {}
        self._unseen: dict[str, list[Event]] = {}
        self._notices: list[tuple[topology.Route, Notice]] = []
        self._late: list[tuple[str, Event]] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                await self._commit()
        finally:
            await self._transaction.close()
            for pipeline in self._pipelines if self._owns_pipelines else ():
                await pipeline.close()

    def sibling(self) -> "UnitOfWork":
        """A unit with a transaction of its own, whose reads share round trips with this one's."""
        sibling = UnitOfWork(self.worker, Transaction(self._transaction.pool), self._pipelines)
        sibling.preloaded, sibling._owns_pipelines = self.preloaded, False
        return sibling

    def part(self, home_ids: Collection[str]) -> "UnitOfWork":
        """A unit inside this one's transaction, for locked homes that no other part has.

        It cannot commit: `merge` it. It may lock nothing more, since a lock does not keep out the
        other parts of the same transaction.
        """
        part = UnitOfWork(self.worker, self._transaction, self._pipelines)
        part.homes = {home_id: self.homes[home_id] for home_id in home_ids}
        part.preloaded, part._shares_transaction = self.preloaded, True
        return part

    def merge(self, part: "UnitOfWork") -> None:
        self.homes |= part.homes
        self._events |= part._events
        self._unseen |= part._unseen
        self._notices += part._notices

    @property
    def healthy(self) -> bool:
        """False in an outage of ours, and for a grace period after it.

        Silence then says nothing about a device, so nothing may be concluded from it.
        """
        return self.hears_gateways and not self.worker.disk.was_lately_full

    @property
    def hears_gateways(self) -> bool:
        """The same for connections alone. A full disk refuses reports, and still shows those."""
        start, end = self.worker.healthy_between
        return start <= self.now <= end

    def rows(self, statement: Statement, **parameters: Any) -> Awaitable[list[Row]]:
        """Read: inside the transaction if it has begun, and otherwise without beginning it."""
        query = self._compiler.query(statement, tuple(parameters))
        began = self._transaction.has_begun
        pipeline = self._transaction if began else self._pipelines[query.is_batched_lookup]
        return pipeline.fetch(query, query.arguments(parameters))

    async def row(self, query: Statement, **parameters: Any) -> Row | None:
        return next(iter(await self.rows(query, **parameters)), None)

    async def value(self, query: Statement, **parameters: Any) -> Any:
        row = await self.row(query, **parameters)
        return None if row is None else row[0]

    async def write(self, statement: Statement, **parameters: Any) -> list[Row]:
        """Run it inside the transaction, and return what it is `returning`.

        One that returns nothing is sent with the next that does, or with the commit. Its error is
        raised there.
        """
        query = self._query_to_write(statement, parameters)
        if query.returns_rows:
            return await self._transaction.fetch(query, query.arguments(parameters))
        self._transaction.defer(query, [query.arguments(parameters)])
        return []

    async def write_row(self, statement: Statement, **parameters: Any) -> Row | None:
        return next(iter(await self.write(statement, **parameters)), None)

    async def write_many(
        self, statement: Statement, rows: bulk.Rows, *, may_conflict: bool = False
    ) -> None:
        """With `may_conflict`, a duplicate key is a lost race, and raises `TryAgain`."""
        if rows:
            query = self._query_to_write(statement, rows[0])
            arguments = [query.arguments(row) for row in rows]
            self._transaction.defer(query, arguments, may_conflict=may_conflict)

    async def insert_many(
        self,
        table: sa.Table,
        rows: bulk.Rows,
        *,
        may_conflict: bool = False,
        skips_duplicates: bool = False,
    ) -> None:
        """All rows must name the same columns."""
        if rows:
            statement, runs = bulk.insert(
                table,
                rows,
                is_sqlite=self.worker.database.is_sqlite,
                skips_duplicates=skips_duplicates,
            )
            await self.write_many(statement, runs, may_conflict=may_conflict)

    async def update_many(self, table: sa.Table, rows: bulk.Rows) -> None:
        """All rows must name the same columns, and each a different `id`."""
        if rows:
            is_sqlite = self.worker.database.is_sqlite
            await self.write_many(*bulk.update(table, rows, is_sqlite=is_sqlite))

    @contextlib.asynccontextmanager
    async def attempt(self) -> AsyncIterator[None]:
        """A refusal inside the block undoes the block alone. Not for a shared transaction."""
        await self.dispatch_events()
        events = {home_id: list(each) for home_id, each in self._events.items()}
        before = dict(self.homes), events, list(self._notices)
        await self.write(_SAVEPOINT)
        try:
            yield
            await self.dispatch_events()
        except PlatformError:
            await self.write(_UNDO)
            await self.write(_RELEASE)
            self.homes, self._events, self._notices = before
            self._unseen = {}
            raise
        await self.write(_RELEASE)

    async def flush(self) -> None:
        """Send the writes that wait, so that their errors are raised here."""
        await self._transaction.flush()

    async def insert(self, table: sa.Table, **values: Any) -> Row:
        return (await self.write(_insert_into(table), **values))[0]

    async def update(self, table: sa.Table, row_id: str, **values: Any) -> Row:
        """Change a row that is known to exist, and return it."""
        return (await self.write(_update_of(table), row_id=row_id, **values or {"id": row_id}))[0]

    def lock_homes(
        self, home_ids: Collection[str], *, skip_locked: bool = False
    ) -> Awaitable[None]:
        """Add them to `homes`, unless deleted. What was read of them earlier may be out of date.

        With `skip_locked`, those that another transaction holds are left out, not waited for.
        """
        if wanted := set(home_ids) - self.homes.keys():
            return self.lock_homes_in(_LOCK_HOMES[skip_locked], ids=wanted)
        return _nothing()

    def lock_homes_in(self, locking: Statement, **parameters: Any) -> Awaitable[None]:
        """The same, for a statement made by `homes_locked`."""
        query = self._query_to_write(locking, parameters)
        return self._hold(self._transaction.fetch(query, query.arguments(parameters)))

    def emit(self, home_id: str, event: Event) -> None:
        if home_id not in self.homes:
            raise RuntimeError("Lock a home before changing it.")
        self._events.setdefault(home_id, []).append(event)
        self._unseen.setdefault(home_id, []).append(event)

    async def emit_when_free(self, home_ids: Collection[str], event: Event) -> None:
        """Without waiting for a busy home, which gets it soon after the commit.

        Only for a hint to viewers: a stop, a crash or a database fault meanwhile loses it.
        """
        await self.lock_homes(home_ids, skip_locked=True)
        for home_id in home_ids:
            if home_id in self.homes:
                self.emit(home_id, event)
            else:
                self._late.append((home_id, event))

    def emit_internal(self, home_id: str, event: InternalEvent) -> None:
        self._unseen.setdefault(home_id, []).append(event)

    def notify(self, route: topology.Route, notice: Notice) -> None:
        """Send a notice after the commit. A crash just then loses it."""
        self._notices.append((route, notice))

    async def dispatch_events(self) -> None:
        """Run the event handlers on the events that they have not seen. The commit does so too."""
        for self.event_round in range(MAX_EVENT_ROUNDS):
            events, self._unseen = self._unseen, {}
            if not events:
                return
            for handler in EVENT_HANDLERS:
                await handler.run(self, events)
        raise RuntimeError("Event handlers keep triggering one another.")

    async def _hold(self, locked: Awaitable[list[Row]]) -> None:
        for row in await locked:
            self.homes.setdefault(row.id, row)
        self.now = round(self.worker.clock(), 6)

    def _query_to_write(self, statement: Statement, names: Collection[str]) -> Query:
        if self._shares_transaction and (isinstance(statement, sa.Select) or not self.homes):
            raise NeedsOwnTransaction
        self.has_written, self.preloaded = True, {}
        return self._compiler.query(statement, tuple(names))

    async def _commit(self) -> None:
        if self._events or self._unseen:
            await self.dispatch_events()
            await self._number_updates()
        await self._transaction.commit()
        for route, notice in self._notices:
            self.worker.bus.notify(route, notice)
        for home_id, event in self._late:
            if event not in (waiting := self.worker.late_events.setdefault(home_id, [])):
                waiting.append(event)

    async def _number_updates(self) -> None:
        watched = [each for each in self._events if self.homes[each].watched_until > self.now]
        if watched:
            await self.write(_NEXT_VERSION, ids=watched)
        for home_id in watched:
            version = self.homes[home_id].version + 1
            update = HomeUpdate(home_id=home_id, version=version, events=self._events[home_id])
            for inbox, until in (self.homes[home_id].watchers or {}).items():
                if until > self.now:
                    self.notify(topology.direct(inbox), update)


@functools.cache
def _insert_into(table: sa.Table) -> Statement:
    return table.insert().returning(*table.c)


@functools.cache
def _update_of(table: sa.Table) -> Statement:
    return table.update().where(table.c.id == sa.bindparam("row_id")).returning(*table.c)
