"""One process's place on the bus."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from msgspec import DecodeError

from smarthome_core.bus import wire
from smarthome_core.bus.caller import Caller, InProgress
from smarthome_core.bus.outbox import Outbox
from smarthome_core.bus.topology import Queue, Route, direct
from smarthome_core.bus.transport import Consumer, Transport
from smarthome_core.logs import get_logger
from smarthome_core.messages.base import Notice

log = get_logger(__name__)

N = TypeVar("N", bound=Notice)


class Bus:
    """Set up with `listen`, `serve` and `on`; then `run`."""

    def __init__(self, transport: Transport, inbox: Queue, *, resends: bool = True) -> None:
        self.transport = transport
        self.inbox = inbox
        self.outbox = Outbox(transport)
        self.caller = Caller(self.outbox, inbox.route.key, resends=resends)
        self.on_connect: list[Callable[[], None]] = [self.caller.resend_all]
        """Run after each connect. Notices sent since the last connection was lost are gone."""
        self._consumers: list[Consumer] = []
        self._listeners: dict[str, tuple[type[Notice], list[Callable[[Any], None]]]] = {}
        self.work_received_at = 0.0
        self.listen(inbox)
        self.on(InProgress, self.caller.postpone_resends)

    def listen(self, queue: Queue) -> None:
        """Take replies and notices from a queue of this process's own."""
        self._consumers.append(Consumer(queue, self._receive))

    def on(self, notice: type[N], listener: Callable[[N], None]) -> None:
        self._listeners.setdefault(notice.__name__, (notice, []))[1].append(listener)

    def serve(
        self, queue: Queue, take: Callable[[list[wire.Item]], Awaitable[None]], *, prefetch: int
    ) -> None:
        """Share a work queue with the other workers. A message is acked when `take` returns."""

        async def receive(message: bytes) -> None:
            self.work_received_at = time.monotonic()
            await take(_read(message))

        self._consumers.append(Consumer(queue, receive, prefetch))

    def notify(self, route: Route, notice: Notice) -> None:
        item = wire.Notification(type(notice).__name__, wire.body_of(notice))
        self.outbox.put(route, wire.encode(item))

    def reply(self, request: wire.Request, reply: wire.Reply) -> None:
        self.outbox.put(direct(request.reply_to), wire.encode(reply))

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.outbox.run())
            tasks.create_task(self.caller.watch())
            await self.transport.run(self._consumers, self._connected)

    def _connected(self) -> None:
        for callback in self.on_connect:
            callback()

    async def _receive(self, message: bytes) -> None:
        items = _read(message)
        if replies := [item for item in items if isinstance(item, wire.Reply)]:
            self.caller.receive(replies)
        for item in items:
            if isinstance(item, wire.Notification) and item.op in self._listeners:
                notice_type, listeners = self._listeners[item.op]
                try:
                    notice = notice_type.model_validate_json(bytes(item.body))
                    for listener in listeners:
                        listener(notice)
                except Exception:
                    log.exception("dropped a notice", op=item.op)


def _read(message: bytes) -> list[wire.Item]:
    try:
        return wire.unpack(message)
    except (DecodeError, UnicodeDecodeError, RecursionError):
        # The error might quote the message, which may hold a token.
        log.warning("dropped a message that is not in the bus's format", size=len(message))
        return []
