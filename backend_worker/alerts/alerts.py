"""Listing and acknowledging alerts."""

import functools
from collections.abc import AsyncGenerator
from typing import Any, get_args

import sqlalchemy as sa

from backend_worker.alerts.presentation import IS_SHOWN, WITH_NAMES, present_alert
from backend_worker.alerts.store import HomeAlerts
from backend_worker.db.schema import Row
from backend_worker.db.tables.alerts import alerts
from backend_worker.db.tables.homes import memberships
from backend_worker.homes.access import (
    MEMBER_COLUMNS,
    MEMBERS,
    Access,
    Permission,
    authorize,
    authorize_home,
    is_current,
    limits_of,
    view_of,
    within_limits,
)
from backend_worker.runtime.paging import AFTER_EVERY_ID, Selection, fill_page, page_of
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import NotFound
from smarthome_core.messages.alerts import (
    AcknowledgeAlert,
    Alert,
    AlertKind,
    GetAlert,
    ListAlerts,
    ListCurrentAlerts,
)
from smarthome_core.messages.base import Cause, Page
from smarthome_core.visibility import redacted_cause

# A letter for the kind, and one for whether anybody has seen it.
_RANK = sa.case(
    *((alerts.c.kind == kind, chr(ord("a") + n)) for n, kind in enumerate(get_args(AlertKind)))
) + sa.case((alerts.c.status == "open", "a"), else_="b")
_SHOWN = (
    WITH_NAMES.add_columns(*MEMBER_COLUMNS)
    .join(MEMBERS, memberships.c.home_id == alerts.c.home_id)
    .where(
        memberships.c.user_id == sa.bindparam("user_id"), is_current(sa.bindparam("now")), IS_SHOWN
    )
)
# One that began before someone came, and lasts, is part of their present.
_SINCE = _SHOWN.where(
    alerts.c.cleared_at.is_(None) | (alerts.c.cleared_at >= sa.bindparam("since"))
)
_CURRENT = (
    _SHOWN.add_columns(_RANK.label("rank"))
    .where(
        ~alerts.c.settled,
        alerts.c.status != "cleared",
        (sa.bindparam("rank") < _RANK)
        | ((sa.bindparam("rank") == _RANK) & (alerts.c.id < sa.bindparam("cursor"))),
    )
    .order_by(_RANK, alerts.c.id.desc())
    .limit(sa.bindparam("limit"))
)
_CURRENT_IN_HOME = _CURRENT.where(alerts.c.home_id == sa.bindparam("home_id"))


@handles(ListAlerts)
async def list_alerts(work: UnitOfWork, request: Request[ListAlerts]) -> Page[Alert]:
    user, query = request.user, request.call.query
    access = await authorize_home(work, user, request.call.home_id, Permission.VIEW, partial=True)
    filters = query.model_dump(include={"status", "kind", "device_id"}, exclude_none=True)
    filters["home_id"] = access.home_id
    matching = within_limits(_matching(tuple(filters)), user, alerts.c.device_id)
    present = functools.partial(_present, work, user)
    filters |= _whose(work, access) | limits_of(user)
    return await page_of(work, matching, query, present, newest_first=True, **filters)


@functools.cache
def _matching(columns: tuple[str, ...]) -> Selection:
    return _SINCE.where(*(alerts.c[name] == sa.bindparam(name) for name in columns))


@handles(ListCurrentAlerts)
async def list_current_alerts(work: UnitOfWork, request: Request[ListCurrentAlerts]) -> Page[Alert]:
    user, query = request.user, request.call.query
    rank, _, cursor = (query.cursor or "").partition(".")
    rows = await work.rows(
        within_limits(_CURRENT_IN_HOME if query.home_id else _CURRENT, user, alerts.c.device_id),
        **limits_of(user),
        user_id=user.id,
        now=work.now,
        rank=rank,
        cursor=cursor or AFTER_EVERY_ID,
        limit=query.limit + 1,
        **query.model_dump(include={"home_id"}, exclude_none=True),
    )

    async def entries() -> AsyncGenerator[tuple[str, Alert], None]:
        for row in rows:
            yield f"{row.rank}.{row.id}", _present(work, user, row)

    return await fill_page(entries(), query.limit)


@handles(GetAlert)
async def get_alert(work: UnitOfWork, request: Request[GetAlert]) -> Alert:
    alert_id = request.call.alert_id
    access = await authorize(work, request.user, alerts, alert_id, Permission.VIEW, partial=True)
    return await _load(work, access)


@handles(AcknowledgeAlert)
async def acknowledge_alert(work: UnitOfWork, request: Request[AcknowledgeAlert]) -> Alert:
    alert_id = request.call.alert_id
    access = await authorize(work, request.user, alerts, alert_id, Permission.CONTROL, partial=True)
    await _load(work, access)  # It may be the other side's.
    of_home = await HomeAlerts.open(work, access.home_id)
    # Staff see the alert too, and may not learn who the household's guests are.
    is_guest = access.view.household and access.row.member_role != "resident"
    of_home.acknowledge(access.row, Cause(kind="user") if is_guest else request.user.cause)
    await of_home.save()
    return await _load(work, access)


async def _load(work: UnitOfWork, access: Access) -> Alert:
    for row in await work.rows(_matching(("id",)), id=access.row.id, **_whose(work, access)):
        return _present(work, access.user, row)
    raise NotFound("No such alert.")


def _whose(work: UnitOfWork, access: Access) -> dict[str, Any]:
    return {"user_id": access.user.id, "now": work.now, "since": access.view.since_s}


def _present(work: UnitOfWork, user: Principal, row: Row) -> Alert:
    alert, view = present_alert(row), view_of(row, work.now, user)
    if row.cause and (view.device_ids is not None or row.acknowledged_at < view.since_s):
        alert.acknowledged_by = Cause(**redacted_cause(row.cause, row.member_id))
    return alert
