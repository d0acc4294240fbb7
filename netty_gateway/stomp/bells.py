"""Wakes the tasks that a notice concerns. They also wake by themselves, since notices get lost."""

import asyncio
import contextlib
import math
from collections.abc import Iterable, Iterator

from smarthome_core.bus.endpoint import Bus
from smarthome_core.messages.live import AccessChanged
from smarthome_core.messages.queues import WakeConsumer

ANY_ACCOUNT = "*"


class Bells:
    """A key is the id of an account whose access changed, or of a consumer with news."""

    def __init__(self, bus: Bus) -> None:
        self._by_key: dict[str, set[asyncio.Event]] = {}
        bus.on(AccessChanged, lambda change: self._ring([ANY_ACCOUNT, *change.user_ids]))
        bus.on(WakeConsumer, lambda wake: self._ring([wake.consumer_id]))
        bus.on_connect.append(lambda: self._ring(self._by_key))

    @contextlib.contextmanager
    def hung(self, bell: asyncio.Event, key: str) -> Iterator[None]:
        bells = self._by_key.setdefault(key, set())
        bells.add(bell)
        try:
            yield
        finally:
            bells.remove(bell)
            if not bells:
                del self._by_key[key]

    def _ring(self, keys: Iterable[str]) -> None:
        for key in keys:
            for bell in self._by_key.get(key, ()):
                bell.set()


async def doze(bell: asyncio.Event, longest_s: float) -> bool:
    """Return whether it rang. Sleepers wake on whole seconds, so that their calls share a batch."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout_at(math.floor(asyncio.get_running_loop().time() + longest_s)):
            await bell.wait()
    return bell.is_set()
