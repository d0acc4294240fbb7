"""Lists homes with counts of what needs attention in each."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Sequence

import sqlalchemy as sa

from backend_worker.alerts.presentation import IS_SHOWN
from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.alerts import alerts
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes, memberships
from backend_worker.homes.access import (
    MEMBERS,
    limits_of,
    role_of,
    shows_device,
    view_of,
    within_limits,
)
from backend_worker.homes.homes import MY_HOMES, search_homes
from backend_worker.homes.search import in_building
from backend_worker.runtime.paging import Selection, fill_page
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.views.overview import MAY_ALARM, MAY_BE_WEAK, VISIBLE_DEVICES, health_of
from smarthome_core.messages.base import Page
from smarthome_core.messages.overview import ConcernQuery, HomeStatus, ListHomeStatuses

HOMES_COUNTED_TOGETHER = 200

_ALL = MY_HOMES.where(homes.c.kind != "template", homes.c.kind != "fleet")
_IN_BUILDING = _ALL.where(in_building())
_DEVICES = VISIBLE_DEVICES.where(among(devices.c.home_id))
_DEVICE_COUNTS = _DEVICES.add_columns(
    devices.c.home_id,
    sa.func.count().label("devices"),
    sa.func.count().filter(~devices.c.online).label("offline"),
).group_by(devices.c.home_id)
_TO_EXAMINE = _DEVICES.add_columns(
    *devices.c["home_id", "type", "online", "state", "properties"]
).where(MAY_ALARM | MAY_BE_WEAK)
_ALERT_COUNTS = (
    sa.select(alerts.c.home_id, sa.func.count().label("alerts"))
    .select_from(MEMBERS.join(alerts, alerts.c.home_id == memberships.c.home_id))
    .where(memberships.c.user_id == sa.bindparam("user_id"), IS_SHOWN)
    .where(among(alerts.c.home_id), ~alerts.c.settled, alerts.c.status != "cleared")
    .group_by(alerts.c.home_id)
)
# Staff get the alert of a household's own alarm, though they do not see the device.
_HIDDEN_ALARMS = (
    sa.select(alerts.c.home_id, sa.func.count(alerts.c.device_id.distinct()).label("alarming"))
    .select_from(MEMBERS.join(alerts, alerts.c.home_id == memberships.c.home_id))
    .join(devices, devices.c.id == alerts.c.device_id)
    .where(memberships.c.user_id == sa.bindparam("user_id"), IS_SHOWN)
    .where(among(alerts.c.home_id), ~alerts.c.settled, alerts.c.status != "cleared")
    .where(alerts.c.kind == "alarm", ~shows_device(sa.bindparam("now", type_=sa.Double)))
    .group_by(alerts.c.home_id)
)
_NAMES = sa.select(*homes.c["id", "name"]).where(among(homes.c.id))


@handles(ListHomeStatuses)
async def list_home_statuses(
    work: UnitOfWork, request: Request[ListHomeStatuses]
) -> Page[HomeStatus]:
    query, user = request.call.query, request.user
    if query.building_id:
        return await statuses_of(work, user, _IN_BUILDING, query, building_id=query.building_id)
    return await statuses_of(work, user, _ALL, query)


async def statuses_of(
    work: UnitOfWork, user: Principal, which: Selection, query: ConcernQuery, **parameters: str
) -> Page[HomeStatus]:
    """`which` narrows `MY_HOMES`."""

    async def entries() -> AsyncGenerator[tuple[str, HomeStatus], None]:
        count = HOMES_COUNTED_TOGETHER
        if not query.concern:
            count = min(count, query.limit + 1)
        found = search_homes(work, user, which, query.cursor, query.search, count, **parameters)
        async for rows in found:
            for status in await _with_counts(work, user, rows):
                held = {
                    "alarm": status.alarming,
                    "offline": status.offline,
                    "battery_low": status.battery_low,
                }
                if query.concern is None or held[query.concern]:
                    yield status.id, status

    return await fill_page(entries(), query.limit)


async def _with_counts(work: UnitOfWork, user: Principal, rows: Sequence[Row]) -> list[HomeStatus]:
    theirs = {"ids": [row.id for row in rows], "user_id": user.id, "now": work.now}
    queries = (
        within_limits(_DEVICE_COUNTS, user, devices.c.id),
        within_limits(_ALERT_COUNTS, user, alerts.c.device_id),
        within_limits(_HIDDEN_ALARMS, user, alerts.c.device_id),
        within_limits(_TO_EXAMINE, user, devices.c.id),
    )
    buildings, device_counts, alert_counts, hidden_alarms, to_examine = await asyncio.gather(
        work.rows(_NAMES, ids={row.building_id for row in rows if row.building_id}),
        *(work.rows(query, **theirs, **limits_of(user)) for query in queries),
    )
    building_names = {row.id: row.name for row in buildings}
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for each in device_counts:
        counts[each.home_id].update(devices=each.devices, offline=each.offline)
    for each in alert_counts:
        counts[each.home_id].update(alerts=each.alerts)
    for each in hidden_alarms:
        counts[each.home_id].update(alarming=each.alarming)
    for device in to_examine:
        concerns = health_of(device).concerns
        counts[device.home_id].update(
            alarming=int("alarm" in concerns), battery_low=int("battery_low" in concerns)
        )
    names = ("devices", "alarming", "offline", "battery_low", "alerts")
    return [
        HomeStatus(
            role=role_of(row, user),
            view=view_of(row, work.now, user),
            building_name=building_names.get(row.building_id),
            **{name: counts[row.id][name] for name in names},
            **row._asdict(),
        )
        for row in rows
    ]
