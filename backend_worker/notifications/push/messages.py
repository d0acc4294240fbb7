"""Who may get a message, and what their phone is told. Asked as it is queued, and as it is sent."""

from typing import Any, Literal, get_args

import sqlalchemy as sa
from pydantic import BaseModel

from backend_worker.db.dialects import among
from backend_worker.db.schema import INSTANT, Row
from backend_worker.db.tables.accounts import tokens, users
from backend_worker.db.tables.homes import memberships
from backend_worker.db.tables.notifications import deliveries
from backend_worker.db.tables.push import push_homes, push_subscriptions
from backend_worker.homes.access import (
    MEMBER_COLUMNS,
    MEMBERS,
    ROLE_PERMISSIONS,
    Permission,
    is_current,
    view_of,
)
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.ids import new_id
from smarthome_core.messages.notifications import Audience, Priority

# From one home, so that one that floods a phone silences no other.
MAX_PENDING = 100
NO_HOME = ""
"""Where a message about the subscription itself comes from."""

Occasion = Literal["raised", "reminder", "cleared"]

_PRIORITIES = get_args(Priority)
_NOW = sa.bindparam("now", type_=INSTANT)
_HOME = sa.bindparam("home_id", type_=sa.Text)
SUBSCRIPTIONS = (
    sa.select(push_subscriptions, *tokens.c["user_id", "expires_at"])
    .join_from(push_subscriptions, tokens)
    .join(users, users.c.id == tokens.c.user_id)
    .where(~users.c.disabled)
)
"""Each lasts until its session is ended. A session that merely expires is not."""

_chose_it = push_subscriptions.c.id.in_(
    sa.select(push_homes.c.subscription_id).where(among(push_homes.c.home_id))
)
_LISTENERS = (
    SUBSCRIPTIONS.add_columns(*MEMBER_COLUMNS)
    .join(MEMBERS, memberships.c.user_id == tokens.c.user_id)
    .where(memberships.c.home_id == _HOME, is_current(_NOW), _chose_it)
    .order_by(push_subscriptions.c.id)
)
# No home's lock covers a subscription, so this keeps it from being deleted before the commit.
_HELD_LISTENERS = _LISTENERS.with_for_update(read=True, key_share=True, of=push_subscriptions)
_ONE_LISTENER = _LISTENERS.where(push_subscriptions.c.id == sa.bindparam("id"))
_BACKED_UP = (
    sa.select(deliveries.c.subscription_id)
    .where(among(deliveries.c.subscription_id), deliveries.c.due_at.is_not(None))
    .where(deliveries.c.home_id == _HOME)
    .group_by(deliveries.c.subscription_id)
    .having(sa.func.count() >= MAX_PENDING)
)


class Message(BaseModel):
    """The body of a delivery to a subscription."""

    title: str
    message: str
    priority: Priority = "normal"
    audience: Audience = "all"
    device_id: str | None = None
    alert_id: str | None = None
    occasion: Occasion = "raised"
    is_open: bool = False
    """Its alert waits to be acknowledged. Set as it is sent."""


async def listeners_of(work: UnitOfWork, home: Row, subscription_id: str = "") -> list[Row]:
    """The subscriptions of the home's people that name it, or its building."""
    which = {"home_id": home.id, "ids": [home.id, home.building_id or home.id], "now": work.now}
    if subscription_id:
        return await work.rows(_ONE_LISTENER, id=subscription_id, **which)
    return await work.rows(_HELD_LISTENERS, **which)


def may_see(listener: Row, message: Message, posted_at: float, now: float) -> bool:
    """As the app's list of alerts, or its inbox, decides."""
    view = view_of(listener, now)
    if message.audience not in ("all", view.side) or posted_at < view.since_s:
        return False
    if message.alert_id is None:
        return not view.is_partial
    return view.device_ids is None or message.device_id in view.device_ids


async def push_to(
    work: UnitOfWork, home_id: str, listeners: list[Row], message: Message, importance: Priority
) -> list[str]:
    """Queue it for those who want it and may see it. Return the ids of the deliveries."""
    ids = {
        each.id
        for each in listeners
        if _PRIORITIES.index(importance) >= _PRIORITIES.index(each.min_priority)
        and may_see(each, message, work.now, work.now)
    }
    # An alert is never left out. It has at most one message waiting, so it cannot flood.
    if ids and message.alert_id is None:
        ids -= await backed_up(work, home_id, ids)
    return await enqueue(work, home_id, ids, message)


async def backed_up(work: UnitOfWork, home_id: str, subscription_ids: set[str]) -> set[str]:
    return {row[0] for row in await work.rows(_BACKED_UP, ids=subscription_ids, home_id=home_id)}


async def enqueue(
    work: UnitOfWork,
    home_id: str,
    subscription_ids: set[str],
    message: Message,
    *,
    test: bool = False,
) -> list[str]:
    shared = {"home_id": home_id, "body": message.model_dump_json(), "test": test}
    shared |= {"status": "pending", "due_at": work.now, "created_at": work.now}
    rows = {new_id(): each for each in sorted(subscription_ids)}
    await work.insert_many(
        deliveries, [{"id": key, "subscription_id": each, **shared} for key, each in rows.items()]
    )
    return list(rows)


def payload_for(listener: Row, delivery: Row, message: Message, now: float) -> dict[str, Any]:
    """What the app's `serviceWorker/push.ts` reads."""
    payload = message.model_dump(include={"title", "message", "priority"})
    # A repeat has the same tag, and so takes the place of the first on the phone's screen.
    payload |= {"tag": message.alert_id or delivery.id, "ts": delivery.created_at}
    if delivery.source_id == NO_HOME:
        return payload | {"path": "/account"}
    home = f"/homes/{delivery.source_id}"
    device = message.device_id and f"{home}/devices/{message.device_id}"
    if message.alert_id is None:
        return payload | {"path": device or f"{home}/notifications"}
    payload["path"] = f"{home}/alerts#{message.alert_id}"
    # Staff also get the alarms of the residents' own devices, whose pages they cannot open.
    if device and not view_of(listener, now).health_only:
        payload["device_path"] = device
    may_control = ROLE_PERMISSIONS[listener.member_role] >= Permission.CONTROL
    if message.is_open and may_control and listener.expires_at > now:
        payload["acknowledge"] = {"alert_id": message.alert_id, "user_id": listener.user_id}
    return payload
