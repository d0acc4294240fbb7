"""TCP and WebSocket, each as bytes pushed to a connection. Neither waits to write."""

import asyncio
import contextlib
import socket
from collections.abc import Callable
from typing import Protocol, cast

from websockets.asyncio.server import broadcast
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from netty_gateway.addresses import ProxyHeader
from netty_gateway.sockets import CLOSE_TIMEOUT_S, Socket
from netty_gateway.tcp import end_writing
from smarthome_core.messages.sessions import DisconnectReason
from smarthome_core.tasks import Tasks


class Link(Protocol):
    transport: asyncio.Transport

    def write(self, data: bytes) -> None: ...

    def set_reading(self, is_reading: bool) -> None: ...

    def close(self) -> None:
        """In bounded time, after what was written."""


class Listener(Protocol):
    address: str | None

    def on_data(self, data: bytes) -> None: ...

    def on_closed(self, reason: DisconnectReason) -> None: ...


class TcpLink(asyncio.Protocol):
    """With no task and no stream, which would double an idle connection's memory."""

    __slots__ = ("_header", "_is_reading", "_listener", "_start", "transport")

    def __init__(self, start: Callable[[Link], Listener], *, behind_proxy: bool) -> None:
        self._start = start
        self._header = ProxyHeader() if behind_proxy else None
        self._is_reading = True

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        # With a keep-alive of 0, nothing else would ever find that the client has vanished.
        with contextlib.suppress(OSError):
            transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self._listener = self._start(self)

    def data_received(self, data: bytes) -> None:
        if self._header:
            if (rest := self._header.feed(data)) is None:
                return
            self._listener.address, self._header, data = self._header.address, None, rest
        self._listener.on_data(data)

    def connection_lost(self, _error: Exception | None) -> None:
        self._listener.on_closed("lost")

    def write(self, data: bytes) -> None:
        self.transport.write(data)

    def set_reading(self, is_reading: bool) -> None:
        if is_reading != self._is_reading:
            self._is_reading = is_reading
            (self.transport.resume_reading if is_reading else self.transport.pause_reading)()

    def close(self) -> None:
        # Closing with unread input would reset the connection, and lose our last packet.
        self.set_reading(True)
        with contextlib.suppress(OSError):
            end_writing(self.transport)
        asyncio.get_running_loop().call_later(CLOSE_TIMEOUT_S, self.transport.abort)


class WebSocketLink:
    def __init__(self, websocket: Socket, tasks: Tasks) -> None:
        # paho-mqtt 2.2 answers with an unmasked frame. MQTT has a keep-alive of its own.
        websocket.answers_pings = False
        self.transport = websocket.transport
        self._socket = websocket
        self._tasks = tasks
        self._is_reading = asyncio.Event()
        self._is_reading.set()

    async def run(self, listener: Listener) -> None:
        try:
            while isinstance(data := await self._socket.recv(), bytes):
                listener.on_data(data)
                await self._is_reading.wait()
            self._socket.note_end("protocol_error")  # A text frame.
        except ConnectionClosed:
            pass
        finally:
            listener.on_closed(self._socket.why_it_ended())

    def write(self, data: bytes) -> None:
        broadcast([self._socket], data)

    def set_reading(self, is_reading: bool) -> None:
        (self._is_reading.set if is_reading else self._is_reading.clear)()

    def close(self) -> None:
        self._is_reading.set()
        self._tasks.spawn(self._socket.close_or_abort(CloseCode.NORMAL_CLOSURE, ""))
