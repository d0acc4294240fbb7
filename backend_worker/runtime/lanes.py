"""A lane runs a bounded number of batches at a time. What arrives meanwhile forms the next."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace

from backend_worker.runtime.fair_queue import FairQueue, Limits
from backend_worker.runtime.pending import Locking, Pending
from smarthome_core.tasks import Tasks


@dataclass(frozen=True, eq=False)
class LaneKind:
    concurrency: int
    limits: Mapping[str, Limits]
    """By `Call.queue`. Each has room of its own in a batch, so neither crowds out the other."""
    overtake_after_s: float = 0
    """A further batch starts only when the last has run this long. Fewer batches cost less."""
    locking: Locking | None = None


# Keeps a transaction, and so its locks, to a fraction of a second. Nothing is shed by time: each
# gateway bounds what it sends, and would only send it again.
_TELEMETRY = Limits(batch_weight=1000, waiting=10_000)
_BATCHED = Limits(batch_weight=200, wait_s=0.7)
_SINGLE = Limits(per_client=2, waiting=256, wait_s=2.5, turn_s=1)

READS = LaneKind(4, {"rpc": _BATCHED}, overtake_after_s=0.05)
WRITES = LaneKind(2, {"rpc": _BATCHED, "telemetry": _TELEMETRY}, 0.05, Locking.SKIP_LOCKED)
OWN_TRANSACTION = LaneKind(3, {"rpc": _SINGLE, "telemetry": Limits(per_client=1, waiting=10_000)})
SLOW = LaneKind(2, {"rpc": replace(_SINGLE, per_client=1)})
PASSWORDS = LaneKind(3, {"rpc": replace(_SINGLE, waiting=64)})
ONE_OPERATION = LaneKind(2, {"rpc": Limits(batch_weight=1000), "telemetry": _TELEMETRY}, 0.1)
# With `WRITES`, it must fit the reserved connections.
CONTROL = LaneKind(1, {"rpc": Limits(batch_weight=1000)})


class Lane:
    def __init__(
        self,
        kind: LaneKind,
        tasks: Tasks,
        run: Callable[[list[Pending], Locking | None], Awaitable[None]],
        shed: Callable[[Pending], None],
    ) -> None:
        self._kind = kind
        self._tasks = tasks
        self._run = run
        self._queues = {name: FairQueue(limits, shed) for name, limits in kind.limits.items()}
        self._running = 0
        self._last_start_at = 0.0
        self._wakeup: asyncio.Handle | None = None

    def put(self, pending: Pending) -> None:
        self._queues[pending.call.queue].put(pending)
        if self._wakeup is None and self._running < self._kind.concurrency:
            # Not at once: the other calls of this turn of the event loop are still to come.
            self._wakeup = asyncio.get_running_loop().call_soon(self._start_batches)

    def _start_batches(self) -> None:
        if self._wakeup:
            self._wakeup.cancel()
            self._wakeup = None
        while self._running < self._kind.concurrency and any(self._queues.values()):
            early_s = self._last_start_at + self._kind.overtake_after_s - time.monotonic()
            if self._running and early_s > 0:
                self._wakeup = asyncio.get_running_loop().call_later(early_s, self._start_batches)
                return
            if not (batch := [each for queue in self._queues.values() for each in queue.take()]):
                return
            self._running += 1
            self._last_start_at = time.monotonic()
            self._tasks.spawn(self._run_batch(batch))

    async def _run_batch(self, batch: list[Pending]) -> None:
        try:
            await self._run(batch, self._kind.locking)
        finally:
            self._running -= 1
            for pending in batch:
                self._queues[pending.call.queue].release(pending)
            if not ((task := asyncio.current_task()) and task.cancelling()):
                self._start_batches()
