"""Exact figures for a load test, and its verdict. Locust's own percentiles are rounded."""

import math
from array import array
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

# Locust's request types for what is not an ordinary HTTP request.
SIGN_UP = "SIGN-UP"
DEVICE = "DEVICE"

SLOW_S = 5.0
THINK_S = (2.0, 4.0)
REPORT_EVERY_S = 10.0
WEIGHTS = {
    "switch_plug": 25,
    "read_history": 15,
    "read_device": 25,
    "list_devices": 15,
    "list_homes": 5,
    "list_rooms": 5,
    "rename_device": 5,
    "rename_room": 5,
}
"""The mix of requests, in percent."""
# 500 users offer 167 requests/s, and 150 must be served.
MIN_SHARE_SERVED = 0.9


def offered_per_s(users: int) -> float:
    return users / (sum(THINK_S) / 2)


@dataclass(frozen=True)
class Figures:
    requests: int
    per_s: float
    """Of those that succeeded."""
    mean_ms: float
    p95_ms: float
    p99_ms: float
    max_ms: float
    failures: int


@dataclass
class Samples:
    times_ms: "array[float]" = field(default_factory=lambda: array("d"))
    failures: int = 0

    def figures(self, seconds: float) -> Figures:
        ordered = sorted(self.times_ms) or [0.0]

        def percentile(share: float) -> float:
            return round(ordered[math.ceil(share * len(ordered)) - 1], 1)

        return Figures(
            requests=len(self.times_ms),
            per_s=round((len(self.times_ms) - self.failures) / seconds, 1) if seconds else 0.0,
            mean_ms=round(sum(ordered) / len(ordered), 1),
            p95_ms=percentile(0.95),
            p99_ms=percentile(0.99),
            max_ms=percentile(1),
            failures=self.failures,
        )


class LoadStats:
    """Figures describe the hold, but a failure or a slow response counts whenever it happens."""

    def __init__(self, users: int) -> None:
        self.users = users
        self.holding = False
        self.ramp_s = 0.0
        self.hold_s = 0.0
        self.generator_cores = 0.0
        self.problems: list[str] = []
        self._groups = {name: Samples() for name in ("hold", "reports", "sign_up", "outside_hold")}
        self._mix: Counter[str] = Counter()
        self._errors: Counter[str] = Counter()
        self._slow = 0

    def add(self, request_type: str, name: str, time_ms: float, error: object) -> None:
        if request_type == SIGN_UP:
            group = "sign_up"
        elif not self.holding:
            group = "outside_hold"
        elif request_type == DEVICE:
            group = "reports"
        else:
            group = "hold"
            self._mix[f"{request_type} {name}"] += 1
        samples = self._groups[group]
        samples.times_ms.append(time_ms)
        self._slow += time_ms >= SLOW_S * 1000
        if error:
            samples.failures += 1
            self._errors[f"{request_type} {name}: {error}"] += 1

    def summary(self) -> dict[str, Any]:
        spans = {"hold": self.hold_s, "reports": self.hold_s}
        figures = {
            name: samples.figures(spans.get(name, self.ramp_s))
            for name, samples in self._groups.items()
        }
        offered = offered_per_s(self.users)
        problems = list(self.problems)
        if self._errors:
            problems.append(f"{self._errors.total():,} requests failed.")
        if self._slow:
            problems.append(f"{self._slow:,} responses took {SLOW_S:g} s or more.")
        # Rounded down, so that a short run with few users is not failed by a fraction.
        needed = max(1, math.floor(offered * MIN_SHARE_SERVED * self.hold_s))
        if (served := figures["hold"].requests - figures["hold"].failures) < needed:
            problems.append(f"Too few requests during the hold: {served:,} of {needed:,} needed.")
        return {
            "users": self.users,
            "ramp_s": round(self.ramp_s, 1),
            "hold_s": round(self.hold_s, 1),
            "offered_per_s": round(offered, 1),
            "generator_cores": round(self.generator_cores, 2),
            **{name: asdict(item) for name, item in figures.items()},
            "mix": dict(self._mix.most_common()),
            "errors": dict(self._errors.most_common(20)),
            "problems": problems,
            "passed": not problems,
        }
