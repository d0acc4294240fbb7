"""Where a subscription's messages come from: a queue, a topic or a home."""

import asyncio
import contextlib
import itertools
from collections.abc import Callable
from typing import Protocol

import orjson

from netty_gateway.stomp.account import Account
from netty_gateway.stomp.bells import Bells, doze
from netty_gateway.stomp.steps import Subscription
from netty_gateway.stomp.topics import Topics
from smarthome_core.errors import PlatformError
from smarthome_core.ids import new_id
from smarthome_core.letters import Letter, seal_event
from smarthome_core.live import LiveViews
from smarthome_core.messages.live import RenewLease, Snapshot
from smarthome_core.messages.queues import CloseConsumer, OpenConsumer, TakeMessages

# Renews the consumer's lease, and makes up for a lost wake-up.
ASK_EVERY_S = 3.0
MESSAGES_PER_TURN = 500
# After that, the consumer's lease returns its messages to the queue.
CLOSE_WITHIN_S = 10.0

Deliver = Callable[[Letter], None]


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
        self._held: list[Letter] | None = []
        self._listening = topics.listening(user_id, topic, self._hear)
        self._stack = contextlib.AsyncExitStack()

    async def open(self) -> None:
        await self._stack.enter_async_context(self._listening)

    async def run(self) -> None:
        """Hand over what came ahead of the RECEIPT. From then on `Topics` delivers by itself."""
        held, self._held = self._held, None
        for letter in held or ():
            self._deliver(letter)

    async def close(self) -> None:
        await self._stack.aclose()

    def _hear(self, letter: Letter) -> None:
        if self._held is None:
            self._deliver(letter)
        else:
            self._held.append(letter)


class HomeFeed:
    """The live socket's events. A snapshot stands in for any that were missed."""

    def __init__(
        self, views: LiveViews, account: Account, home_id: str, deliver: Deliver, *, snapshot: bool
    ) -> None:
        self._account = account
        self._deliver = deliver
        self._wants_snapshot = snapshot
        self._first: Snapshot | None = None
        self._ids = (f"event-{prefix}-{n}" for prefix in [new_id()] for n in itertools.count())
        self._stack = contextlib.ExitStack()
        self._view = self._stack.enter_context(views.open(account.context, home_id))

    async def open(self) -> None:
        while True:
            try:
                snapshot = await self._view.start()
            except PlatformError as error:
                if error.kind != "unavailable":
                    raise
                await self._account.ask(RenewLease(home_id=self._view.home_id))  # Outlasts it.
            else:
                self._first = snapshot if self._wants_snapshot else None
                return

    async def run(self) -> None:
        if self._first:
            self._send_snapshot(self._first)
            self._first = None
        async for change in self._view.changes():
            if isinstance(change, Snapshot):
                self._send_snapshot(change)
            else:
                for event in change:
                    self._send(event["type"], orjson.dumps(event))

    async def close(self) -> None:
        self._stack.close()

    def _send_snapshot(self, snapshot: Snapshot) -> None:
        self._send(snapshot.type, snapshot.model_dump_json().encode())

    def _send(self, kind: str, document: bytes) -> None:
        self._deliver(Letter(next(self._ids), seal_event(kind, document)))


class QueueFeed:
    """Takes messages from the database while the client has room for them."""

    def __init__(
        self,
        subscription: Subscription,
        account: Account,
        bells: Bells,
        deliver: Deliver,
        *,
        has_room: asyncio.Event,
        turns: asyncio.Semaphore,
    ) -> None:
        self.consumer_id = new_id()
        self._subscription = subscription
        self._account = account
        self._bells = bells
        self._deliver = deliver
        self._has_room = has_room
        self._turns = turns
        self._bell = asyncio.Event()
        self._credit = subscription.prefetch
        self._drained = False
        self._consumed: list[str] = []

    async def open(self) -> None:
        _, name, home_id = self._subscription.destination
        opening = OpenConsumer(consumer_id=self.consumer_id, name=name, home_id=home_id)
        await self._account.ask(opening)

    async def run(self) -> None:
        bells, bell = self._bells, self._bell
        with bells.hung(bell, self.consumer_id), bells.hung(bell, self._account.user_id):
            for turn in itertools.count(1):
                async with self._turns:
                    bell.clear()
                    await self._take(turn)
                if self._consumed:
                    continue
                if self._drained or not self._credit or not self._subscription.is_open:
                    await doze(bell, ASK_EVERY_S)
                else:
                    await doze(self._has_room, ASK_EVERY_S)

    async def close(self) -> None:
        closing = CloseConsumer(consumer_id=self.consumer_id, consumed=self._consumed)
        with contextlib.suppress(PlatformError):
            await self._account.ask(closing, within_s=CLOSE_WITHIN_S)

    def settled(self, count: int) -> None:
        """That many ACKs and NACKs are committed."""
        if not self._credit:
            self._bell.set()
        self._credit += count

    async def _take(self, turn: int) -> None:
        subscription = self._subscription
        can_deliver = subscription.is_open and self._has_room.is_set()
        most = min(self._credit, MESSAGES_PER_TURN) if can_deliver else 0
        taken = await self._account.ask(
            TakeMessages(
                consumer_id=self.consumer_id, turn=turn, most=most, consumed=self._consumed
            )
        )
        self._consumed, self._drained = [], taken.drained
        for letter in taken.letters:
            if subscription.is_open:
                self._deliver(letter)
            if not subscription.is_open:
                return  # The client has left, or this letter was too much. `close` gives it back.
            if subscription.ack == "auto":
                self._consumed.append(letter.id)
            else:
                self._credit -= 1
