"""A TCP relay on loopback, by which a test cuts a device off from the gateway."""

import asyncio
import contextlib
import math
from urllib.parse import urlsplit


class Relay:
    def __init__(self, gateway_url):
        self._target = urlsplit(gateway_url)
        self._writers = []
        self.is_open = True
        self.break_after = None
        """The next connection ends when the gateway has sent this many bytes on it."""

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
        limit, self.break_after = self.break_after or math.inf, None
        await asyncio.gather(copy(reader, far_end[1]), copy(far_end[0], writer, limit))


async def copy(reader, writer, limit=math.inf):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(min(2**16, limit)):
            limit -= len(data)
            writer.write(data)
