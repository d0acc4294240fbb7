"""How many calls a front end may have under way: as many as the workers answer promptly."""

import statistics

MIN_CALLS = 64
MAX_CALLS = 512
TARGET_S = 0.4
ADJUST_EVERY_S = 0.5
MAX_STEP = 0.25


class ConcurrencyLimit:
    """Calls beyond what the workers can do only wait. So the limit follows the median latency.

    Without answers it stays as it is: calls must be able to wait out a failover.
    """

    def __init__(self) -> None:
        self.calls = float(MAX_CALLS)
        self.latency_s = 0.0
        """The recent median."""
        self._samples: list[float] = []
        self._adjust_at = 0.0

    def record(self, latency_s: float) -> None:
        self._samples.append(latency_s)

    def adjust(self, now: float) -> None:
        if now < self._adjust_at or not self._samples:
            return
        self.latency_s = statistics.median_low(self._samples)
        self._samples.clear()
        self._adjust_at = now + ADJUST_EVERY_S
        factor = min(max(TARGET_S / max(self.latency_s, 1e-6), 1 - MAX_STEP), 1 + MAX_STEP)
        self.calls = min(max(self.calls * factor, MIN_CALLS), MAX_CALLS)
