"""A roll-out is many downloads of one image, so a replica fetches each chunk once."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable

from frontend_api.firmware.patience import patiently
from smarthome_core.messages.firmware import CHUNK_BYTES, MAX_IMAGE_BYTES, Chunk, GetChunk

MAX_CHUNKS = 2 * MAX_IMAGE_BYTES // CHUNK_BYTES
KEEP_S = 120
FETCHES_AT_ONCE = 2

_Key = tuple[str, int]


class ChunkCache:
    """Chunks never change, and every request is authorized anew, so none needs invalidating."""

    def __init__(self, call: Callable[[GetChunk], Awaitable[Chunk]]) -> None:
        self._call = call
        self._chunks: OrderedDict[_Key, asyncio.Task[Chunk]] = OrderedDict()
        self._fetching = asyncio.Semaphore(FETCHES_AT_ONCE)

    async def get(self, firmware_id: str, number: int) -> bytes:
        key = (firmware_id, number)
        if fetch := self._chunks.get(key):
            self._chunks.move_to_end(key)
        else:
            fetch = self._chunks[key] = asyncio.create_task(self._fetch(*key))
            fetch.add_done_callback(lambda done: self._expire(key, done))
            if len(self._chunks) > MAX_CHUNKS:
                self._chunks.popitem(last=False)
        # Others wait for the same fetch, so a download that is cancelled must not cancel it.
        return (await asyncio.shield(fetch)).content

    async def _fetch(self, firmware_id: str, number: int) -> Chunk:
        async def attempt() -> Chunk:
            async with self._fetching:
                return await self._call(GetChunk(firmware_id=firmware_id, number=number))

        return await patiently(attempt)

    def _expire(self, key: _Key, fetch: asyncio.Task[Chunk]) -> None:
        if fetch.cancelled() or fetch.exception():
            self._chunks.pop(key, None)
        else:
            asyncio.get_running_loop().call_later(KEEP_S, self._chunks.pop, key, None)
