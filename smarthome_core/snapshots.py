"""One home's snapshot, taken and encoded once for all who open the home at about the same time."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from smarthome_core.messages.homes import Role
from smarthome_core.messages.live import Snapshot
from smarthome_core.token_bucket import TokenBucket

KEEP_S = 1.0
# For one home in one front end. It bounds the CPU, and the send buffers, that its viewers take.
BYTES_PER_S = 10 * 2**20
BURST_S = 1.0


class EncodedSnapshot:
    """Viewers differ only in their role."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.version = snapshot.version
        self._snapshot = snapshot
        self._texts: dict[Role, str] = {}

    def text_for(self, role: Role | None) -> str:
        home = self._snapshot.home
        if (role := role or home.role) not in self._texts:
            theirs = {"home": home.model_copy(update={"role": role})}
            self._texts[role] = self._snapshot.model_copy(update=theirs).model_dump_json()
        return self._texts[role]


class SharedSnapshots:
    def __init__(self) -> None:
        self._taking = asyncio.Lock()
        self._latest: EncodedSnapshot | None = None
        self._sending = TokenBucket(1 / BYTES_PER_S, BURST_S)

    async def get(self, version: int, take: Callable[[], Awaitable[Snapshot]]) -> EncodedSnapshot:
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
