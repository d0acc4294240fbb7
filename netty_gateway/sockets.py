"""A gateway's WebSockets: bounded writes and one keepalive for all, with no task for either."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterable
from socket import SO_SNDBUF, SOL_SOCKET
from typing import Any

from websockets.asyncio.server import ServerConnection, broadcast
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.protocol import State

from netty_gateway.handshakes import PendingHandshakes
from netty_gateway.proxies import Proxy
from smarthome_core.logs import get_logger
from smarthome_core.messages.sessions import DisconnectReason
from smarthome_core.tasks import Tasks

log = get_logger(__name__)

MAX_UNSENT_BYTES = 256 * 2**10
PING_AFTER_S = 12.0
PONG_TIMEOUT_S = 12.0
CHECK_EVERY_S = 2.0
CLOSE_TIMEOUT_S = 2.0
_BAD_FRAME_CODES = (CloseCode.PROTOCOL_ERROR, CloseCode.INVALID_DATA, CloseCode.MESSAGE_TOO_BIG)


class Socket(ServerConnection):
    endpoint_handler: Callable[[], Awaitable[None]]
    ping_after_s = PING_AFTER_S
    answers_pings = True
    """If not, it gets pongs, which need no answer and still keep proxies from timing it out."""
    proxy: Proxy | None = None
    ended_for: DisconnectReason | None = None
    """Why we ended it, if we were first."""

    def __init__(self, *arguments: Any, handshakes: PendingHandshakes, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.received_at = time.monotonic()
        self.pinged_at = 0.0
        self._handshakes = handshakes

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._handshakes.add(self.transport)
        # Left to grow, the kernel's buffer would hide megabytes that the peer has not read.
        tcp = self.transport.get_extra_info("socket")
        tcp.setsockopt(SOL_SOCKET, SO_SNDBUF, MAX_UNSENT_BYTES // 2)

    def connection_lost(self, exc: Exception | None) -> None:
        self._handshakes.remove(self.transport)
        super().connection_lost(exc)

    def handshake_accepted(self) -> None:
        self._handshakes.remove(self.transport)

    def data_received(self, data: bytes) -> None:
        self.received_at = time.monotonic()
        if self.response is None and not self._handshakes.count_bytes(self.transport, len(data)):
            return
        super().data_received(data)

    def send_now(self, text: str) -> None:
        """Never waits. A peer that has stopped reading is dropped, so it slows nobody else."""
        if self.transport.is_closing():
            return
        if self.transport.get_write_buffer_size() > MAX_UNSENT_BYTES:
            log.info("dropped a connection that stopped reading")
            self.drop("not_reading")
        else:
            broadcast([self], text)

    def note_end(self, reason: DisconnectReason) -> None:
        if self.ended_for is None and self.state is State.OPEN:
            self.ended_for = reason

    def why_it_ended(self) -> DisconnectReason:
        protocol = self.protocol
        if self.ended_for:
            return self.ended_for
        if protocol.close_rcvd and protocol.close_rcvd_then_sent is not False:
            return "closed"
        if protocol.close_sent is None:
            return "lost"
        # The library closes by itself on a bad frame, and when a handler of ours has crashed.
        return "protocol_error" if protocol.close_sent.code in _BAD_FRAME_CODES else "server"

    def drop(self, reason: DisconnectReason) -> None:
        self.note_end(reason)
        self.transport.abort()

    async def close_or_abort(self, code: int, reason: str) -> None:
        """Close in bounded time. With a full write buffer, `close` alone would wait for ever."""
        try:
            async with asyncio.timeout(CLOSE_TIMEOUT_S):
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
                    socket.received_at = now  # We have paused reading from it.
                elif socket.pinged_at <= socket.received_at or not socket.answers_pings:
                    if now - max(socket.received_at, socket.pinged_at) > socket.ping_after_s:
                        socket.pinged_at = now
                        pings.spawn(_ping(socket))
                elif now - socket.pinged_at > PONG_TIMEOUT_S:
                    socket.drop("timed_out")


async def _ping(socket: Socket) -> None:
    with contextlib.suppress(ConnectionClosed):
        await (socket.ping() if socket.answers_pings else socket.pong())
