"""Live views of homes, for whichever front end serves them.

A worker can die between its commit and its publish, and two workers publish in any order. So each
view puts updates back in version order, and starts again from a snapshot when one stays missing.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterator
from typing import Any

from smarthome_core.bus.endpoint import Bus
from smarthome_core.bus.wire import Context
from smarthome_core.errors import Unavailable
from smarthome_core.messages.live import (
    AccessChanged,
    HomeUpdate,
    RenewLease,
    Snapshot,
    TakeSnapshot,
)

RENEW_EVERY_S = 5.0
LEASE_S = 60.0
"""How long a view outlives its last access check, when no worker can be reached.

It spans an outage of 30 s and the restart that ends it.
"""
GAP_TIMEOUT_S = 1.0
MAX_WAITING_EVENTS = 10_000


class LiveView:
    def __init__(self, bus: Bus, context: Context, home_id: str) -> None:
        self.home_id = home_id
        self.user_id: str | None = None
        self._caller = bus.caller
        self._context = context
        self._waiting: dict[int, list[Any]] = {}
        self._waiting_events = 0
        self._shown = self._newest = 0
        self._behind_since: float | None = None
        self._renew_at = self._lease_ends_at = 0.0
        self._wake = asyncio.Event()

    async def start(self) -> Snapshot:
        """Check access and return the first snapshot. Raises `PlatformError`."""
        await self._renew()
        return await self._snapshot()

    async def changes(self) -> AsyncIterator[Snapshot | list[Any]]:
        """Yield each commit's events, or a new snapshot in place of some that were missed.

        Ends with a `PlatformError` when access does, or when the lease runs out.
        """
        while True:
            self._wake.clear()
            now = time.monotonic()
            try:
                if now >= self._renew_at:
                    await self._renew()
                elif (events := self._waiting.pop(self._shown + 1, None)) is not None:
                    self._shown += 1
                    self._waiting_events -= len(events)
                    self._behind_since = None
                    yield events
                elif self._newest <= self._shown:
                    await self._sleep(self._renew_at - now)
                elif now < (self._behind_since or now) + GAP_TIMEOUT_S:
                    self._behind_since = self._behind_since or now
                    await self._sleep(GAP_TIMEOUT_S / 4)
                else:
                    yield await self._snapshot()
            except Unavailable:
                if time.monotonic() > self._lease_ends_at:
                    raise
                await asyncio.sleep(GAP_TIMEOUT_S)

    def offer(self, update: HomeUpdate) -> None:
        self._newest = max(self._newest, update.version)
        # Past the bound an update is dropped, and the gap brings a snapshot.
        if update.version > self._shown and self._waiting_events < MAX_WAITING_EVENTS:
            self._waiting[update.version] = update.events
            self._waiting_events += len(update.events)
        self._wake.set()

    def check_access_now(self) -> None:
        self._renew_at = 0.0
        self._wake.set()

    async def _renew(self) -> None:
        # Set first: a revocation that arrives during the call must bring another check.
        asked_at = time.monotonic()
        self._renew_at = asked_at + RENEW_EVERY_S
        try:
            lease = await self._caller.call(RenewLease(home_id=self.home_id), self._context)
        except Unavailable:
            self._renew_at = 0.0
            raise
        self.user_id = lease.user_id
        self._lease_ends_at = asked_at + LEASE_S
        self._newest = max(self._newest, lease.version)

    async def _snapshot(self) -> Snapshot:
        snapshot = await self._caller.call(TakeSnapshot(home_id=self.home_id), self._context)
        self._shown = snapshot.version
        self._behind_since = None
        self._waiting = {
            version: events for version, events in self._waiting.items() if version > self._shown
        }
        self._waiting_events = sum(map(len, self._waiting.values()))
        return snapshot

    async def _sleep(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._wake.wait()


class LiveViews:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._by_home: dict[str, set[LiveView]] = {}
        bus.on(HomeUpdate, self._on_update)
        bus.on(AccessChanged, self._on_access_changed)
        bus.on_connect.append(self._check_all)

    @contextlib.contextmanager
    def open(self, context: Context, home_id: str) -> Iterator[LiveView]:
        view = LiveView(self._bus, context, home_id)
        views = self._by_home.setdefault(home_id, set())
        views.add(view)
        try:
            yield view
        finally:
            views.remove(view)
            if not views:
                del self._by_home[home_id]

    def _views(self) -> Iterator[LiveView]:
        return (view for views in self._by_home.values() for view in views)

    def _on_update(self, update: HomeUpdate) -> None:
        for view in self._by_home.get(update.home_id, ()):
            view.offer(update)

    def _on_access_changed(self, change: AccessChanged) -> None:
        for view in self._views():
            if view.user_id is None or view.user_id in change.user_ids:
                view.check_access_now()

    def _check_all(self) -> None:
        for view in self._views():
            view.check_access_now()
