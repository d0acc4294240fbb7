"""Accounts' own topics. They go from gateway to gateways, past the workers and the database."""

import asyncio
import contextlib
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable

from netty_gateway.stomp.auth import service_unavailable
from smarthome_core.bus import topology
from smarthome_core.bus.endpoint import Bus
from smarthome_core.envelopes import Envelope
from smarthome_core.ids import new_id
from smarthome_core.live import LEASE_S
from smarthome_core.messages.stomp import TopicMessages

RESEND_EVERY_S = 1.0
MAX_SEEN_BATCHES = 20_000

Listener = Callable[[Envelope], None]


class Topics:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._listeners: dict[tuple[str, str], list[Listener]] = {}
        self._echoes: dict[str, asyncio.Event] = {}
        self._seen: OrderedDict[str, None] = OrderedDict()
        bus.on(TopicMessages, self._on_messages)

    async def publish(self, user_id: str, messages: list[tuple[str, bytes]]) -> None:
        """Return once they have come back from the broker, which gives them to every gateway.

        Waiting for that paces the sender, and lets its next messages gather into a batch.
        """
        await self._round_trip(user_id, messages, asyncio.Event())

    @contextlib.asynccontextmanager
    async def subscribe(self, user_id: str, topic: str, listener: Listener) -> AsyncIterator[None]:
        """Begins where an empty batch comes back from the broker.

        Whatever is ahead of that was sent earlier, and may have its RECEIPT from a quicker gateway.
        """
        begun = asyncio.Event()

        def once_begun(message: Envelope) -> None:
            if begun.is_set():
                listener(message)

        listeners = self._listeners.setdefault((user_id, topic), [])
        listeners.append(once_begun)
        try:
            await self._round_trip(user_id, [], begun)
            yield
        finally:
            listeners.remove(once_begun)
            if not listeners:
                del self._listeners[user_id, topic]

    async def _round_trip(
        self, user_id: str, messages: list[tuple[str, bytes]], echo: asyncio.Event
    ) -> None:
        batch = TopicMessages(id=new_id(), user_id=user_id, messages=messages)
        self._echoes[batch.id] = echo
        deadline = time.monotonic() + LEASE_S
        try:
            while not echo.is_set():
                if time.monotonic() > deadline:
                    raise service_unavailable()
                self._bus.notify(topology.GATEWAY_CONTROL, batch)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(echo.wait(), RESEND_EVERY_S)
        finally:
            del self._echoes[batch.id]

    def _on_messages(self, batch: TopicMessages) -> None:
        if batch.id in self._seen:
            return
        self._seen[batch.id] = None
        if len(self._seen) > MAX_SEEN_BATCHES:
            self._seen.popitem(last=False)
        if echo := self._echoes.get(batch.id):
            echo.set()
        for position, (topic, content) in enumerate(batch.messages):
            for listener in self._listeners.get((batch.user_id, topic), ()):
                listener(Envelope(f"topic-{batch.id}-{position}", content))
