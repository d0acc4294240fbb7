"""How many calls a front end may have under way: as many as the workers answer promptly."""

import statistics
from collections import deque

# With fewer, a machine that is busy with other work refuses a load that it can carry.
MIN_CALLS = 128
MAX_CALLS = 512
TARGET_S = 0.3
WINDOW_S = 0.5
# Fewer say more about those calls than about the load.
MIN_SAMPLES = 16
GROWTH = 1.03
# The best of so many rates stands for the workers' capacity, which a short stall must not lower.
RATES_KEPT = 50


class ConcurrencyLimit:
    """Calls beyond what the workers can do only wait.

    So when the median latency passes the target, the limit drops to what is answered in that time
    (Little's law), and afterwards it grows back. A lack of answers does not lower it: calls must be
    able to wait out a failover.
    """

    def __init__(self) -> None:
        self.calls = float(MAX_CALLS)
        self.latency_s = 0.0
        """The recent median."""
        self._samples: deque[tuple[float, float]] = deque()
        self._rates = deque[float](maxlen=RATES_KEPT)

    def record(self, now: float, latency_s: float) -> None:
        self._samples.append((now, latency_s))

    def adjust(self, now: float) -> None:
        """Call ten times a second."""
        samples = self._samples
        while samples and samples[0][0] < now - WINDOW_S:
            samples.popleft()
        self.latency_s = statistics.median_low(each for _, each in samples) if samples else 0
        self._rates.append(len(samples) / WINDOW_S)
        if self.latency_s > TARGET_S and len(samples) >= MIN_SAMPLES:
            self.calls = max(min(self.calls, TARGET_S * max(self._rates)), MIN_CALLS)
        else:
            self.calls = min(self.calls * GROWTH, MAX_CALLS)
