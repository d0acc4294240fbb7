"""One property's history: every value, or a summary of each step."""

import math
from typing import Any

import sqlalchemy as sa

from backend_worker.db.dialects import has_key, number_at, whole_part
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.history import readings
from backend_worker.devices.records import properties_of
from backend_worker.homes.access import Permission, authorize
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Invalid
from smarthome_core.messages.base import Page
from smarthome_core.messages.history import GetHistory, HistoryQuery, Point

END_OF_TIME = 1e12

_KEY = sa.bindparam("key", type_=sa.Text)
_VALUE = number_at(readings.c.state, _KEY)
_STEP = whole_part(readings.c.ts / sa.bindparam("step_s", type_=sa.Double)).label("step")

READINGS_AFTER = (
    sa.select(readings.c.ts, readings.c.number, readings.c.state)
    .where(
        readings.c.device_id == sa.bindparam("device_id"),
        readings.c.ts.between(sa.bindparam("start"), sa.bindparam("end")),
        sa.or_(readings.c.ts > sa.bindparam("start"), readings.c.number > sa.bindparam("number")),
    )
    .order_by(readings.c.ts, readings.c.number)
    .limit(sa.bindparam("limit"))
)
_VALUES = READINGS_AFTER.where(has_key(readings.c.state, _KEY))
_IN_PERIOD = (
    readings.c.device_id == sa.bindparam("device_id"),
    readings.c.ts.between(sa.bindparam("start"), sa.bindparam("end")),
)
_FIRST_TIME = sa.select(readings.c.ts).where(*_IN_PERIOD).order_by(readings.c.ts).limit(1)
_SUMMARIES = (
    sa.select(_STEP, sa.func.avg(_VALUE), sa.func.min(_VALUE), sa.func.max(_VALUE))
    .where(*_IN_PERIOD, readings.c.ts < sa.bindparam("stop"), _VALUE.is_not(None))
    .group_by(_STEP)
    .order_by(_STEP)
    .limit(sa.bindparam("limit"))
)


@handles(GetHistory)
async def get_history(work: UnitOfWork, request: Request[GetHistory]) -> Page[Point]:
    device = (
        await authorize(work, request.user, devices, request.call.device_id, Permission.VIEW)
    ).row
    query = request.call.query
    kinds = {each.key: each.kind for each in properties_of(device)}
    if query.property not in kinds and query.property not in device.state:
        known = ", ".join(kinds) or "none"
        reason = f"is not a property of this device (it has: {known})"
        raise Invalid(reason, code="unknown_property", field="property")
    start, number = _position(query)
    which = {"device_id": device.id, "end": query.end.timestamp() if query.end else END_OF_TIME}
    if query.step_s is None:
        rows = await work.rows(
            _VALUES, key=query.property, start=start, number=number, limit=query.limit + 1, **which
        )
        shown = rows[: query.limit]
        return Page(
            items=[Point(ts=row.ts, value=row.state[query.property]) for row in shown],
            next=f"{shown[-1].ts:.6f}_{shown[-1].number}" if rows[query.limit :] else None,
        )
    if kinds.get(query.property, "number") not in ("number", "boolean"):
        raise Invalid("applies only to numbers and booleans", field="step_s")
    rows = await _summaries(work, which, query.property, start, query.step_s, query.limit + 1)
    return Page(
        items=[
            Point(ts=step * query.step_s, value=mean, min=lowest, max=highest)
            for step, mean, lowest, highest in rows[: query.limit]
        ],
        next=f"{rows[-1].step * query.step_s}_0" if rows[query.limit :] else None,
    )


async def _summaries(
    work: UnitOfWork, which: dict[str, Any], key: str, start: float, step_s: int, count: int
) -> list[Row]:
    """The first `count` steps that have readings.

    A database groups a whole period before it applies a limit, so it gets only as much time as
    could fill the page, and then ever more if the readings have gaps.
    """
    rows: list[Row] = []
    span_s = count * step_s
    while len(rows) < count:
        if (first := await work.value(_FIRST_TIME, start=start, **which)) is None:
            break
        stop = first // step_s * step_s + span_s
        wanted = {"key": key, "step_s": step_s, "limit": count - len(rows)}
        rows += await work.rows(_SUMMARIES, start=first, stop=stop, **wanted, **which)
        start, span_s = stop, 2 * span_s
    return rows


def _position(query: HistoryQuery) -> tuple[float, int]:
    """Return the time and the number after which this page starts."""
    if query.cursor is None:
        return (query.start.timestamp() if query.start else 0.0), 0
    try:
        ts, number = query.cursor.split("_")
        if math.isfinite(float(ts)) and 0 <= int(number) < 2**63:
            return float(ts), int(number)
    except ValueError:
        pass
    raise Invalid("is not a `next` that this list gave", field="cursor")
