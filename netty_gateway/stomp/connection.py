"""One client: joins its session to its socket and to the bus. Any fault ends it, and no other."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import cast

from netty_gateway.sockets import Lobby
from netty_gateway.stomp.account import Account
from netty_gateway.stomp.backlog import Backlog
from netty_gateway.stomp.bells import Bells
from netty_gateway.stomp.courier import Courier
from netty_gateway.stomp.feeds import Feed, HomeFeed, QueueFeed, TopicFeed
from netty_gateway.stomp.frames import HEARTBEAT
from netty_gateway.stomp.links import Link
from netty_gateway.stomp.outlet import Outlet
from netty_gateway.stomp.session import Session
from netty_gateway.stomp.steps import (
    Effects,
    Leave,
    SignIn,
    Step,
    Subscribe,
    Subscription,
    Unsubscribe,
)
from netty_gateway.stomp.topics import Topics
from smarthome_core.errors import PlatformError, TooMany, Unauthenticated, Unavailable
from smarthome_core.ids import new_id
from smarthome_core.letters import Letter
from smarthome_core.live import LiveViews
from smarthome_core.logs import get_logger
from smarthome_core.node import Node
from smarthome_core.tasks import Tasks

log = get_logger(__name__)

CONNECT_WITHIN_S = 60.0  # Time enough to type it.
LINGER_S = 30.0
LOOK_EVERY_S = 5.0
# Bounds what a connection's queues can bring in at once, however many it subscribes to.
TURNS_AT_ONCE = 4


@dataclass(frozen=True)
class Shared:
    """What a gateway's connections have in common."""

    node: Node
    topics: Topics
    views: LiveViews
    bells: Bells
    lobby: Lobby
    """Those that have not signed in."""


class Connection:
    def __init__(self, shared: Shared, link: Link, session: Session) -> None:
        self.id = new_id()
        self._shared = shared
        self._link = link
        self._session = session
        self._outlet = Outlet(link)
        self._backlog = Backlog()
        self._parts = Tasks()
        self._feeds: dict[Subscription, Feed] = {}
        self._feeding: dict[Subscription, asyncio.Task[None]] = {}
        self._turns = asyncio.Semaphore(TURNS_AT_ONCE)
        self._signed_in = asyncio.Event()
        self._ended = asyncio.Event()
        self._heard_at = time.monotonic()

    async def run(self) -> None:
        self._shared.lobby.enter(self._link.transport)
        try:
            async with Tasks() as socket_tasks:
                socket_tasks.spawn(self._guarded(self._outlet.run))
                socket_tasks.spawn(self._guarded(self._read))
                async with self._parts:
                    self._start(self._work)
                    self._start(self._keep_time)
                    await self._ended.wait()
                # The reader must go on, to discard what still comes.
                self._signed_in.set()
                self._backlog.has_room.set()
                await self._close_feeds(list(self._feeds))
                # Closing a socket that has unread input resets it, which can lose the ERROR.
                await socket_tasks.drain(LINGER_S)
        finally:
            self._shared.lobby.leave(self._link.transport)
            self._link.transport.abort()

    def end(self, error: PlatformError | None = None, receipt: str | None = None) -> None:
        if self._ended.is_set():
            return
        if error:
            log.info("ended a STOMP connection", code=error.code, request_id=self.id)
            self._outlet.put(self._session.error(error, receipt))
        self._session.end()
        self._outlet.close()
        self._ended.set()

    def _start(self, part: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        return self._parts.spawn(self._guarded(part))

    async def _guarded(self, part: Callable[[], Awaitable[None]]) -> None:
        try:
            await part()
        except PlatformError as error:
            self.end(error)
        except Exception:
            log.exception("a STOMP connection crashed", request_id=self.id)
            self.end(PlatformError("Something went wrong on our side."))

    def _send(self, frame: bytes) -> None:
        if self._outlet.is_full:
            self._end_as_too_slow()
        self._outlet.put(frame)

    def _end_as_too_slow(self) -> None:
        if not self._ended.is_set():
            self._outlet.discard_unsent()
            self.end(TooMany("The client reads too slowly for what it is sent.", code="too_slow"))

    async def _read(self) -> None:
        async for chunk in self._link.chunks():
            if not self._session.has_ended:
                self._shared.lobby.lets_through(self._link.transport, len(chunk))
            if steps := self._session.receive(chunk):
                self._backlog.extend(steps)
                await self._signed_in.wait()
                await self._backlog.has_room.wait()
            self._heard_at = time.monotonic()
            await asyncio.sleep(0)  # Buffered input would otherwise keep other connections waiting.
        # What a client sent before it hung up is still carried out.
        self._session.end()
        self._backlog.extend([Step(Leave())])

    async def _keep_time(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._signed_in.wait(), CONNECT_WITHIN_S)
        if not self._signed_in.is_set():
            reason = f"No CONNECT came within {CONNECT_WITHIN_S:.0f} s."
            raise Unauthenticated(reason, code="not_connected")
        beats = self._session.heartbeats
        while True:
            await asyncio.sleep(min(beats.check_every_s, LOOK_EVERY_S))
            now = time.monotonic()
            if not self._backlog.has_room.is_set() or self._session.has_ended:
                self._heard_at = now  # We are not listening, so its silence says nothing.
            if beats.is_missed(now - self._heard_at):
                raise Unavailable("The client's heart-beats stopped.", code="heartbeat_missed")
            if self._outlet.is_stalled:
                self._end_as_too_slow()
            elif beats.is_due(now - self._outlet.sent_at):
                self._send(HEARTBEAT)

    async def _work(self) -> None:
        [first] = await self._backlog.take()
        if not isinstance(first.action, SignIn):
            error = first.action if isinstance(first.action, PlatformError) else None
            return self.end(error, first.receipt)
        account = await self._sign_in(first.action)
        courier = Courier(account, self._shared.topics, self._feeds)
        while not self._ended.is_set():
            steps = await self._backlog.take()
            started_at = time.monotonic()
            try:
                await self._do(steps, account, courier)
            except PlatformError as error:
                self.end(error, steps[0].receipt)
            self._shared.node.meter.record(time.monotonic() - started_at, len(steps))
        return None

    async def _sign_in(self, sign_in: SignIn) -> Account:
        node = self._shared.node
        account = Account(node.bus.caller, self._shared.bells, sign_in, self.id)
        await account.sign_in()
        self._send(self._session.connected(self.id, f"smarthome ({node.name})"))
        self._shared.lobby.leave(self._link.transport)
        self._signed_in.set()
        self._start(account.keep_checking)
        return account

    async def _do(self, steps: list[Step], account: Account, courier: Courier) -> None:
        match steps[0].action:
            case Effects():
                done, refusal = await courier.carry([cast(Effects, step.action) for step in steps])
                self._confirm(steps[:done])
                if refusal:
                    self.end(refusal, steps[done].receipt)
            case Subscribe(subscription):
                feed = self._feeds[subscription] = self._feed_for(subscription, account)
                await feed.open()
                self._confirm(steps)
                self._feeding[subscription] = self._start(feed.run)
            case Unsubscribe(subscriptions):
                await self._close_feeds(subscriptions)
                self._confirm(steps)
            case Leave():
                await self._close_feeds(list(self._feeds))
                self._confirm(steps)
                self.end()
            case PlatformError() as error:
                raise error

    def _confirm(self, steps: list[Step]) -> None:
        for step in steps:
            if step.receipt is not None:
                self._send(self._session.receipt(step.receipt))

    def _feed_for(self, subscription: Subscription, account: Account) -> Feed:
        shared, deliver = self._shared, partial(self._deliver, subscription)
        kind, name, home_id = subscription.destination
        if kind == "queue":
            room, turns = self._outlet.has_room, self._turns
            return QueueFeed(
                subscription, account, shared.bells, deliver, has_room=room, turns=turns
            )
        if home_id:
            snapshot = subscription.wants_snapshot
            return HomeFeed(shared.views, account, home_id, deliver, snapshot=snapshot)
        return TopicFeed(shared.topics, account.user_id, name, deliver)

    def _deliver(self, subscription: Subscription, letter: Letter) -> None:
        if not self._ended.is_set():
            self._send(self._session.message(subscription, letter))

    async def _close_feeds(self, subscriptions: list[Subscription]) -> None:
        for subscription in subscriptions:
            if feeding := self._feeding.pop(subscription, None):
                feeding.cancel()
        await asyncio.gather(*(self._feeds[each].close() for each in subscriptions))
        for subscription in subscriptions:
            del self._feeds[subscription]
