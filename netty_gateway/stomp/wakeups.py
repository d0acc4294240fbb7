"""Wakes the tasks that a notice concerns. They also wake by themselves, since notices get lost."""

import asyncio
import contextlib
import math
from collections.abc import Iterable, Iterator

from smarthome_core.bus.endpoint import Bus
from smarthome_core.messages.live import AccessChanged
from smarthome_core.messages.queues import WakeConsumer

ANY_ACCOUNT = "*"


class Wakeups:
    """A key is the id of an account whose access changed, or of a consumer with new messages."""

    def __init__(self, bus: Bus) -> None:
        self._by_key: dict[str, set[asyncio.Event]] = {}
        bus.on(AccessChanged, lambda change: self._wake([ANY_ACCOUNT, *change.user_ids]))
        bus.on(WakeConsumer, lambda wake: self._wake([wake.consumer_id]))
        bus.on_connect.append(lambda: self._wake(self._by_key))

    @contextlib.contextmanager
    def registered(self, event: asyncio.Event, key: str) -> Iterator[None]:
        events = self._by_key.setdefault(key, set())
        events.add(event)
        try:
            yield
        finally:
            events.remove(event)
            if not events:
                del self._by_key[key]

    def _wake(self, keys: Iterable[str]) -> None:
        for key in keys:
            for event in self._by_key.get(key, ()):
                event.set()


async def wait_for_wakeup(event: asyncio.Event, timeout_s: float) -> bool:
    """Return whether it was set. Timeouts end on whole seconds, so that calls share a batch."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout_at(math.floor(asyncio.get_running_loop().time() + timeout_s)):
            await event.wait()
    return event.is_set()
