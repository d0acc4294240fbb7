"""Energy per local day, from a meter that rises and now and then starts again from zero.

It is worked out when it is asked for. So a report costs nothing extra, and late readings and a
change of time zone need no repair.
"""

import time
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from backend_worker.db.dialects import number_at
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.history import readings
from backend_worker.db.tables.homes import homes
from backend_worker.devices.records import properties_of
from backend_worker.homes.access import Permission, authorize
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.device_types import Property
from smarthome_core.errors import Invalid
from smarthome_core.messages.base import Page
from smarthome_core.messages.history import EnergyDay, GetEnergy

DEFAULT_DAYS = 30
# A smaller fall is rounding, or a counter that lost its last minutes in a power cut.
RESET_BELOW = 0.9
ESTIMATED_AFTER_S = 3600
# After this long a page ends early, so that a busy meter's year cannot miss the call's deadline.
PAGE_WITHIN_S = 0.7
ONE_DAY = timedelta(days=1)

_VALUE = number_at(readings.c.state, sa.bindparam("key", type_=sa.Text))
_IN_ORDER = (readings.c.ts, readings.c.number)
_METERED = sa.select(readings.c.ts, _VALUE.label("value")).where(
    readings.c.device_id == sa.bindparam("device_id"), _VALUE.is_not(None)
)
_FROM_START = _METERED.where(readings.c.ts >= sa.bindparam("start"))
_BEFORE_END = readings.c.ts < sa.bindparam("end")
_FIRST = _FROM_START.order_by(*_IN_ORDER).limit(1)
_LAST = _METERED.where(_BEFORE_END).order_by(*(each.desc() for each in _IN_ORDER)).limit(1)
_PAIRS = (
    _FROM_START.where(_BEFORE_END)
    .add_columns(sa.func.lag(_VALUE, type_=sa.Double).over(order_by=_IN_ORDER).label("previous"))
    .subquery()
)
# Between resets the steps cancel out, so only what the meter showed before each reset is needed.
_LOST_TO_RESETS = sa.select(sa.func.sum(_PAIRS.c.previous)).where(
    _PAIRS.c.value < _PAIRS.c.previous * RESET_BELOW
)


@dataclass(frozen=True)
class _Gap:
    """The two readings on either side of a midnight."""

    before: Row | None
    after: Row | None

    def share(self, start: float, end: float) -> float:
        """The part of what was counted between them that falls within a day."""
        if self.before is None or self.after is None:
            return 0
        was_reset = self.after.value < self.before.value * RESET_BELOW
        counted = self.after.value - (0 if was_reset else self.before.value)
        within_s = min(end, self.after.ts) - max(start, self.before.ts)
        return float(counted * within_s / (self.after.ts - self.before.ts))

    def needs_estimate(self, start: float, end: float) -> bool:
        if self.before is None or self.after is None:
            return False
        is_long = self.after.ts - self.before.ts > ESTIMATED_AFTER_S
        return bool(is_long and (self.before.ts < start < self.after.ts or end < self.after.ts))


class _Meter:
    def __init__(self, work: UnitOfWork, device: Row, meter: Property, zone: ZoneInfo) -> None:
        self._work = work
        self._which = {"device_id": device.id, "key": meter.key}
        self._unit = meter.unit
        self._zone = zone

    def midnight(self, day: date) -> float:
        return datetime(day.year, day.month, day.day, tzinfo=self._zone).timestamp()

    async def gap_at(self, day: date) -> _Gap:
        return _Gap(
            await self._work.row(_LAST, end=self.midnight(day), **self._which),
            await self._work.row(_FIRST, start=self.midnight(day), **self._which),
        )

    async def measure(self, day: date, opening: _Gap) -> tuple[EnergyDay, _Gap]:
        """Return the day's use, and the gap that closes it."""
        start, end = self.midnight(day), self.midnight(day + ONE_DAY)
        used, closing = opening.share(start, end), opening
        if opening.after and opening.after.ts < end:
            closing = await self.gap_at(day + ONE_DAY)
            lost = await self._work.value(_LOST_TO_RESETS, start=start, end=end, **self._which)
            last = closing.before or opening.after
            used += last.value - opening.after.value + (lost or 0) + closing.share(start, end)
        estimated = opening.needs_estimate(start, end) or closing.needs_estimate(start, end)
        value = round(max(used, 0), 6)
        return EnergyDay(date=day, value=value, unit=self._unit, estimated=estimated), closing


@handles(GetEnergy)
async def get_energy(work: UnitOfWork, request: Request[GetEnergy]) -> Page[EnergyDay]:
    query, give_up_at = request.call.query, time.monotonic() + PAGE_WITHIN_S
    device = (
        await authorize(work, request.user, devices, request.call.device_id, Permission.VIEW)
    ).row
    zone_name = await work.value(sa.select(homes.c.timezone).where(homes.c.id == device.home_id))
    zone = ZoneInfo(zone_name or "UTC")
    meter = _Meter(work, device, _meter_of(device, query.property), zone)
    last = query.last or datetime.fromtimestamp(work.now, zone).date()
    day = query.cursor or query.first or last - (DEFAULT_DAYS - 1) * ONE_DAY

    gap = await meter.gap_at(day)
    if gap.before is None and gap.after:
        day = datetime.fromtimestamp(gap.after.ts, zone).date()
    days: list[EnergyDay] = []
    while day <= last and gap.after:
        if len(days) == query.limit or (days and time.monotonic() > give_up_at):
            return Page(items=days, next=day.isoformat())
        measured, gap = await meter.measure(day, gap)
        days.append(measured)
        day += ONE_DAY
    return Page(items=days)


def _meter_of(device: Row, key: str | None) -> Property:
    meters = [each for each in properties_of(device) if each.meaning == "energy"]
    for meter in meters:
        if key in (None, meter.key):
            return meter
    known = ", ".join(each.key for each in meters) or "none"
    reason = f"must be an energy meter of this device (it has: {known})"
    raise Invalid(reason, code="unknown_property", field="property")
