"""One device's commands: one at a time, and none that is expired or older than the last."""

import asyncio
import inspect
import math
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from smarthome.client.clock import CloudClock
from smarthome.client.errors import NoAnswer, Refused
from smarthome.client.values import State, Value, checked

SetHandler = Callable[[State], Mapping[str, Value] | Awaitable[Mapping[str, Value] | None] | None]


class Orders:
    """Runs the `set` commands of one device through its `on_set` handler."""

    def __init__(self, on_set: SetHandler | None, clock: CloudClock) -> None:
        self.on_set = on_set
        self._clock = clock
        self._device_id: str | None = None
        self._seq = -math.inf
        self._lock = asyncio.Lock()

    async def carry_out(self, params: dict[str, Any]) -> dict[str, Any] | None:
        """Return the result of a `set`, or None to leave it unanswered."""
        if self.on_set is None:
            raise Refused("This device takes no commands.")
        async with self._lock:
            if not self._is_current(params):
                return None
            try:
                outcome = self.on_set(dict(params["state"]))
                state = await outcome if inspect.isawaitable(outcome) else outcome
            except NoAnswer:
                return None
            return {
                "state": checked(params["state"] if state is None else state),
                "ts": self._clock.stamp(),
            }

    def _is_current(self, params: dict[str, Any]) -> bool:
        seq, expires_at = params.get("seq"), params.get("expires_at")
        if expires_at is not None and expires_at <= self._clock.now():
            return False
        # A claimed unit, or a child that was deleted and described again, is a new device.
        if params.get("device_id") != self._device_id:
            self._device_id, self._seq = params.get("device_id"), -math.inf
        if seq is not None:
            if seq <= self._seq:
                return False
            self._seq = seq
        return True
