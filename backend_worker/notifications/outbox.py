"""The transactional outbox. A row commits with its cause, and the delivery worker sends it."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pydantic_core
import sqlalchemy as sa

from backend_worker.db.schema import Row
from backend_worker.db.tables.notifications import deliveries, notifications
from backend_worker.notifications.audiences import (
    callable_webhook,
    destinations_for,
    inhabitants_of,
    label_of,
    turned_off,
)
from backend_worker.notifications.push.messages import Message, listeners_of, push_to
from backend_worker.runtime.paging import as_model
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict, NotFound, TooMany
from smarthome_core.ids import new_id
from smarthome_core.messages.notifications import (
    MAX_MESSAGE_LENGTH,
    MAX_TITLE_LENGTH,
    Audience,
    Notification,
    NotificationPosted,
    Priority,
)

MAX_PENDING_PER_DESTINATION = 1000
# Counted for each home, so that one that floods a building's phone silences no other.
MAX_PENDING_FROM_ONE_OF_MANY = 100
LONGEST_HOME_NAME = 60

_NTFY_PRIORITIES: dict[Priority, int] = {"low": 2, "high": 4, "urgent": 5}
_PENDING = sa.select(sa.func.count()).where(
    deliveries.c.home_id == sa.bindparam("home_id"),
    deliveries.c.destination_id == sa.bindparam("destination_id"),
    deliveries.c.due_at.is_not(None),
)


class Posted(NamedTuple):
    delivery_ids: list[str]
    error: str | None


class Note(NamedTuple):
    """A message for people."""

    title: str
    message: str
    priority: Priority = "normal"
    device_id: str | None = None
    """The device that it names, so that it can be erased with it."""
    path: str | None = None
    """The page of the app that a tap opens."""


async def notify_home(
    work: UnitOfWork,
    home_id: str,
    *,
    title: str,
    message: str,
    priority: Priority = "normal",
    device_id: str | None = None,
    audience: Audience | None = None,
) -> Posted:
    """Post to a locked home's app, its people's phones and its ntfy topics. Long texts are cut.

    By default it is for the household of a let home, and for all of any other. The result leaves
    out the people's phones, which are no business of those who read a run.
    """
    note = Note(title, message, priority, device_id)
    audience = audience or inhabitants_of(work.homes[home_id])
    is_in_app = await post_in_app(work, home_id, note, audience)
    reached, listeners = await recipients_of(work, home_id, audience)
    if is_in_app and listeners:
        texts = _texts(_naming_home(work, home_id, note))
        pushed = Message(priority=priority, audience=audience, device_id=device_id, **texts)
        await push_to(work, home_id, listeners, pushed, priority)
    topics = [row for row in reached if row.kind == "ntfy"]
    return await send_to_all(work, home_id, topics, note, {})


async def recipients_of(
    work: UnitOfWork, home_id: str, audience: Audience
) -> tuple[list[Row], list[Row]]:
    """A locked home's destinations and push subscriptions, in one round trip."""
    return await asyncio.gather(
        destinations_for(work, home_id, audience), listeners_of(work, work.homes[home_id])
    )


async def post_in_app(work: UnitOfWork, home_id: str, note: Note, audience: Audience) -> bool:
    """The inbox of a let home is its household's, and only such a home has a household."""
    if audience == ("household" if work.homes[home_id].let_since is None else "staff"):
        return False
    row = await work.insert(
        notifications,
        id=new_id(),
        home_id=home_id,
        priority=note.priority,
        device_id=note.device_id,
        audience=audience,
        created_at=work.now,
        **_texts(note),
    )
    work.emit(home_id, NotificationPosted(notification=as_model(Notification)(row)))
    return True


async def send_to_all(
    work: UnitOfWork,
    home_id: str,
    targets: Sequence[Row],
    note: Note,
    for_webhooks: Mapping[str, Any],
) -> Posted:
    """A destination that is backed up misses it."""
    ids, error = [], None
    for target in targets:
        try:
            await require_room(work, home_id, target)
        except TooMany as refusal:
            error = refusal.explanation
        else:
            is_topic = target.kind == "ntfy"
            payload = _for_ntfy(work, home_id, target, note) if is_topic else for_webhooks
            ids.append((await enqueue(work, home_id, target, payload)).id)
    return Posted(ids, error)


def titled(home_name: str, what: str) -> str:
    return f"{home_name[:LONGEST_HOME_NAME]}: {what}"[:MAX_TITLE_LENGTH]


def _texts(note: Note) -> dict[str, Any]:
    return {"title": note.title[:MAX_TITLE_LENGTH], "message": note.message[:MAX_MESSAGE_LENGTH]}


def _naming_home(work: UnitOfWork, home_id: str, note: Note) -> Note:
    """For a phone that hears from several."""
    home_name = work.homes[home_id].name
    is_named = titled(home_name, "") in note.title
    return note if is_named else note._replace(title=titled(home_name, note.title))


def _for_ntfy(work: UnitOfWork, home_id: str, topic: Row, note: Note) -> dict[str, Any]:
    if topic.home_id != home_id:
        note = _naming_home(work, home_id, note)
    app_url = work.settings.public_url or topic.app_url
    extras = {
        "priority": _NTFY_PRIORITIES.get(note.priority),
        "click": app_url and note.path and app_url.rstrip("/") + note.path,
        "device_id": note.device_id,
    }
    return _texts(note) | {name: value for name, value in extras.items() if value}


async def call_webhook(
    work: UnitOfWork, home_id: str, webhook_id: str, payload: Mapping[str, Any]
) -> str:
    """Queue `payload` for a webhook of a locked home or its building. Return the delivery's id.

    Raises a `PlatformError`, having written nothing, if the webhook is gone, off or backed up.
    """
    webhook = await callable_webhook(work, home_id, webhook_id)
    if webhook is None:
        raise NotFound("The webhook has been deleted, or the home has left its building.")
    if not webhook.enabled:
        reason = turned_off(webhook, home_id, is_let=work.homes[home_id].let_since is not None)
        raise Conflict(reason, code="webhook_disabled")
    await require_room(work, home_id, webhook)
    if webhook.home_id != home_id:
        payload = {**payload, "home": {"id": home_id, "name": work.homes[home_id].name}}
    return str((await enqueue(work, home_id, webhook, payload)).id)


async def require_room(work: UnitOfWork, home_id: str, destination: Row) -> None:
    is_own = destination.home_id == home_id
    limit = MAX_PENDING_PER_DESTINATION if is_own else MAX_PENDING_FROM_ONE_OF_MANY
    if await work.value(_PENDING, home_id=home_id, destination_id=destination.id) >= limit:
        raise TooMany(f"{limit} deliveries already wait for {_label(work, home_id, destination)}.")


def _label(work: UnitOfWork, home_id: str, destination: Row) -> str:
    return label_of(destination, home_id, is_let=work.homes[home_id].let_since is not None)


async def enqueue(
    work: UnitOfWork,
    home_id: str,
    destination: Row,
    payload: Mapping[str, Any],
    *,
    test: bool = False,
) -> Row:
    return await work.insert(
        deliveries,
        id=new_id(),
        destination_id=destination.id,
        home_id=home_id,
        body=pydantic_core.to_json(dict(payload)).decode(),
        test=test,
        status="pending",
        due_at=work.now,
        created_at=work.now,
    )


def cancellation(reason: str) -> sa.Update:
    """Ends every pending delivery; narrow it with `where`."""
    return (
        deliveries.update()
        .where(deliveries.c.due_at.is_not(None))
        .values(status="cancelled", reason=reason, due_at=None, claim=deliveries.c.claim + 1)
    )
