"""Carries devices' messages to the workers, in order, until each is committed.

Two workers share the queue, so a connection has at most one batch in flight. Otherwise a door that
opens and shuts quickly could be stored as shut and then open.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from smarthome_core.errors import SEND_IN_PARTS, Failure, PlatformError
from smarthome_core.messages.sessions import Answer, DeviceIdentity, Report, StoreReports
from smarthome_core.node import Node
from smarthome_core.tasks import Tasks

# At either bound the gateway stops reading that socket: a device is slowed, not refused.
MOST_WAITING_PER_CONNECTION = 200
MOST_WAITING_BYTES_PER_CONNECTION = 2**20
# Keeps the telemetry queue short, so that no batch waits out its deadline there.
MOST_IN_FLIGHT = 1000

Entry = Report | Answer
Done = Callable[[Failure | None], None]


@dataclass(slots=True)
class Stream:
    """One connection's messages."""

    device: DeviceIdentity
    waiting: list[tuple[Entry, Done]] = field(default_factory=list)
    waiting_bytes: int = 0
    scheduled: bool = False
    progress: asyncio.Future[None] | None = None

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
        self._turns: deque[Stream] = deque()
        self._in_flight = 0

    async def put(self, stream: Stream, entry: Entry, done: Done, size: int) -> None:
        """`done` is called after the commit, or with the reason why there will be none."""
        stream.waiting.append((entry, done))
        stream.waiting_bytes += size
        if not stream.scheduled:
            stream.scheduled = True
            self._turns.append(stream)
            self._start_turns()
        while (
            len(stream.waiting) >= MOST_WAITING_PER_CONNECTION
            or stream.waiting_bytes >= MOST_WAITING_BYTES_PER_CONNECTION
        ):
            await stream.wait_for_progress()

    async def flush(self, stream: Stream) -> None:
        while stream.scheduled:
            await stream.wait_for_progress()

    def _start_turns(self) -> None:
        while self._turns and self._in_flight < MOST_IN_FLIGHT:
            stream = self._turns.popleft()
            batch, stream.waiting, stream.waiting_bytes = stream.waiting, [], 0
            self._in_flight += len(batch)
            stream.mark_progress()
            self._tasks.spawn(self._take_turn(stream, batch))

    async def _take_turn(self, stream: Stream, batch: list[tuple[Entry, Done]]) -> None:
        started_at = time.monotonic()
        try:
            outcomes = await self._store(stream.device, [entry for entry, _ in batch])
            for (_, done), outcome in zip(batch, outcomes, strict=True):
                done(outcome)
        finally:
            self._in_flight -= len(batch)
            if stream.waiting:
                self._turns.append(stream)
            else:
                stream.scheduled = False
                stream.mark_progress()
        self._node.meter.record(time.monotonic() - started_at, len(batch))
        self._start_turns()

    async def _store(self, device: DeviceIdentity, entries: list[Entry]) -> list[Failure | None]:
        try:
            return await self._node.bus.caller.insist(StoreReports(device=device, entries=entries))
        except PlatformError as error:
            if error.code != SEND_IN_PARTS:
                return [error.as_failure()] * len(entries)
        half = len(entries) // 2
        return await self._store(device, entries[:half]) + await self._store(device, entries[half:])
