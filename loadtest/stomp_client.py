"""A STOMP 1.2 client that costs little CPU, for any server. Bodies must hold no NUL."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import NamedTuple


class Frame(NamedTuple):
    command: bytes
    head: bytes
    body: bytes

    def header(self, name: bytes) -> bytes:
        return self.head.partition(b"\n%b:" % name)[2].partition(b"\n")[0]


class StompClient:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._rest = b""
        self.write = writer.write

    async def read(self) -> list[Frame]:
        """Return the frames that have arrived. An ERROR or a close raises `ConnectionError`."""
        texts: list[bytes] = []
        while not texts:
            if not (data := await self._reader.read(2**16)):
                raise ConnectionError("The server closed the connection.")
            *texts, self._rest = (self._rest + data).split(b"\0")
        frames = []
        for text in texts:
            head, _, body = text.lstrip(b"\n").partition(b"\n\n")
            frames.append(Frame(head.partition(b"\n")[0], head, body))
            if frames[-1].command == b"ERROR":
                raise ConnectionError(body.decode())
        return frames


@contextlib.asynccontextmanager
async def stomp_connection(
    host: str, port: int, login: str, passcode: str
) -> AsyncIterator[StompClient]:
    reader, writer = await asyncio.open_connection(host, port)
    try:
        client = StompClient(reader, writer)
        headers = f"accept-version:1.2\nhost:/\nlogin:{login}\npasscode:{passcode}"
        client.write(f"CONNECT\n{headers}\n\n\0".encode())
        await client.read()
        yield client
    finally:
        writer.close()
