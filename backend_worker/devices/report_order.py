"""Decides which of a report's values are the newest, without trusting the device's clock.

`boot` and `seq` decide where they can. Otherwise two times of the device's own are compared, and a
time of its own is compared with one of ours only after allowing for how far its clock is behind.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from backend_worker.readings.store import TICK_S
from smarthome_core.messages.sessions import Answer, Report

MAX_BOOTS = 8
# A device's time and ours may differ by this much, beyond its known lag.
DRIFT_S = 30.0
# A clock that is corrected steps back by less than this.
CLOCK_STEP_S = 10.0
# A clock that has not been seen yet may be slow by this much.
UNKNOWN_CLOCK_S = 45 * 60.0
# Reports with the same lag are live: a backlog's lag shrinks as it is sent.
SAME_LAG_S = 2.0
SAME_LAG_PER_S = 2e-3
JITTER_S = 0.1
STEADY_AFTER_S = 10.0
UNTIMED_STEADY_AFTER_S = 60.0
UNTIMED_STEADY_AFTER_REPORTS = 3
MAX_SHIFTED = 20


class Stamp(NamedTuple):
    """Where a current value came from."""

    boot: int = 0
    seq: int | None = None
    own_ts: float | None = None
    is_answer: bool = False


class Placement(NamedTuple):
    ts: float
    """Its time in history."""
    fresh: list[str]
    clock_lag_s: float
    """How much later than `ts` it was probably measured, if that is more than drift."""
    misplaced: list[tuple[float, int, float]]
    """Earlier readings to move back to their own times: each time, number and own time."""


@dataclass(slots=True)
class _Arrival:
    at: float
    own_ts: float | None
    boot: int
    seq: int | None
    is_numbered: bool
    measured_at: float
    is_synced: bool
    """Its time is on our own clock."""


@dataclass
class ReportOrder:
    """What a device's reports have shown so far. It is stored with the device."""

    boots: dict[str, int] = field(default_factory=dict)
    highest_seqs: dict[str, int] = field(default_factory=dict)
    stamps: dict[str, Stamp] = field(default_factory=dict)
    null_times: dict[str, float] = field(default_factory=dict)
    """Of each key's latest `null` in history."""
    clock_lag_s: float | None = None
    """How far its clock is behind, if that is known."""
    shift_s: float = 0
    """What history adds to its times. Only a report that is out of order without it sets this."""
    shifted: list[tuple[float, int, float]] = field(default_factory=list)
    """Readings that got the shift before it was confirmed."""
    lag_s: float | None = None
    lag_since: float = 0
    is_catching_up: bool = False
    stale_since: float | None = None
    stale_reports: int = 0

    def is_repeat(self, entry: Report | Answer) -> bool | None:
        """By its numbers, for a report whose fingerprint may have gone. `None`: they cannot say."""
        if entry.kind == "answer" or entry.boot is None or entry.seq is None or not self.boots:
            return None
        highest = self.highest_seqs.get(entry.boot, -1)
        return None if entry.seq < highest else entry.seq == highest

    def newly_unread(
        self, unread: Collection[str], ts: float, times: Mapping[str, float]
    ) -> list[str]:
        """Only the first `null` after a value says anything: it ends the time for which it held."""
        nulls = self.null_times
        news = [key for key in unread if not times.get(key, 0) < nulls.get(key, 0) <= ts]
        self.null_times = nulls | {key: max(ts, nulls.get(key, 0)) for key in news}
        return news

    def place(
        self,
        entry: Report | Answer,
        keys: Collection[str],
        times: Mapping[str, float],
        *,
        number: int,
        now: float,
        session_opened_at: float,
        command_sent_at: float | None,
    ) -> Placement:
        """`times` are those of the current values, and `number` is the one that this will get."""
        misplaced: list[tuple[float, int, float]] = []
        arrival = self._arrival(entry, now)
        is_synced, is_steady = arrival.is_synced, False
        if arrival.own_ts is not None and not is_synced:
            is_first = self.lag_s is None
            is_steady, misplaced = self._learn_clock(arrival, arrival.own_ts)
            # A backlog would have begun as soon as the connection was open.
            is_unprompted = 0 < session_opened_at < arrival.at - DRIFT_S
            is_near = arrival.is_numbered and arrival.at - arrival.own_ts <= UNKNOWN_CLOCK_S
            if is_first and self.clock_lag_s is None and (is_unprompted or is_near):
                arrival.measured_at = arrival.at
        fresh = [
            key
            for key in keys
            if key not in times
            or (command_sent_at is not None and times[key] <= command_sent_at)
            or self._follows(arrival, key, times[key], session_opened_at)
        ]
        if len(fresh) == len(keys):
            self.stale_since, self.stale_reports = None, 0
        elif not is_synced and self._is_stuck(arrival, is_steady):
            # Its counter or its clock went back without a new `boot` to say so.
            fresh, self.stamps, self.stale_since, self.stale_reports = list(keys), {}, None, 0

        ts = arrival.at
        if arrival.own_ts is not None:
            ts = min(arrival.own_ts + (0 if is_synced else self.shift_s), arrival.at)
        elif stale := [times[key] for key in keys if key not in fresh]:
            ts = min(ts, min(stale) - TICK_S)
        if fresh and ts < max(times.values(), default=0):
            ts = self._in_order(arrival, ts, fresh, times, session_opened_at, is_steady)
        ts = round(ts, 6)
        is_unconfirmed = self.shift_s and self.lag_s == self.shift_s and not is_steady
        if is_unconfirmed and arrival.own_ts is not None and not is_synced:
            self.shifted = [*self.shifted, (ts, number, arrival.own_ts)][:MAX_SHIFTED]
        if entry.kind == "report":
            self.stamps |= dict.fromkeys(fresh, Stamp(arrival.boot, arrival.seq, arrival.own_ts))
        else:
            for key in fresh:
                boot, seq = self._stamp(key)[:2]
                seq = seq if boot == arrival.boot else None
                self.stamps[key] = Stamp(arrival.boot, seq, arrival.own_ts, is_answer=True)
        lag_s = arrival.measured_at - ts
        return Placement(ts, fresh, lag_s if lag_s > DRIFT_S else 0, misplaced)

    def stored(self, keys: Collection[str]) -> dict[str, Any]:
        """As JSON, for a device that has values of these keys."""
        stamps = {key: [*stamp] for key, stamp in self.stamps.items() if key in keys}
        fields = vars(self) | {"stamps": stamps}
        return {name: value for name, value in fields.items() if value != _DEFAULTS[name]}

    def _arrival(self, entry: Report | Answer, now: float) -> _Arrival:
        is_synced = entry.received_at is None
        at = max(now, entry.ts) if entry.received_at is None else entry.received_at
        own_ts = None if entry.ts == entry.received_at else entry.ts
        boot = max(self.boots.values(), default=0)
        if entry.kind == "report" and entry.boot is not None:
            if entry.boot not in self.boots:
                self._add_boot(entry.boot, boot + 1, at - entry.ts)
            if entry.seq is not None and entry.seq > self.highest_seqs.get(entry.boot, -1):
                self.highest_seqs = self.highest_seqs | {entry.boot: entry.seq}
                # An earlier boot goes on, so the old times under the later one were a backlog's.
                if self.boots[entry.boot] < boot and own_ts is None and (self.lag_s or 0) > DRIFT_S:
                    self._add_boot(entry.boot, boot + 1, 0)
        if entry.kind == "answer" or entry.boot is None or is_synced:
            return _Arrival(at, own_ts, boot, None, False, entry.ts, is_synced)
        return _Arrival(at, own_ts, self.boots[entry.boot], entry.seq, True, entry.ts, False)

    def _add_boot(self, name: str, number: int, lag_s: float) -> None:
        recent = {key: each for key, each in self.boots.items() if each > number - MAX_BOOTS}
        self.boots = recent | {name: number}
        self.highest_seqs = {key: seq for key, seq in self.highest_seqs.items() if key in recent}
        self.shifted, self.is_catching_up = [], False
        if abs(lag_s - self.shift_s) > DRIFT_S:
            self.shift_s = 0
        if self.lag_s is not None and abs(lag_s - self.lag_s) > DRIFT_S:
            self.lag_s = self.clock_lag_s = None

    def _learn_clock(
        self, arrival: _Arrival, own_ts: float
    ) -> tuple[bool, list[tuple[float, int, float]]]:
        """Return whether its lag has been steady, and the readings that were shifted wrongly."""
        lag_s, misplaced = arrival.at - own_ts, []
        lasted_s = arrival.at - self.lag_since
        margin_s = SAME_LAG_S + SAME_LAG_PER_S * lasted_s
        before_s = lag_s if self.lag_s is None else self.lag_s
        is_same = self.lag_s is not None and abs(lag_s - before_s) <= margin_s
        is_steady = is_same and lasted_s >= STEADY_AFTER_S
        if not is_same:
            is_newest_first = DRIFT_S < before_s < lag_s - lasted_s - DRIFT_S
            self.is_catching_up = DRIFT_S < lag_s < before_s or is_newest_first
            if lag_s < self.shift_s - SAME_LAG_S or (is_newest_first and self.shifted):
                self.shift_s = 0
                if self.is_catching_up and self.shifted:  # It was a backlog, not a slow clock.
                    misplaced, self.clock_lag_s = self.shifted, 0
            self.lag_s, self.lag_since = lag_s, arrival.at
        if is_steady or not is_same:
            self.shifted = []
        if is_steady:
            self.is_catching_up = False
            self.lag_s, self.lag_since = lag_s, arrival.at - STEADY_AFTER_S  # To follow a drift.
        if is_steady or lag_s < (DRIFT_S if self.clock_lag_s is None else self.clock_lag_s):
            self.clock_lag_s = lag_s
        # Old readings a second apart have nearly the same lag too.
        is_credible = lag_s <= UNKNOWN_CLOCK_S or lag_s >= before_s - JITTER_S
        if self.clock_lag_s is not None:
            arrival.measured_at += self.clock_lag_s
        elif is_same and is_credible and not self.is_catching_up:
            arrival.measured_at = arrival.at
        return is_steady, misplaced

    def _follows(self, arrival: _Arrival, key: str, ts: float, session_opened_at: float) -> bool:
        """Whether this came after the current value of `key`, whose time is `ts`."""
        if (by_number := self._follows_by_number(arrival, key, ts, session_opened_at)) is not None:
            return by_number
        stamp = self._stamp(key)
        if arrival.own_ts is not None and stamp.own_ts is not None:
            age_s = arrival.at - arrival.own_ts - (self.clock_lag_s or 0)
            is_live = not arrival.is_synced and age_s < CLOCK_STEP_S
            return is_live or arrival.own_ts >= stamp.own_ts
        is_unknown = stamp.is_answer and self.clock_lag_s is None and arrival.own_ts is not None
        return arrival.measured_at >= ts - (UNKNOWN_CLOCK_S if is_unknown else DRIFT_S)

    def _follows_by_number(
        self, arrival: _Arrival, key: str, ts: float, session_opened_at: float
    ) -> bool | None:
        stamp = self._stamp(key)
        if not arrival.is_numbered:
            return None
        if arrival.boot < stamp.boot:
            # Boots are numbered as they are first seen, which may not be as they happened.
            return arrival.own_ts is not None and arrival.own_ts > ts
        # An answer has no number, and can overtake a backlog on its connection.
        may_have_overtaken = stamp.is_answer and ts >= session_opened_at
        if arrival.boot > stamp.boot:
            return None if may_have_overtaken else True
        if arrival.seq is None or stamp.seq is None:
            return None
        if arrival.seq < stamp.seq:
            return False
        return None if stamp.is_answer else True

    def _is_stuck(self, arrival: _Arrival, is_steady: bool) -> bool:
        """Whether live reports keep being taken for old ones."""
        if self.stale_since is None:
            self.stale_since = arrival.at
        stale_s = arrival.at - self.stale_since
        self.stale_reports += 1
        if arrival.own_ts is None:
            is_long = stale_s >= UNTIMED_STEADY_AFTER_S
            return is_long and self.stale_reports >= UNTIMED_STEADY_AFTER_REPORTS
        return is_steady and stale_s >= STEADY_AFTER_S

    def _in_order(
        self,
        arrival: _Arrival,
        ts: float,
        fresh: Collection[str],
        times: Mapping[str, float],
        session_opened_at: float,
        is_steady: bool,
    ) -> float:
        """A time before that of an earlier report is wrong, so the time of arrival is taken."""
        earlier = [
            at
            for key, at in times.items()
            if key in fresh or self._follows_by_number(arrival, key, at, session_opened_at)
        ]
        if ts >= (latest := max(earlier, default=0)) or (self.is_catching_up and not is_steady):
            return ts
        if arrival.own_ts is not None and arrival.at - arrival.own_ts > DRIFT_S:
            self.shift_s = self.clock_lag_s = self.lag_s = arrival.at - arrival.own_ts
        return max(arrival.at, latest)

    def _stamp(self, key: str) -> Stamp:
        return Stamp(*self.stamps.get(key, ()))


_DEFAULTS = vars(ReportOrder())
