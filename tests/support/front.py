"""A server on loopback in front of a deployment. It can be away, or have another release's app."""

import asyncio
import contextlib
import mimetypes
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from support.relay import Relay, copy

_PASSED_ON = ("content-type", "cache-control", "content-security-policy")


class Front(Relay):
    def __init__(self, url):
        super().__init__(url)
        self.asked = []
        self.hangs = False
        self._build = None

    async def __aenter__(self):
        self._http = httpx.AsyncClient(base_url=self._target.geturl(), trust_env=False)
        await super().__aenter__()
        self.url = self.url.replace("ws", "http")
        return self

    async def __aexit__(self, *_):
        await super().__aexit__()
        await self._http.aclose()

    def serve(self, build):
        """From now on the app is the one in this folder, and the deployment's own is gone."""
        self._build = build

    async def _join(self, reader, writer):
        self._writers.append(writer)
        with contextlib.suppress(OSError, EOFError), contextlib.closing(writer):
            head = await reader.readuntil(b"\r\n\r\n")
            path = urlsplit(head.split()[1].decode()).path
            if self.hangs:
                await reader.read()
            elif self.is_open and path.startswith("/api/"):
                await self._pass_on(head, reader, writer)
            elif self.is_open:
                self.asked.append(path)
                writer.write(await self._file(path))

    async def _pass_on(self, head, reader, writer):
        far_end = await asyncio.open_connection(self._target.hostname, self._target.port)
        self._writers.append(far_end[1])
        far_end[1].write(head.replace(b"Connection: keep-alive", b"Connection: close"))
        await asyncio.gather(copy(reader, far_end[1]), copy(far_end[0], writer))

    async def _file(self, path):
        real = await self._http.get(path if self._build is None else "/")
        status, body = real.status_code, real.content
        headers = {name: real.headers[name] for name in _PASSED_ON if name in real.headers}
        if self._build:
            file = self._build / (path[1:] if Path(path).suffix else "index.html")
            status, body = (200, file.read_bytes()) if file.is_file() else (404, b"")
            headers["content-type"] = mimetypes.guess_type(file)[0]
        lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}", "Connection: close"]
        lines += [f"{name}: {value}" for name, value in headers.items()]
        return "\r\n".join([*lines, f"Content-Length: {len(body)}", "", ""]).encode() + body
