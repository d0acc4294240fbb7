"""Tells the states that Zigbee2MQTT publishes again from its cache, unretained, from new ones.

Nothing marks them. They follow its `online` message, one for each device, and say what the last
message said. Anything else is taken as new, since an alarm must never be mistaken for the cache.
"""

import contextlib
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
        self._online_at = float("-inf")
        self._republished: set[str] = set()
        self._known: dict[str, State] = {}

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

    def remember(self, address: str, values: State) -> None:
        self._known[address] = self._known.get(address, {}) | values

    def is_cached(
        self, address: str, message: Mapping[str, Any], values: State, now: float
    ) -> bool:
        if self._is_starting:
            is_expected = self._is_sent_at_start and now <= self._online_at + WITHIN_S_OF_START
        else:
            is_expected = now <= self._online_at + WITHIN_S
        # Zigbee2MQTT keeps no action in its cache.
        if not is_expected or address in self._republished or message.get("action"):
            return False
        known = self._known.get(address, {})
        # The link's quality is added afresh to every message.
        is_same = not known or all(
            known.get(key) == value for key, value in values.items() if key != "linkquality"
        )
        if is_same or _last_seen(message) < self._online_at - CLOCK_TOLERANCE_S:
            self._republished.add(address)
        return address in self._republished


def _last_seen(message: Mapping[str, Any]) -> float:
    """Zigbee2MQTT adds it only if it is told to, in milliseconds or in ISO 8601."""
    given = message.get("last_seen")
    if isinstance(given, int | float):
        return given / 1000
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        return datetime.fromisoformat(given or "").timestamp()
    return float("inf")
