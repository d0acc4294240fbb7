"""A TCP relay on loopback, by which a test cuts a device off from the gateway."""

import asyncio
import contextlib
from urllib.parse import urlsplit


class Relay:
    def __init__(self, gateway_url):
        self._target = urlsplit(gateway_url)
        self._writers = []
        self.is_open = True

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._join, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        self.url = f"ws://127.0.0.1:{self.port}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.cut()

    def cut(self):
        self.is_open = False
        while self._writers:
            self._writers.pop().transport.abort()

    def restore(self):
        self.is_open = True

    async def _join(self, reader, writer):
        if not self.is_open:
            writer.transport.abort()
            return
        far_end = await asyncio.open_connection(self._target.hostname, self._target.port)
        self._writers += [writer, far_end[1]]
        await asyncio.gather(_copy(reader, far_end[1]), _copy(far_end[0], writer))


async def _copy(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(2**16):
            writer.write(data)
