"""A gateway's WebSockets: bounded writes and one keepalive for all, with no task for either."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from websockets.asyncio.server import ServerConnection, broadcast
from websockets.exceptions import ConnectionClosed

from smarthome_core.logs import get_logger
from smarthome_core.tasks import Tasks

log = get_logger(__name__)

MOST_UNSENT_BYTES = 256 * 2**10
PING_AFTER_S = 12.0
DEAD_AFTER_S = 26.0
CHECK_EVERY_S = 2.0
CLOSE_WITHIN_S = 2.0


class Socket(ServerConnection):
    conversation: Callable[[], Awaitable[None]]

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.heard_at = time.monotonic()
        self.pinged_at = 0.0

    def data_received(self, data: bytes) -> None:
        self.heard_at = time.monotonic()
        super().data_received(data)

    def send_now(self, text: str) -> None:
        """Never waits. A peer that has stopped reading is dropped, so it slows nobody else."""
        if self.transport.is_closing():
            return
        if self.transport.get_write_buffer_size() > MOST_UNSENT_BYTES:
            log.info("dropped a connection that stopped reading")
            self.transport.abort()
        else:
            broadcast([self], text)

    async def end(self, code: int, reason: str) -> None:
        """Close in bounded time. With a full write buffer, `close` alone would wait for ever."""
        try:
            async with asyncio.timeout(CLOSE_WITHIN_S):
                await self.close(code, reason)
        except TimeoutError:
            self.transport.abort()


async def keep_alive(sockets: Callable[[], Iterable[Socket]]) -> None:
    async with Tasks() as pings:
        while True:
            await asyncio.sleep(CHECK_EVERY_S)
            now = time.monotonic()
            for socket in list(sockets()):
                if not socket.transport.is_reading():
                    socket.heard_at = now  # We are holding it back, so its silence is our doing.
                elif socket.pinged_at <= socket.heard_at:
                    if now - socket.heard_at > PING_AFTER_S:
                        socket.pinged_at = now
                        pings.spawn(_ping(socket))
                elif now - socket.pinged_at > DEAD_AFTER_S - PING_AFTER_S - CHECK_EVERY_S:
                    socket.transport.abort()


async def _ping(socket: Socket) -> None:
    with contextlib.suppress(ConnectionClosed):
        await socket.ping()
