"""Finds what is offline, low on battery or alarming. It is worked out when asked for, so a
report pays nothing for it."""

from typing import Any

import sqlalchemy as sa

from backend_worker.db.dialects import number_at
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes, memberships, rooms
from backend_worker.homes.access import is_unexpired
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.device_types import BUILT_IN_TYPES, Meaning
from smarthome_core.messages.base import Page
from smarthome_core.messages.overview import (
    LOW_BATTERY_PERCENT,
    Concern,
    DeviceInNeed,
    ListDevicesInNeed,
)

# Bounds one call. Past it a page may be short, or even empty, and still have a `next`.
MAX_EXAMINED = 2000

_BUILT_IN = {
    key: [each.model_dump() for each in kind.properties] for key, kind in BUILT_IN_TYPES.items()
}


def _built_in_values(meaning: Meaning) -> list[sa.ColumnElement[Any]]:
    keys = {
        each["key"] for kind in _BUILT_IN.values() for each in kind if each["meaning"] == meaning
    }
    return [number_at(devices.c.state, sa.literal(key, sa.Text)) for key in sorted(keys)]


# The database leaves out healthy devices of built-in types. Others must be read to be judged.
_CANDIDATES = (
    sa.select(
        *devices.c["id", "name", "type", "home_id", "online", "last_seen", "state", "properties"],
        homes.c.name.label("home_name"),
        rooms.c.name.label("room_name"),
    )
    .select_from(memberships.join(homes).join(devices))
    .outerjoin(rooms, rooms.c.id == devices.c.room_id)
    .where(
        memberships.c.user_id == sa.bindparam("user_id"),
        is_unexpired(sa.bindparam("now")),
        devices.c.id > sa.bindparam("cursor"),
        sa.or_(
            ~devices.c.online,
            devices.c.properties.is_not(None),
            *(value <= LOW_BATTERY_PERCENT for value in _built_in_values("battery")),
            *(value > 0 for value in _built_in_values("alarm") + _built_in_values("battery_low")),
        ),
    )
    .order_by(devices.c.id)
    .limit(MAX_EXAMINED)
)


@handles(ListDevicesInNeed)
async def list_devices_in_need(
    work: UnitOfWork, request: Request[ListDevicesInNeed]
) -> Page[DeviceInNeed]:
    page = request.call.page
    rows = await work.rows(
        _CANDIDATES, user_id=request.user.id, now=work.now, cursor=page.cursor or ""
    )
    found: list[DeviceInNeed] = []
    for device in filter(None, map(_examine, rows)):
        if len(found) == page.limit:
            return Page(items=found, next=found[-1].id)
        found.append(device)
    return Page(items=found, next=rows[-1].id if len(rows) == MAX_EXAMINED else None)


def _examine(device: Row) -> DeviceInNeed | None:
    properties = _BUILT_IN[device.type] if device.properties is None else device.properties

    def values(meaning: Meaning) -> dict[str, Any]:
        keys = (each["key"] for each in properties if each.get("meaning") == meaning)
        return {key: device.state[key] for key in keys if key in device.state}

    alarms = [key for key, value in values("alarm").items() if value is True]
    levels = [value for value in values("battery").values() if not isinstance(value, bool | str)]
    holds: dict[Concern, bool] = {
        "alarm": bool(alarms),
        "offline": not device.online,
        "battery_low": any(level <= LOW_BATTERY_PERCENT for level in levels)
        or any(value is True for value in values("battery_low").values()),
    }
    if concerns := [concern for concern, is_so in holds.items() if is_so]:
        battery = min(levels, default=None)
        return DeviceInNeed(concerns=concerns, alarms=alarms, battery=battery, **device._asdict())
    return None
