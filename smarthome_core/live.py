"""Live views of homes, for whichever front end serves them.

A worker can die between its commit and its publish, and two workers publish in any order. So each
view puts updates back in version order, and starts again from a snapshot when one stays missing.
"""

import asyncio
import contextlib
import random
import time
from collections.abc import AsyncIterator, Awaitable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import orjson

from smarthome_core.bus.caller import Caller
from smarthome_core.bus.endpoint import Bus
from smarthome_core.bus.wire import Context, result_of
from smarthome_core.errors import PlatformError, Unavailable
from smarthome_core.messages.base import Call, Result
from smarthome_core.messages.homes import FULL_VIEW, Role, View
from smarthome_core.messages.live import (
    AccessChanged,
    HomeUpdate,
    RenewLease,
    StopWatching,
    TakeSnapshot,
)
from smarthome_core.snapshots import SharedSnapshots
from smarthome_core.visibility import EventFilter

RENEW_EVERY_S = 5.0
LEASE_S = 60.0
"""How long a view outlives its last access check, when no worker can be reached.

It spans an outage of 30 s and the restart that ends it.
"""
GAP_TIMEOUT_S = 1.0
MAX_WAITING_EVENTS = 10_000
MAX_CALLS_OF_A_KIND = 64
RENEWALS_PER_S_AFTER_RECONNECT = 500


class _ViewCaller:
    """Views wait their turn apart from the API's calls, so that neither crowds out the other."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller
        self._slots = {slow: asyncio.Semaphore(MAX_CALLS_OF_A_KIND) for slow in (False, True)}

    async def call(self, call: Call[Result], context: Context) -> Result:
        return result_of(call, await self.call_for_json(call, context))

    async def call_for_json(self, call: Call[Any], context: Context) -> bytes:
        async with self._slots[call.is_slow]:
            self._caller.refuse_in_outage()
            return await self._caller.attempt_for_json(call, context)


class LiveView:
    def __init__(
        self, caller: _ViewCaller, snapshots: SharedSnapshots, context: Context, home_id: str
    ) -> None:
        self.home_id = home_id
        self.user_id: str | None = None
        self._role: Role | None = None
        self._view = FULL_VIEW
        self._filter: EventFilter | None = None
        self._checked = 0
        self._let_since: datetime | None = None
        self._shown_as: tuple[View, datetime | None] = (FULL_VIEW, None)
        self._caller = caller
        self._snapshots = snapshots
        self._context = context
        self._unsent_snapshot: str | None = None
        self._waiting: dict[int, list[Any]] = {}
        self._waiting_events = 0
        self._shown = self._newest = self._leased_version = 0
        self._behind_since: float | None = None
        self._renew_at = self._lease_ends_at = self._send_snapshot_at = 0.0
        self._wake = asyncio.Event()

    async def start(self, *, with_snapshot: bool = True) -> None:
        """Check access, and fix the moment from which `changes` go on. Raises `PlatformError`."""
        await self._renew()
        await self._take_snapshot(to_send=with_snapshot)

    async def changes(self) -> AsyncIterator[str | list[Any]]:
        """Yield a `Snapshot` as JSON, then each commit's events, or a snapshot for any missed.

        Ends with a `PlatformError` when access does, or when the lease runs out.
        """
        while True:
            self._wake.clear()
            now = time.monotonic()
            try:
                if now >= self._renew_at:
                    await self._renew()
                elif (self._view, self._let_since) != self._shown_as:
                    await self._take_snapshot(to_send=True)
                elif self._unsent_snapshot and now < self._send_snapshot_at:
                    await self._sleep(min(self._send_snapshot_at, self._renew_at) - now)
                elif self._unsent_snapshot:
                    yield self._unsent_snapshot
                    self._unsent_snapshot = None
                elif self._next_may_change_access():
                    await self._renew()
                elif (events := self._waiting.pop(self._shown + 1, None)) is not None:
                    self._shown += 1
                    self._waiting_events -= len(events)
                    self._behind_since = None
                    if shown := self._filter.events(events) if self._filter else events:
                        yield shown
                elif self._newest <= self._shown:
                    await self._sleep(self._renew_at - now)
                elif now < (self._behind_since or now) + GAP_TIMEOUT_S:
                    self._behind_since = self._behind_since or now
                    await self._sleep(GAP_TIMEOUT_S / 4)
                else:
                    await self._renew()  # A shared snapshot was not checked against our token.
                    await self._take_snapshot(to_send=True)
            except Unavailable:
                if time.monotonic() > self._lease_ends_at:
                    raise
                await asyncio.sleep(GAP_TIMEOUT_S * random.uniform(0.5, 1.5))

    def offer(self, update: HomeUpdate) -> None:
        self._newest = max(self._newest, update.version)
        # Past the bound an update is dropped, and the gap brings a snapshot.
        if update.version > self._shown and self._waiting_events < MAX_WAITING_EVENTS:
            self._waiting[update.version] = update.events
            self._waiting_events += len(update.events)
        self._wake.set()

    def check_access(self, within_s: float = 0) -> None:
        self._renew_at = min(self._renew_at, time.monotonic() + within_s * random.random())
        self._wake.set()

    def close(self) -> None:
        """A viewer who gives up waiting comes back, and must not queue behind their own booking."""
        if self._unsent_snapshot and time.monotonic() < self._send_snapshot_at:
            self._snapshots.cancel_booking(len(self._unsent_snapshot))

    def _next_may_change_access(self) -> bool:
        """`AccessChanged` may be lost, and what follows a move-in must not pass unfiltered."""
        version = self._shown + 1
        return version > self._checked and any(
            event["type"] == "home" or event.get("user_id") == self.user_id
            for event in self._waiting.get(version, ())
        )

    async def _renew(self) -> None:
        # Set first: a revocation that arrives during the call must bring another check.
        asked_at, newest = time.monotonic(), self._newest
        self._renew_at = asked_at + RENEW_EVERY_S * random.uniform(0.8, 1.0)
        try:
            lease = await self._caller.call(RenewLease(home_id=self.home_id), self._context)
        except Unavailable:
            self._renew_at = 0.0
            raise
        self.user_id, self._role, self._view = lease.user_id, lease.role, lease.view
        self._let_since = lease.let_since
        self._checked = newest
        self._lease_ends_at = asked_at + LEASE_S
        if lease.valid_for_s is not None:
            expires_at = time.monotonic() + lease.valid_for_s
            self._renew_at = min(self._renew_at, expires_at)
            self._lease_ends_at = min(self._lease_ends_at, expires_at)
        self._newest = max(self._newest, lease.version)
        self._leased_version = lease.version

    async def _take_snapshot(self, *, to_send: bool) -> None:
        def take() -> Awaitable[bytes]:
            return self._caller.call_for_json(TakeSnapshot(home_id=self.home_id), self._context)

        shared = self._snapshots if self._role else SharedSnapshots()
        snapshot = await shared.get(self._leased_version, take)
        if snapshot.let_since != self._let_since:
            await self._renew()  # Someone has moved in since the access check.
        view, text = self._view, None
        self._shown_as, self._filter = (view, self._let_since), None
        if view.is_partial or self._let_since:
            whole = snapshot.document_for(self._role, view) if view.is_partial else {}
            rooms, devices = whole.get("rooms", ()), whole.get("devices", ())
            self._filter = EventFilter(view, self.user_id or "", rooms, devices)
            text = orjson.dumps(self._filter.snapshot(whole)).decode() if whole else None
        if to_send:
            self._unsent_snapshot = text or snapshot.text_for(self._role, view)
            self._send_snapshot_at = self._snapshots.book(len(self._unsent_snapshot))
        self._shown = snapshot.version
        self._behind_since = None
        self._waiting = {
            version: events for version, events in self._waiting.items() if version > self._shown
        }
        self._waiting_events = sum(map(len, self._waiting.values()))

    async def _sleep(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._wake.wait()


@dataclass
class _WatchedHome:
    views: set[LiveView] = field(default_factory=set)
    snapshots: SharedSnapshots = field(default_factory=SharedSnapshots)


class LiveViews:
    def __init__(self, bus: Bus) -> None:
        self._caller = _ViewCaller(bus.caller)
        self._homes: dict[str, _WatchedHome] = {}
        self._stopping: dict[str, asyncio.Task[None]] = {}
        bus.on(HomeUpdate, self._on_update)
        bus.on(AccessChanged, self._on_access_changed)
        bus.on_connect.append(self._check_all)

    @contextlib.contextmanager
    def open(self, context: Context, home_id: str) -> Iterator[LiveView]:
        home = self._homes.setdefault(home_id, _WatchedHome())
        view = LiveView(self._caller, home.snapshots, context, home_id)
        home.views.add(view)
        try:
            yield view
        finally:
            view.close()
            home.views.remove(view)
            if not home.views:
                del self._homes[home_id]

    def _views(self) -> list[LiveView]:
        return [view for home in self._homes.values() for view in home.views]

    def _on_update(self, update: HomeUpdate) -> None:
        if home := self._homes.get(update.home_id):
            for view in home.views:
                view.offer(update)
        elif update.home_id not in self._stopping:
            self._stopping[update.home_id] = asyncio.create_task(self._stop(update.home_id))

    async def _stop(self, home_id: str) -> None:
        """Not as soon as its last viewer leaves, who may only be reloading the page."""
        with contextlib.suppress(PlatformError):
            await self._caller.call(StopWatching(home_id=home_id), Context())
        del self._stopping[home_id]
        # One that has opened meanwhile must ask for its events again.
        for view in self._homes[home_id].views if home_id in self._homes else ():
            view.check_access()

    def _on_access_changed(self, change: AccessChanged) -> None:
        for view in self._views():
            if view.user_id is None or view.user_id in change.user_ids:
                view.check_access()

    def _check_all(self) -> None:
        views = self._views()
        for view in views:
            view.check_access(within_s=len(views) / RENEWALS_PER_S_AFTER_RECONNECT)
