"""A span summarises consecutive readings of one property.

It covers the time from its first reading to its last, and depends on nothing outside. So a late
reading changes one span, and what holds between two spans is worked out when they are read.
"""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from backend_worker.history.meters import Sample, thin
from backend_worker.history.steps import Steps
from backend_worker.readings.blocks import Reading
from backend_worker.readings.marks import MARK, MarkKind

_NUMERIC = (int, float, bool)

Value = tuple[float, int, float | None]
"""A time, a number, and the property's value unless there was none."""


class Span(NamedTuple):
    """Stored as a list, so the order of the fields is part of the format."""

    ts: float
    number: int
    last_ts: float
    readings: int
    first: float | None
    last: float | None
    low: float | None
    high: float | None
    area: float
    """The values' integral over time."""
    held_s: float
    samples: list[Sample] | None
    """For a meter, unless `first` and `last` say it all."""


class Mark(NamedTuple):
    ts: float
    number: int
    kind: MarkKind


class Series(NamedTuple):
    device_id: str
    key: str
    meter_scale: float | None = None
    """For a meter: see `meters.scale_of`."""


def marks_in(readings: Sequence[Reading]) -> list[Mark]:
    return [
        Mark(ts, number, state[MARK])
        for ts, number, state in readings
        if state.get(MARK, "revised") != "revised"
    ]


def spans_in(
    readings: Sequence[Reading], marks: Sequence[Mark], series: Series, steps: Steps
) -> Iterator[Span]:
    """A span for each step that has readings. A mark ends one too, so that none lies inside."""
    key = series.key
    values: list[Value] = [
        (ts, number, state[key] + 0 if type(state[key]) in _NUMERIC else None)
        for ts, number, state in readings
        if key in state
    ]
    start = 0
    while start < len(values):
        ts, number, _ = values[start]
        end: tuple[float, int] = (steps(ts)[1], 0)
        if (following := bisect.bisect(marks, (ts, number))) < len(marks):
            end = min(end, marks[following][:2])
        stop = bisect.bisect(values, end, start + 1)
        yield _span_of(values[start:stop], series.meter_scale)
        start = stop


def _span_of(values: Sequence[Value], meter_scale: float | None) -> Span:
    (ts, number, first), (last_ts, _, last) = values[0], values[-1]
    known = [value for _, _, value in values if value is not None]
    area = held_s = 0.0
    for (since, _, value), (until, _, _) in itertools.pairwise(values):
        if value is not None:
            area += value * (until - since)
            held_s += until - since
    samples = None
    if meter_scale is not None:
        samples = thin([(at, value) for at, _, value in values if value is not None], meter_scale)
        if len(samples) <= 2 and first is not None and last is not None:
            samples = None
    low, high = min(known, default=None), max(known, default=None)
    return Span(ts, number, last_ts, len(known), first, last, low, high, area, held_s, samples)


def samples_of(span: Span) -> list[Sample]:
    if span.samples is not None:
        return [(ts, value, is_next) for ts, value, is_next in span.samples]  # Stored as lists.
    ends = [(span.ts, span.first, True), (span.last_ts, span.last, span.readings == 2)]
    return [
        (ts, value, is_next)
        for ts, value, is_next in ends[: 1 if span.ts == span.last_ts and span.readings < 2 else 2]
        if value is not None
    ]
