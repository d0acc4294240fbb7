"""Tells the states that Zigbee2MQTT publishes again from its cache, unretained, from new ones.

Nothing marks them. They follow its `online` message, one for each device, and say what the last
message said. Anything else is taken as new, since an alarm must never be mistaken for the cache.
"""

import contextlib
import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from smarthome_core.fields import State

# When Home Assistant starts, the cache follows `online` at once. After a lost connection none does.
WITHIN_S = 5.0
# At Zigbee2MQTT's own start, its device list and the start of its extensions come between.
WITHIN_S_OF_START = 60.0
CLOCK_TOLERANCE_S = 30.0


class CacheDetector:
    def __init__(self) -> None:
        self._is_sent_at_start = True
        self._is_starting = False
        self._online_at = -math.inf
        self._republished: set[str] = set()
        self._known: dict[str, State] = {}
        self._last_seen: dict[str, float] = {}

    def configure(self, info: Mapping[str, Any]) -> None:
        """From `bridge/info`."""
        with contextlib.suppress(KeyError, TypeError):
            advanced = info["config"]["advanced"]
            switches = (advanced["cache_state"], advanced["cache_state_send_on_startup"])
            self._is_sent_at_start = all(switches)

    def came_online(self, now: float) -> None:
        self._online_at, self._is_starting = now, False
        self._republished.clear()

    def listed_devices(self) -> None:
        self._is_starting = True

    def forget(self, address: str) -> None:
        self._known.pop(address, None)
        self._last_seen.pop(address, None)

    def remember(self, address: str, message: Mapping[str, Any], values: State) -> None:
        self._known[address] = self._known.get(address, {}) | values
        self._last_seen[address] = _last_seen(message)

    def is_cached(
        self,
        address: str,
        message: Mapping[str, Any],
        values: State,
        now: float,
        *,
        is_alarm: bool = False,
    ) -> bool:
        if message.get("action"):  # Zigbee2MQTT keeps no action in its cache.
            return False
        known, last_seen = self._known.get(address, {}), _last_seen(message)
        # The link's quality is added afresh to every message.
        is_same = all(known.get(k) == value for k, value in values.items() if k != "linkquality")
        may_be_repeat = is_same if known else not is_alarm
        if address not in self._republished and self._is_expected(now):
            if self._online_at < last_seen < math.inf:
                return False
            if may_be_repeat or last_seen < self._online_at - CLOCK_TOLERANCE_S:
                self._republished.add(address)
            return address in self._republished
        # At any time, as when the `online` was missed: the device has not been heard since.
        is_unheard = self._last_seen.get(address, last_seen) == last_seen < now - CLOCK_TOLERANCE_S
        return may_be_repeat and is_unheard

    def _is_expected(self, now: float) -> bool:
        if self._is_starting:
            return self._is_sent_at_start and now <= self._online_at + WITHIN_S_OF_START
        return now <= self._online_at + WITHIN_S


def _last_seen(message: Mapping[str, Any]) -> float:
    """Zigbee2MQTT adds it only if it is told to, in milliseconds or in ISO 8601."""
    given = message.get("last_seen")
    if isinstance(given, int | float):
        return given / 1000
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        return datetime.fromisoformat(given or "").timestamp()
    return math.inf
