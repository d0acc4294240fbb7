"""Where a subscription's messages come from: a queue, a topic or a home."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable
from typing import Protocol

import orjson

from netty_gateway.stomp.auth import AuthenticatedCaller
from netty_gateway.stomp.steps import Subscription
from netty_gateway.stomp.topics import Topics
from netty_gateway.stomp.wakeups import Wakeups, wait_for_wakeup
from smarthome_core.envelopes import Envelope, encode_event
from smarthome_core.errors import PlatformError
from smarthome_core.ids import new_id
from smarthome_core.live import LiveViews
from smarthome_core.messages.live import RenewLease
from smarthome_core.messages.queues import CloseConsumer, OpenConsumer, TakeMessages

# Renews the consumer's lease, and makes up for a lost wake-up.
POLL_EVERY_S = 3.0
MAX_MESSAGES_PER_FETCH = 500
# After that, the consumer's lease returns its messages to the queue.
CLOSE_TIMEOUT_S = 10.0

Deliver = Callable[[Envelope], None]


class Feed(Protocol):
    async def open(self) -> None:
        """From its return on, no message is missed. Raises `PlatformError`."""

    async def run(self) -> None:
        """Deliver until cancelled. Raises a `PlatformError` when access ends."""

    async def close(self) -> None:
        """Called in any case, also if `open` failed."""


class TopicFeed:
    def __init__(self, topics: Topics, user_id: str, topic: str, deliver: Deliver) -> None:
        self._deliver = deliver
        self._buffered: list[Envelope] | None = []
        self._subscription = topics.subscribe(user_id, topic, self._on_message)
        self._stack = contextlib.AsyncExitStack()

    async def open(self) -> None:
        await self._stack.enter_async_context(self._subscription)

    async def run(self) -> None:
        """Deliver what came ahead of the RECEIPT. From then on `Topics` delivers by itself."""
        buffered, self._buffered = self._buffered, None
        for message in buffered or ():
            self._deliver(message)

    async def close(self) -> None:
        await self._stack.aclose()

    def _on_message(self, message: Envelope) -> None:
        if self._buffered is None:
            self._deliver(message)
        else:
            self._buffered.append(message)


class HomeFeed:
    """The live socket's events. A snapshot stands in for any that were missed."""

    def __init__(
        self,
        views: LiveViews,
        caller: AuthenticatedCaller,
        home_id: str,
        deliver: Deliver,
        *,
        snapshot: bool,
    ) -> None:
        self._caller = caller
        self._deliver = deliver
        self._wants_snapshot = snapshot
        self._ids = (f"event-{prefix}-{n}" for prefix in [new_id()] for n in itertools.count())
        self._stack = contextlib.ExitStack()
        self._view = self._stack.enter_context(views.open(caller.context, home_id))

    async def open(self) -> None:
        while True:
            try:
                return await self._view.start(with_snapshot=self._wants_snapshot)
            except PlatformError as error:
                if error.kind != "unavailable":
                    raise
                # This call is retried, so it returns when the outage is over.
                await self._caller.call(RenewLease(home_id=self._view.home_id))

    async def run(self) -> None:
        async for change in self._view.changes():
            if isinstance(change, str):
                self._send("snapshot", change.encode())
            else:
                for event in change:
                    if event["type"] != "outdated":
                        self._send(event["type"], orjson.dumps(event))

    async def close(self) -> None:
        self._stack.close()

    def _send(self, kind: str, document: bytes) -> None:
        self._deliver(Envelope(next(self._ids), encode_event(kind, document)))


class QueueFeed:
    """Takes messages from the database while the client has room for them."""

    def __init__(
        self,
        subscription: Subscription,
        caller: AuthenticatedCaller,
        wakeups: Wakeups,
        deliver: Deliver,
        *,
        has_room: asyncio.Event,
        fetch_slots: asyncio.Semaphore,
    ) -> None:
        self.consumer_id = new_id()
        self._subscription = subscription
        self._caller = caller
        self._wakeups = wakeups
        self._deliver = deliver
        self._has_room = has_room
        self._fetch_slots = fetch_slots
        self._wakeup = asyncio.Event()
        self._credit = subscription.prefetch
        self._drained = False
        self._consumed: list[str] = []

    async def open(self) -> None:
        _, name, home_id = self._subscription.destination
        opening = OpenConsumer(consumer_id=self.consumer_id, name=name, home_id=home_id)
        await self._caller.call(opening)

    async def run(self) -> None:
        wakeups, wakeup = self._wakeups, self._wakeup
        with (
            wakeups.registered(wakeup, self.consumer_id),
            wakeups.registered(wakeup, self._caller.user_id),
        ):
            for turn in itertools.count(1):
                async with self._fetch_slots:
                    wakeup.clear()
                    await self._fetch(turn)
                if self._consumed:
                    continue
                if self._drained or not self._credit or not self._subscription.is_open:
                    await wait_for_wakeup(wakeup, POLL_EVERY_S)
                else:
                    await wait_for_wakeup(self._has_room, POLL_EVERY_S)

    async def close(self) -> None:
        closing = CloseConsumer(consumer_id=self.consumer_id, consumed=self._consumed)
        with contextlib.suppress(PlatformError):
            await self._caller.call(closing, timeout_s=CLOSE_TIMEOUT_S)

    def add_credit(self, count: int) -> None:
        """That many ACKs and NACKs are committed."""
        if not self._credit:
            self._wakeup.set()
        self._credit += count

    async def _fetch(self, turn: int) -> None:
        subscription = self._subscription
        can_deliver = subscription.is_open and self._has_room.is_set()
        limit = min(self._credit, MAX_MESSAGES_PER_FETCH) if can_deliver else 0
        taken = await self._caller.call(
            TakeMessages(
                consumer_id=self.consumer_id, turn=turn, most=limit, consumed=self._consumed
            )
        )
        self._consumed, self._drained = [], taken.drained
        for message in taken.letters:
            if subscription.is_open:
                self._deliver(message)
            if not subscription.is_open:
                return  # The client has left, or this one was too much. `close` requeues it.
            if subscription.ack == "auto":
                self._consumed.append(message.id)
            else:
                self._credit -= 1
