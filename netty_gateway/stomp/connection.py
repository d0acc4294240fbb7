"""One client: joins its session to its socket and to the bus. Any fault ends it, and no other."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import assert_never, cast

from netty_gateway.handshakes import PendingHandshakes
from netty_gateway.stomp.auth import AuthenticatedCaller
from netty_gateway.stomp.backlog import Backlog
from netty_gateway.stomp.executor import EffectExecutor
from netty_gateway.stomp.feeds import Feed, HomeFeed, QueueFeed, TopicFeed
from netty_gateway.stomp.frames import HEARTBEAT
from netty_gateway.stomp.links import Link
from netty_gateway.stomp.send_buffer import SendBuffer
from netty_gateway.stomp.session import Session
from netty_gateway.stomp.steps import (
    Disconnect,
    Effects,
    SignIn,
    Step,
    Subscribe,
    Subscription,
    Unsubscribe,
)
from netty_gateway.stomp.topics import Topics
from netty_gateway.stomp.wakeups import Wakeups
from smarthome_core.envelopes import Envelope
from smarthome_core.errors import PlatformError, TooMany, Unauthenticated, Unavailable
from smarthome_core.ids import new_id
from smarthome_core.live import LiveViews
from smarthome_core.logs import get_logger
from smarthome_core.node import Node
from smarthome_core.tasks import Tasks

log = get_logger(__name__)

CONNECT_TIMEOUT_S = 60.0  # Time enough to type it.
LINGER_S = 30.0
CHECK_EVERY_S = 5.0
# Bounds what a connection's queues can bring in at once, however many it subscribes to.
MAX_CONCURRENT_FETCHES = 4


@dataclass(frozen=True)
class SharedState:
    """What a gateway's connections have in common."""

    node: Node
    topics: Topics
    views: LiveViews
    wakeups: Wakeups
    handshakes: PendingHandshakes
    """Those that have not signed in."""


class Connection:
    def __init__(self, shared: SharedState, link: Link, session: Session) -> None:
        self.id = new_id()
        self._shared = shared
        self._link = link
        self._session = session
        self._send_buffer = SendBuffer(link)
        self._backlog = Backlog()
        self._tasks = Tasks()
        self._feeds: dict[Subscription, Feed] = {}
        self._feed_tasks: dict[Subscription, asyncio.Task[None]] = {}
        self._fetch_slots = asyncio.Semaphore(MAX_CONCURRENT_FETCHES)
        self._signed_in = asyncio.Event()
        self._ended = asyncio.Event()
        self._received_at = time.monotonic()

    async def run(self) -> None:
        self._shared.handshakes.add(self._link.transport)
        try:
            async with Tasks() as socket_tasks:
                socket_tasks.spawn(self._guarded(self._send_buffer.run))
                socket_tasks.spawn(self._guarded(self._read))
                async with self._tasks:
                    self._start(self._process_steps)
                    self._start(self._watch_timeouts)
                    await self._ended.wait()
                # The reader must go on, to discard what still comes.
                self._signed_in.set()
                self._backlog.has_room.set()
                await self._close_feeds(list(self._feeds))
                # Closing a socket that has unread input resets it, which can lose the ERROR.
                await socket_tasks.drain(LINGER_S)
        finally:
            self._shared.handshakes.remove(self._link.transport)
            self._link.transport.abort()

    def end(self, error: PlatformError | None = None, receipt: str | None = None) -> None:
        if self._ended.is_set():
            return
        if error:
            log.info("ended a STOMP connection", code=error.code, request_id=self.id)
            self._send_buffer.put(self._session.error(error, receipt))
        self._session.end()
        self._send_buffer.close()
        self._ended.set()

    def _start(self, run: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        return self._tasks.spawn(self._guarded(run))

    async def _guarded(self, run: Callable[[], Awaitable[None]]) -> None:
        try:
            await run()
        except PlatformError as error:
            self.end(error)
        except Exception:
            log.exception("a STOMP connection crashed", request_id=self.id)
            self.end(PlatformError("Something went wrong on our side."))

    def _send(self, frame: bytes) -> None:
        if self._send_buffer.is_full:
            self._end_as_too_slow()
        self._send_buffer.put(frame)

    def _end_as_too_slow(self) -> None:
        if not self._ended.is_set():
            self._send_buffer.discard_unsent()
            self.end(TooMany("The client reads too slowly for what it is sent.", code="too_slow"))

    async def _read(self) -> None:
        async for chunk in self._link.chunks():
            if not self._session.has_ended:
                self._shared.handshakes.count_bytes(self._link.transport, len(chunk))
            if steps := self._session.receive(chunk):
                self._backlog.extend(steps)
                await self._signed_in.wait()
                await self._backlog.has_room.wait()
            self._received_at = time.monotonic()
            await asyncio.sleep(0)  # Buffered input would otherwise keep other connections waiting.
        # What a client sent before it disconnected is still executed.
        self._session.end()
        self._backlog.extend([Step(Disconnect())])

    async def _watch_timeouts(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._signed_in.wait(), CONNECT_TIMEOUT_S)
        if not self._signed_in.is_set():
            reason = f"No CONNECT came within {CONNECT_TIMEOUT_S:.0f} s."
            raise Unauthenticated(reason, code="not_connected")
        beats = self._session.heartbeats
        while True:
            await asyncio.sleep(min(beats.check_every_s, CHECK_EVERY_S))
            now = time.monotonic()
            if not self._backlog.has_room.is_set() or self._session.has_ended:
                self._received_at = now  # We are not listening, so its silence says nothing.
            if beats.is_missed(now - self._received_at):
                raise Unavailable("The client's heart-beats stopped.", code="heartbeat_missed")
            if self._send_buffer.is_stalled:
                self._end_as_too_slow()
            elif beats.is_due(now - self._send_buffer.sent_at):
                self._send(HEARTBEAT)

    async def _process_steps(self) -> None:
        [first] = await self._backlog.take()
        if not isinstance(first.action, SignIn):
            error = first.action if isinstance(first.action, PlatformError) else None
            return self.end(error, first.receipt)
        caller = await self._sign_in(first.action)
        executor = EffectExecutor(caller, self._shared.topics, self._feeds)
        while not self._ended.is_set():
            steps = await self._backlog.take()
            started_at = time.monotonic()
            try:
                await self._execute(steps, caller, executor)
            except PlatformError as error:
                self.end(error, steps[0].receipt)
            self._shared.node.meter.record(time.monotonic() - started_at, len(steps))
        return None

    async def _sign_in(self, sign_in: SignIn) -> AuthenticatedCaller:
        node = self._shared.node
        caller = AuthenticatedCaller(node.bus.caller, self._shared.wakeups, sign_in, self.id)
        await caller.sign_in()
        self._send(self._session.connected(self.id, f"smarthome ({node.name})"))
        self._shared.handshakes.remove(self._link.transport)
        self._signed_in.set()
        self._start(caller.recheck_periodically)
        return caller

    async def _execute(
        self, steps: list[Step], caller: AuthenticatedCaller, executor: EffectExecutor
    ) -> None:
        action = steps[0].action
        match action:
            case Effects():
                batch = [cast(Effects, step.action) for step in steps]
                done, refusal = await executor.execute(batch)
                self._send_receipts(steps[:done])
                if refusal:
                    self.end(refusal, steps[done].receipt)
            case Subscribe(subscription):
                feed = self._feeds[subscription] = self._feed_for(subscription, caller)
                await feed.open()
                self._send_receipts(steps)
                self._feed_tasks[subscription] = self._start(feed.run)
            case Unsubscribe(subscriptions):
                await self._close_feeds(subscriptions)
                self._send_receipts(steps)
            case Disconnect():
                await self._close_feeds(list(self._feeds))
                self._send_receipts(steps)
                self.end()
            case PlatformError():
                raise action
            case SignIn():
                raise AssertionError("The session refuses a second CONNECT.")
            case _:
                assert_never(action)

    def _send_receipts(self, steps: list[Step]) -> None:
        for step in steps:
            if step.receipt is not None:
                self._send(self._session.receipt(step.receipt))

    def _feed_for(self, subscription: Subscription, caller: AuthenticatedCaller) -> Feed:
        shared, deliver = self._shared, partial(self._deliver, subscription)
        kind, name, home_id = subscription.destination
        if kind == "queue":
            return QueueFeed(
                subscription,
                caller,
                shared.wakeups,
                deliver,
                has_room=self._send_buffer.has_room,
                fetch_slots=self._fetch_slots,
            )
        if home_id:
            snapshot = subscription.wants_snapshot
            return HomeFeed(shared.views, caller, home_id, deliver, snapshot=snapshot)
        caller.require_whole_account()
        return TopicFeed(shared.topics, caller.user_id, name, deliver)

    def _deliver(self, subscription: Subscription, message: Envelope) -> None:
        if not self._ended.is_set():
            self._send(self._session.message(subscription, message))

    async def _close_feeds(self, subscriptions: list[Subscription]) -> None:
        for subscription in subscriptions:
            if task := self._feed_tasks.pop(subscription, None):
                task.cancel()
        await asyncio.gather(*(self._feeds[each].close() for each in subscriptions))
        for subscription in subscriptions:
            del self._feeds[subscription]
