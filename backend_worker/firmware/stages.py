"""A roll-out's arithmetic: the size of a stage, the pace, and when failures are too many."""

import math
from fractions import Fraction

from backend_worker.db.schema import Row
from smarthome_core.messages.rollouts import RolloutCounts

# Or the very first failure of a slow roll-out would be 100%.
SMALLEST_SAMPLE = 20
# Unused pace is kept for this long, which bridges the time between two reviews.
BURST_S = 2.0


def size_of_stage(percent: float, in_use: int) -> int:
    return max(1, math.ceil(Fraction(str(percent)) * in_use / 100))


def reached(counts: RolloutCounts) -> int:
    return under_way(counts) + counts.succeeded + counts.failed + counts.cancelled


def under_way(counts: RolloutCounts) -> int:
    return counts.offered + counts.downloading + counts.installing


def room_in_stage(rollout: Row, counts: RolloutCounts) -> float:
    is_last = rollout.stage == len(rollout.stages) - 1
    if is_last:
        return math.inf
    # A device that joined a stage while it soaks would get less of the soak than the others.
    return 0 if rollout.next_stage_at else max(0, rollout.stage_size - reached(counts))


def reason_to_halt(rollout: Row, counts: RolloutCounts, excused: RolloutCounts) -> str | None:
    failed = counts.failed - excused.failed
    tried = reached(counts) - reached(excused)
    sample = max(tried, min(SMALLEST_SAMPLE, rollout.stage_size - reached(excused)), 1)
    if failed * 100 <= rollout.max_failure_percent * sample:
        return None
    since = " since it was resumed" if reached(excused) else ""
    share = f"{failed} of {tried} updates{since} had failed"
    return f"It halted when {share}. The limit is {rollout.max_failure_percent:g}%."


class Pace:
    """A token bucket whose whole state is one time."""

    def __init__(self, rollout: Row, now: float) -> None:
        self._interval_s: float = 60 / rollout.per_minute
        self._now = now
        self.used_until: float = max(rollout.paced_until, now - max(BURST_S, self._interval_s))

    def allowance(self) -> int:
        # The margin is for the rounding of times, which would cost a slow pace its one offer.
        return max(0, math.floor((self._now - self.used_until + 1e-4) / self._interval_s))

    def spend(self, offers: int) -> None:
        self.used_until += offers * self._interval_s

    def next_at(self) -> float:
        return self.used_until + self._interval_s
