"""One connection's steps, waiting their turn. Those that wait together are done together."""

import asyncio
from collections import deque

from netty_gateway.stomp.steps import Effects, Step

# At either bound the gateway stops reading that socket: a sender is slowed, not refused.
MAX_STEPS = 1000
MAX_BYTES = 2**20
ENTRIES_PER_BATCH = 500
BYTES_PER_BATCH = 256 * 2**10


class Backlog:
    def __init__(self) -> None:
        self.has_room = asyncio.Event()
        self.has_room.set()
        self._steps: deque[Step] = deque()
        self._bytes = 0
        self._has_steps = asyncio.Event()

    def extend(self, steps: list[Step]) -> None:
        self._steps += steps
        self._bytes += sum(map(_size, steps))
        self._signal()

    async def take(self) -> list[Step]:
        """Return one step, or a run of those that only send and acknowledge messages."""
        await self._has_steps.wait()
        batch: list[Step] = []
        entries = size = 0
        while self._steps and entries < ENTRIES_PER_BATCH and size < BYTES_PER_BATCH:
            action = self._steps[0].action
            # Commands follow a batch's commit, so one that waited there would be overtaken.
            joins = isinstance(action, Effects) and not action.commands
            if batch and not joins:
                break
            batch.append(self._steps.popleft())
            size += _size(batch[-1])
            entries += action.count if isinstance(action, Effects) and joins else ENTRIES_PER_BATCH
        self._bytes -= size
        self._signal()
        return batch

    def _signal(self) -> None:
        has_room = len(self._steps) < MAX_STEPS and self._bytes < MAX_BYTES
        for event, holds in ((self._has_steps, bool(self._steps)), (self.has_room, has_room)):
            if holds:
                event.set()
            else:
                event.clear()


def _size(step: Step) -> int:
    return len(step.receipt or "") + (step.action.size if isinstance(step.action, Effects) else 0)
