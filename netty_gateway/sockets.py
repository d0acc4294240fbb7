"""A gateway's WebSockets: bounded writes and one keepalive for all, with no task for either."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterable
from socket import SO_SNDBUF, SOL_SOCKET
from typing import Any

from websockets.asyncio.server import ServerConnection, broadcast
from websockets.exceptions import ConnectionClosed

from smarthome_core.logs import get_logger
from smarthome_core.tasks import Tasks

log = get_logger(__name__)

MOST_UNSENT_BYTES = 256 * 2**10
LARGEST_HANDSHAKE_BYTES = 64 * 2**10
MOST_IN_HANDSHAKE = 1000
PING_AFTER_S = 12.0
PONG_WITHIN_S = 12.0
CHECK_EVERY_S = 2.0
CLOSE_WITHIN_S = 2.0


class Lobby:
    """The connections whose handshake is unanswered, so nobody knows yet whose they are.

    When it is full the oldest is dropped. Refusing the newest would let idle ones lock devices out.
    """

    def __init__(self, size: int = MOST_IN_HANDSHAKE) -> None:
        self._size = size
        self._bytes_from: dict[asyncio.Transport, int] = {}

    def enter(self, transport: asyncio.Transport) -> None:
        if len(self._bytes_from) >= self._size:
            self._drop(next(iter(self._bytes_from)))
        self._bytes_from[transport] = 0

    def lets_through(self, transport: asyncio.Transport, size: int) -> bool:
        if transport in self._bytes_from:
            self._bytes_from[transport] += size
            if self._bytes_from[transport] > LARGEST_HANDSHAKE_BYTES:
                self._drop(transport)
        return not transport.is_closing()

    def leave(self, transport: asyncio.Transport) -> None:
        self._bytes_from.pop(transport, None)

    def _drop(self, transport: asyncio.Transport) -> None:
        self.leave(transport)
        transport.abort()


class Socket(ServerConnection):
    conversation: Callable[[], Awaitable[None]]
    ping_after_s = PING_AFTER_S

    def __init__(self, *arguments: Any, lobby: Lobby, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.heard_at = time.monotonic()
        self.pinged_at = 0.0
        self._lobby = lobby

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._lobby.enter(self.transport)
        # Left to grow, the kernel's buffer would hide megabytes that the peer has not read.
        own = self.transport.get_extra_info("socket")
        own.setsockopt(SOL_SOCKET, SO_SNDBUF, MOST_UNSENT_BYTES // 2)

    def connection_lost(self, exc: Exception | None) -> None:
        self._lobby.leave(self.transport)
        super().connection_lost(exc)

    def admitted(self) -> None:
        self._lobby.leave(self.transport)

    def data_received(self, data: bytes) -> None:
        self.heard_at = time.monotonic()
        if self.response is None and not self._lobby.lets_through(self.transport, len(data)):
            return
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
                    if now - socket.heard_at > socket.ping_after_s:
                        socket.pinged_at = now
                        pings.spawn(_ping(socket))
                elif now - socket.pinged_at > PONG_WITHIN_S:
                    socket.transport.abort()


async def _ping(socket: Socket) -> None:
    with contextlib.suppress(ConnectionClosed):
        await socket.ping()
