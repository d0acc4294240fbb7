"""Lets calls share a message when the workers are busy, as Nagle's algorithm does for TCP."""

import asyncio

from smarthome_core.bus.outbox import Outbox
from smarthome_core.bus.topology import Route

# So that one slow or lost call holds up the next by no more than this.
LONGEST_HOLD_S = 0.03


class Gate:
    """Calls gather while the last message is unanswered, and leave together with its first reply.

    With nothing unanswered a call leaves at once. So batches grow with the workers' response time,
    and each call costs less just when CPU is short.
    """

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._held: list[tuple[Route, bytes]] = []
        self._closed: asyncio.Handle | None = None

    def send(self, route: Route, item: bytes) -> None:
        self._held.append((route, item))
        if self._closed is None:
            # Calls made in this turn of the event loop still join it.
            self._closed = asyncio.get_running_loop().call_soon(self.open)

    def open(self) -> None:
        if self._closed:
            self._closed.cancel()
            self._closed = None
        if self._held:
            for route, item in self._held:
                self._outbox.put(route, item)
            self._held.clear()
            self._closed = asyncio.get_running_loop().call_later(LONGEST_HOLD_S, self.open)
