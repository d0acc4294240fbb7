"""Ways to divide time into steps."""

from collections.abc import Callable
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from backend_worker.db.tables.homes import homes
from backend_worker.readings.blocks import HOUR_S
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.history import CalendarStep

DAY_S = 24 * HOUR_S
LONGEST_S: dict[CalendarStep, int] = {
    "hour": HOUR_S,
    "day": DAY_S,
    "week": 7 * DAY_S,
    "month": 31 * DAY_S,
}

Steps = Callable[[float], tuple[float, float]]
"""From a time to the start and the end of its step."""

_ZONE = sa.select(homes.c.timezone).where(homes.c.id == sa.bindparam("home_id"))


async def zone_of(work: UnitOfWork, home_id: str) -> ZoneInfo:
    return ZoneInfo(await work.value(_ZONE, home_id=home_id) or "UTC")


def day_of(ts: float) -> float:
    """The start of its day in UTC."""
    return ts // DAY_S * DAY_S


def midnight(day: date, zone: ZoneInfo) -> float:
    return datetime(day.year, day.month, day.day, tzinfo=zone).timestamp()


def fixed_steps(length_s: float) -> Steps:
    def bounds(ts: float) -> tuple[float, float]:
        start = ts // length_s * length_s
        return start, start + length_s

    return bounds


def calendar_steps(step: CalendarStep, zone: ZoneInfo) -> Steps:
    def bounds(ts: float) -> tuple[float, float]:
        day = datetime.fromtimestamp(ts, zone).date()
        while True:  # Clocks that go back across midnight show a date that has already ended.
            first, day = _dates(step, day)
            if (end := midnight(day, zone)) > ts:
                return midnight(first, zone), end

    return _local_hours(zone) if step == "hour" else bounds


def _dates(step: CalendarStep, day: date) -> tuple[date, date]:
    """The first day of its step, and of the next."""
    if step == "month":
        first = day.replace(day=1)
        return first, (first + timedelta(days=31)).replace(day=1)
    if step == "week":
        first = day - timedelta(days=day.weekday())
        return first, first + timedelta(days=7)
    return day, day + timedelta(days=1)


def _local_hours(zone: ZoneInfo) -> Steps:
    def start_of(ts: float) -> float:
        offset = datetime.fromtimestamp(ts, zone).utcoffset() or timedelta()
        shift_s = offset.total_seconds() % HOUR_S
        return (ts + shift_s) // HOUR_S * HOUR_S - shift_s

    def bounds(ts: float) -> tuple[float, float]:
        start = start_of(ts)
        # Where clocks move by half an hour, the hour after the change is short.
        before = start_of(start)
        return start if before == start else before + HOUR_S, start + HOUR_S

    return bounds
