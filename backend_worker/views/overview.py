"""Finds what is offline, low on battery or alarming. It is worked out when asked for, so a
report pays nothing for it."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from backend_worker.db.dialects import number_at
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes, memberships, rooms
from backend_worker.homes.access import (
    MEMBERS,
    is_current,
    is_health_only,
    limits_of,
    shows_device,
    within_limits,
)
from backend_worker.homes.search import in_building, search_matcher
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


_ALARMING = [value > 0 for value in _built_in_values("alarm")]
_WEAK = [value <= LOW_BATTERY_PERCENT for value in _built_in_values("battery")]
_WEAK += [value > 0 for value in _built_in_values("battery_low")]
_NOW = sa.bindparam("now", type_=sa.Double)
VISIBLE_DEVICES = (
    sa.select()
    .select_from(MEMBERS.join(devices, devices.c.home_id == memberships.c.home_id))
    .where(memberships.c.user_id == sa.bindparam("user_id"), is_current(_NOW), shows_device(_NOW))
)
"""Of the user in the parameter `user_id`. Add the columns."""
_SEES_ALL = ~is_health_only(_NOW) & memberships.c.device_ids.is_(None)
_MINE = (
    VISIBLE_DEVICES.add_columns(
        *devices.c["id", "name", "type", "home_id", "online", "state", "properties"],
        # A door sensor was last heard from when the door last moved.
        sa.case((_SEES_ALL, devices.c.last_seen)).label("last_seen"),
        homes.c.name.label("home_name"),
        rooms.c.name.label("room_name"),
    )
    .join(homes, homes.c.id == devices.c.home_id)
    .outerjoin(rooms, rooms.c.id == devices.c.room_id)
    .where(homes.c.kind != "template", homes.c.kind != "fleet")
    .where(devices.c.id > sa.bindparam("cursor"))
    .order_by(devices.c.id)
    .limit(MAX_EXAMINED)
)
# The database leaves out healthy devices of built-in types. Others must be read to be judged.
_DESCRIPTION = sa.cast(devices.c.properties, sa.Text)
MAY_ALARM = sa.or_(_DESCRIPTION.contains('"alarm"'), *_ALARMING)
MAY_BE_WEAK = sa.or_(_DESCRIPTION.contains('"battery'), *_WEAK)
_PASSES = (_MINE.where(MAY_ALARM), _MINE.where(~devices.c.online | MAY_BE_WEAK))
_PASSES_IN_BUILDING = tuple(each.where(in_building()) for each in _PASSES)
# The list is gone through twice, and a cursor says in which pass it is.
_AMONG_ALARMS = "alarm."
_START_OF_OTHERS = "0"


class Health(NamedTuple):
    concerns: list[Concern]
    alarms: list[str]
    battery: float | None


@handles(ListDevicesInNeed)
async def list_devices_in_need(
    work: UnitOfWork, request: Request[ListDevicesInNeed]
) -> Page[DeviceInNeed]:
    page, concern, building_id = request.call.page, request.call.concern, request.call.building_id
    passes = _PASSES_IN_BUILDING if building_id else _PASSES
    whose = {"user_id": request.user.id} | ({"building_id": building_id} if building_id else {})
    matches, limits = search_matcher(request.call.search), limits_of(request.user)
    cursor = page.cursor or _AMONG_ALARMS
    found: list[DeviceInNeed] = []
    for prefix, candidates in zip((_AMONG_ALARMS, ""), passes, strict=True):
        if not cursor.startswith(prefix) or (concern == "alarm" and not prefix):
            continue
        after = cursor.removeprefix(prefix)
        query = within_limits(candidates, request.user, devices.c.id)
        rows = await work.rows(query, now=work.now, cursor=after, **whose, **limits)
        wanted = (row for row in rows if matches(row.home_name, row.room_name, row.name))
        for device in filter(None, map(_in_need, wanted)):
            if bool(device.alarms) == bool(prefix) and concern in (None, *device.concerns):
                if len(found) == page.limit:
                    return Page(items=found, next=cursor)
                found.append(device)
                cursor = prefix + device.id
        if len(rows) == MAX_EXAMINED:
            return Page(items=found, next=prefix + rows[-1].id)
        cursor = _START_OF_OTHERS
    return Page(items=found)


def _in_need(device: Row) -> DeviceInNeed | None:
    health = health_of(device)
    return DeviceInNeed(**health._asdict(), **device._asdict()) if health.concerns else None


def health_of(device: Row) -> Health:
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
    concerns = [concern for concern, is_so in holds.items() if is_so]
    return Health(concerns, alarms, min(levels, default=None))
