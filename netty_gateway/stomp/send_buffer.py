"""The frames that wait for one client to read them."""

import asyncio
import time
from collections import deque

from netty_gateway.stomp.links import Link

# Past the first, queues deliver no more. Topics cannot wait, so past the second the client goes.
HIGH_WATER_BYTES = 256 * 2**10
MAX_UNSENT_BYTES = 8 * 2**20
STALLED_AFTER_S = 30.0
WRITE_BYTES = 64 * 2**10


class SendBuffer:
    def __init__(self, link: Link) -> None:
        self.has_room = asyncio.Event()
        self.has_room.set()
        self.sent_at = time.monotonic()
        self._link = link
        self._frames: deque[bytes] = deque()
        self._unsent_bytes = 0
        self._writing_since: float | None = None
        self._closed = False
        self._has_work = asyncio.Event()

    @property
    def is_full(self) -> bool:
        return self._unsent_bytes > MAX_UNSENT_BYTES

    @property
    def is_stalled(self) -> bool:
        since = self._writing_since
        return since is not None and time.monotonic() - since > STALLED_AFTER_S

    def put(self, frame: bytes) -> None:
        if not self._closed:
            self._frames.append(frame)
            self._unsent_bytes += len(frame)
            self._has_work.set()
            if self._unsent_bytes > HIGH_WATER_BYTES:
                self.has_room.clear()

    def discard_unsent(self) -> None:
        self._frames.clear()
        self._unsent_bytes = 0

    def close(self) -> None:
        self._closed = True
        self._has_work.set()

    async def run(self) -> None:
        """Write until it is closed and empty, or until the client is gone."""
        try:
            while self._frames or not self._closed:
                if self._frames:
                    await self._write_some()
                else:
                    self._has_work.clear()
                    await self._has_work.wait()
            await self._link.finish()
        except OSError:
            self._closed = True
            self._writing_since = None
            self.discard_unsent()
            self.has_room.clear()

    async def _write_some(self) -> None:
        frames, size = [], 0
        while self._frames and size < WRITE_BYTES:
            frames.append(self._frames.popleft())
            size += len(frames[-1])
        self._unsent_bytes -= size
        self.sent_at = self._writing_since = time.monotonic()
        await self._link.write(frames)
        self._writing_since = None
        if self._unsent_bytes <= HIGH_WATER_BYTES:
            self.has_room.set()
