"""Carries devices' messages to the workers, in order, until each is committed.

Two workers share the queue, so a connection has at most one batch in flight. Otherwise a door that
opens and shuts quickly could be stored as shut and then open.

Accounts take turns, and each has a share of what may be in flight. However many connections one of
them floods, another's report waits behind that share and no more.
"""

import asyncio
import itertools
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from netty_gateway.devices.firmware import FirmwareRelay, Reporter
from netty_gateway.devices.rate_limit import MESSAGES_PER_DECLARATION, account_bucket
from smarthome_core.errors import SEND_IN_PARTS, Failure, PlatformError
from smarthome_core.messages.base import Call
from smarthome_core.messages.firmware_reports import FirmwareReport, Offer
from smarthome_core.messages.sessions import (
    Answer,
    Description,
    DeviceIdentity,
    DeviceLogin,
    Presence,
    Report,
    StoreDeclarations,
    StoreReports,
)
from smarthome_core.node import Node
from smarthome_core.tasks import Tasks
from smarthome_core.token_bucket import TokenBucket

# At either bound the gateway stops reading that socket: a device is slowed, not refused.
MAX_WAITING_PER_CONNECTION = 200
MAX_WAITING_BYTES_PER_CONNECTION = 2**20
# Keeps the telemetry queue short, so that no batch waits out its deadline there.
MAX_IN_FLIGHT = 1000
MAX_IN_FLIGHT_PER_ACCOUNT = 200
MESSAGES_PER_FIRMWARE_REPORT = 4  # Each is a call of its own.
MAX_DECLARATIONS_PER_CALL = 50  # Each may add a device, while the home is locked.

Entry = Report | Answer | Description | Presence | FirmwareReport
DoneCallback = Callable[[Failure | None], None]


@dataclass(slots=True)
class Account:
    """What one owner's connections share."""

    bucket: TokenBucket
    connections: int = 0
    ready: deque["Stream"] = field(default_factory=deque)
    in_flight: int = 0
    is_queued: bool = False
    firmware_share: asyncio.Semaphore = field(
        default_factory=lambda: asyncio.Semaphore(MAX_IN_FLIGHT_PER_ACCOUNT)
    )


@dataclass(slots=True)
class Stream:
    """One connection's messages."""

    device: DeviceIdentity
    session_id: str
    account: Account
    waiting: list[tuple[Entry, DoneCallback]] = field(default_factory=list)
    waiting_bytes: int = 0
    scheduled: bool = False
    declaration_number: int = 0
    send_offer: Callable[[Offer], None] | None = None
    progress: asyncio.Future[None] | None = None

    def is_full(self) -> bool:
        return (
            len(self.waiting) >= MAX_WAITING_PER_CONNECTION
            or self.waiting_bytes >= MAX_WAITING_BYTES_PER_CONNECTION
        )

    async def wait_for_progress(self) -> None:
        self.progress = self.progress or asyncio.get_running_loop().create_future()
        await asyncio.shield(self.progress)

    def mark_progress(self) -> None:
        if self.progress:
            self.progress.set_result(None)
            self.progress = None


class Uplink:
    def __init__(self, node: Node, tasks: Tasks) -> None:
        self._node = node
        self._tasks = tasks
        self._accounts: dict[str, Account] = {}
        self._ready_accounts: deque[Account] = deque()
        self._in_flight = 0
        self._firmware = FirmwareRelay(node, tasks)

    def open(self, login: DeviceLogin, session_id: str) -> Stream:
        if (account := self._accounts.get(login.account_id)) is None:
            bucket = account_bucket(self._node.settings.device_messages_per_s)
            account = self._accounts[login.account_id] = Account(bucket)
        account.connections += 1
        return Stream(login.device, session_id, account)

    def put(self, stream: Stream, entry: Entry, done: DoneCallback, size: int) -> None:
        """`done` is called after the commit, or with the reason why there will be none."""
        stream.waiting.append((entry, done))
        stream.waiting_bytes += size
        if not stream.scheduled:
            stream.scheduled = True
            stream.account.ready.append(stream)
            self._enqueue(stream.account)
            self._dispatch()

    async def close(self, stream: Stream) -> None:
        """Return once all that it holds is handed over."""
        try:
            while stream.scheduled:
                await stream.wait_for_progress()
            await self._firmware.drain(stream.session_id)
        finally:
            stream.account.connections -= 1
            self._firmware.close(stream.session_id)

    def evict_idle_accounts(self) -> None:
        """Not as soon as their last connection closes: reconnecting must not refill the bucket."""
        now = time.monotonic()
        self._accounts = {
            key: account
            for key, account in self._accounts.items()
            if account.connections or not account.bucket.is_full(now)
        }

    def _enqueue(self, account: Account) -> None:
        if (
            account.ready
            and not account.is_queued
            and account.in_flight < MAX_IN_FLIGHT_PER_ACCOUNT
        ):
            account.is_queued = True
            self._ready_accounts.append(account)

    def _dispatch(self) -> None:
        while self._ready_accounts and self._in_flight < MAX_IN_FLIGHT:
            account = self._ready_accounts.popleft()
            stream = account.ready.popleft()
            batch, stream.waiting, stream.waiting_bytes = stream.waiting, [], 0
            self._in_flight += len(batch)
            account.in_flight += len(batch)
            account.is_queued = False
            self._enqueue(account)
            stream.mark_progress()
            self._tasks.spawn(self._send_batch(stream, batch))

    async def _send_batch(self, stream: Stream, batch: list[tuple[Entry, DoneCallback]]) -> None:
        started_at = time.monotonic()
        try:
            others = [each for each in batch if each[0].kind != "firmware"]
            outcomes: list[Failure | None] = []
            for _, run in itertools.groupby((entry for entry, _ in others), _is_declaration):
                outcomes += await self._store(stream, list(run))
            for (_, done), outcome in zip(others, outcomes, strict=True):
                done(outcome)
            for entry, done in batch:
                if entry.kind == "firmware" and stream.send_offer:
                    stream.account.bucket.spend(MESSAGES_PER_FIRMWARE_REPORT, time.monotonic())
                    reporter = Reporter(
                        stream.device, stream.account.firmware_share, stream.send_offer
                    )
                    self._firmware.put(stream.session_id, reporter, entry, done)
        finally:
            self._in_flight -= len(batch)
            stream.account.in_flight -= len(batch)
            if stream.waiting:
                stream.account.ready.append(stream)
            else:
                stream.scheduled = False
                stream.mark_progress()
            self._enqueue(stream.account)
        self._node.meter.record(time.monotonic() - started_at, len(batch))
        self._dispatch()

    async def _store(self, stream: Stream, entries: list[Entry]) -> list[Failure | None]:
        if len(entries) <= MAX_DECLARATIONS_PER_CALL or not _is_declaration(entries[0]):
            try:
                return await self._node.bus.caller.call_with_retry(_call_for(stream, entries))
            except PlatformError as error:
                if error.code != SEND_IN_PARTS:
                    return [error.as_failure()] * len(entries)
        half = len(entries) // 2
        return await self._store(stream, entries[:half]) + await self._store(stream, entries[half:])


def _is_declaration(entry: Entry) -> bool:
    return entry.kind in ("description", "presence")


def _call_for(stream: Stream, entries: list[Any]) -> Call[list[Failure | None]]:
    if not _is_declaration(entries[0]):
        return StoreReports(device=stream.device, entries=entries)
    stream.declaration_number += 1
    stream.account.bucket.spend(len(entries) * MESSAGES_PER_DECLARATION, time.monotonic())
    return StoreDeclarations(
        device=stream.device,
        session_id=stream.session_id,
        number=stream.declaration_number,
        entries=entries,
    )
