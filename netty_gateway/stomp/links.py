"""TCP and WebSocket, each as a stream of bytes."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Protocol, cast

from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from netty_gateway.sockets import Socket
from netty_gateway.tcp import buffer_nothing, end_writing

READ_BYTES = 32 * 2**10


class Link(Protocol):
    transport: asyncio.Transport

    def chunks(self) -> AsyncIterator[bytes]:
        """What the client sends, until it stops or is gone."""

    async def write(self, frames: list[bytes]) -> None:
        """Waits while the client is behind. Raises `OSError` once it is gone."""

    async def finish(self) -> None:
        """Say that nothing more will be written."""


class TcpLink:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self.transport = cast(asyncio.Transport, writer.transport)
        # `write` returns once the kernel has it all, so a later `abort` loses nothing.
        buffer_nothing(self.transport)

    async def chunks(self) -> AsyncIterator[bytes]:
        with contextlib.suppress(OSError):
            while data := await self._reader.read(READ_BYTES):
                yield data

    async def write(self, frames: list[bytes]) -> None:
        if self._writer.is_closing():
            raise ConnectionResetError
        self._writer.write(b"".join(frames))
        await self._writer.drain()

    async def finish(self) -> None:
        if not self._writer.is_closing():
            end_writing(self.transport)


class WebSocketLink:
    """Messages may cut frames anywhere on the way in. On the way out, each is one frame."""

    def __init__(self, socket: Socket) -> None:
        self._socket = socket
        self.transport = socket.transport

    async def chunks(self) -> AsyncIterator[bytes]:
        with contextlib.suppress(ConnectionClosed):
            while True:
                message = await self._socket.recv(decode=False)
                for start in range(0, len(message), READ_BYTES):
                    yield message[start : start + READ_BYTES]

    async def write(self, frames: list[bytes]) -> None:
        try:
            for frame in frames:
                await self._socket.send(frame, text=_is_text(frame))
        except ConnectionClosed as closed:
            raise ConnectionResetError from closed

    async def finish(self) -> None:
        await self._socket.close(CloseCode.NORMAL_CLOSURE)


def _is_text(frame: bytes) -> bool:
    try:
        frame.decode()
    except UnicodeDecodeError:
        return False
    return True
