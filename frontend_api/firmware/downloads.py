"""Sends images, so that hundreds of downloads leave the replica free for everyone else."""

import asyncio
import re
import time
from socket import SO_SNDBUF, SOL_SOCKET
from weakref import WeakValueDictionary

from prometheus_client import Counter
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from frontend_api.firmware.chunk_cache import ChunkCache
from frontend_api.firmware.places import Places
from frontend_api.firmware.ranges import wanted_range
from frontend_api.middleware import TRANSPORT
from smarthome_core.errors import PlatformError, Unavailable
from smarthome_core.messages.firmware import CHUNK_BYTES, Image
from smarthome_core.node import Node
from smarthome_core.token_bucket import TokenBucket

CHECKS_AT_ONCE = 32
SLICE_BYTES = 64 * 2**10
BURST_S = 0.02
MAX_STALL_S = 60

SENT = Counter("smarthome_firmware_bytes", "Bytes of firmware images sent.")


class Downloads:
    """A replica's downloads. They share one rate, for which their makers take turns."""

    def __init__(self, node: Node) -> None:
        self.places = Places("downloads", in_all=1000, per_maker=600, per_token=8)
        self.checking = asyncio.Semaphore(CHECKS_AT_ONCE)
        """Held while a device is authorized, so that a crowd cannot take all of our calls."""
        self._node = node
        self._cache = ChunkCache(node.bus.caller.call)
        self._bucket = TokenBucket(1 / (node.settings.firmware_mib_per_s * 2**20), BURST_S)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def read(self, image: Image, start: int, stop: int) -> bytes:
        """The next slice from `start` on. It is a copy, so a slow reader keeps no chunk alive."""
        number, offset = divmod(start, CHUNK_BYTES)
        length = min(stop - start, SLICE_BYTES)
        content = (await self._cache.get(image.id, number))[offset : offset + length]
        async with self._turns.setdefault(image.fleet_id, asyncio.Lock()):
            if self._node.draining:
                raise Unavailable("This replica is stopping.")
            # Even a wait of 0 lets the event loop serve others between two slices.
            await asyncio.sleep(self._bucket.spend(len(content), time.monotonic()))
        return content


class ImageResponse(Response):
    media_type = "application/octet-stream"

    def __init__(self, downloads: Downloads, image: Image, token: str, asked: Headers) -> None:
        etag = f'"{image.sha256}"'
        part = wanted_range(asked, image.size, etag)
        self._downloads, self._image, self._token = downloads, image, token
        self._range = part or range(image.size)
        name = re.sub(r"[^A-Za-z0-9._+-]", "_", f"{image.type}-{image.version}.bin")
        headers = {
            "Content-Length": str(len(self._range)),
            "Content-Disposition": f'attachment; filename="{name}"',
            "Accept-Ranges": "bytes",
            "Cache-Control": "no-store",
            "ETag": etag,
        }
        if part:
            headers["Content-Range"] = f"bytes {part.start}-{part.stop - 1}/{image.size}"
        super().__init__(status_code=206 if part else 200, headers=headers)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        transport: asyncio.Transport = scope[TRANSPORT]
        with self._downloads.places.take(self._image.fleet_id, self._token):
            if not transport.is_closing():
                # Left to grow, the kernel's buffer would hold megabytes for each slow device.
                tcp = transport.get_extra_info("socket")
                tcp.setsockopt(SOL_SOCKET, SO_SNDBUF, 2 * SLICE_BYTES)
            gone = asyncio.create_task(_until_disconnected(receive))
            try:
                await self._send(send, gone)
            except (PlatformError, TimeoutError):
                transport.abort()  # Nothing else can now say that the rest is missing.
                await gone
            finally:
                gone.cancel()

    async def _send(self, send: Send, gone: asyncio.Task[None]) -> None:
        head = {"status": self.status_code, "headers": self.raw_headers}
        await send({"type": "http.response.start", **head})
        at, stop = self._range.start, self._range.stop
        while at < stop and not gone.done():
            content = await self._downloads.read(self._image, at, stop)
            at += len(content)
            async with asyncio.timeout(MAX_STALL_S):
                await send({"type": "http.response.body", "body": content, "more_body": at < stop})
            SENT.inc(len(content))


async def _until_disconnected(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
