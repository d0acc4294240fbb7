"""One home's snapshot, taken and encoded once for all who open the home at about the same time."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import msgspec
from msgspec import Raw

from smarthome_core.messages.homes import Role
from smarthome_core.token_bucket import TokenBucket

KEEP_S = 1.0
# For one home in one front end. It bounds the CPU, and the send buffers, that its viewers take.
BYTES_PER_S = 10 * 2**20
BURST_S = 0.25


class EncodedSnapshot:
    """A `Snapshot` as JSON. Viewers differ only in their role, so the devices pass unread."""

    def __init__(self, json: bytes) -> None:
        self._fields = msgspec.json.decode(json, type=dict[str, Raw])
        self._home = msgspec.json.decode(self._fields["home"])
        self._texts: dict[Role, str] = {}
        self.version = msgspec.json.decode(self._fields["version"], type=int)

    def text_for(self, role: Role | None) -> str:
        viewers_role: Role = role or self._home["role"]
        if viewers_role not in self._texts:
            theirs = {**self._fields, "home": self._home | {"role": viewers_role}}
            self._texts[viewers_role] = msgspec.json.encode(theirs).decode()
        return self._texts[viewers_role]


class SharedSnapshots:
    def __init__(self) -> None:
        self._taking = asyncio.Lock()
        self._latest: EncodedSnapshot | None = None
        self._sending = TokenBucket(1 / BYTES_PER_S, BURST_S)

    async def get(self, version: int, take: Callable[[], Awaitable[bytes]]) -> EncodedSnapshot:
        """Return one of at least this version. The caller has checked its viewer's access."""
        async with self._taking:
            if self._latest is None or self._latest.version < version:
                self._latest = EncodedSnapshot(await take())
                asyncio.get_running_loop().call_later(KEEP_S, self._drop, self._latest)
            return self._latest

    def book(self, size: int) -> float:
        """Return the monotonic time at which so many bytes may be sent."""
        now = time.monotonic()
        return now + self._sending.spend(size, now)

    def cancel_booking(self, size: int) -> None:
        self._sending.spend(-size, time.monotonic())

    def _drop(self, snapshot: EncodedSnapshot) -> None:
        if self._latest is snapshot:
            self._latest = None
