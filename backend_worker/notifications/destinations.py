"""Setting up webhooks and ntfy topics, testing them, and reading their logs."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from backend_worker.db.encryption import ColumnCipher
from backend_worker.db.schema import Row
from backend_worker.db.tables.homes import homes
from backend_worker.db.tables.notifications import deliveries, destinations
from backend_worker.homes.access import Permission, authorize, authorize_home
from backend_worker.homes.audit import audit_as
from backend_worker.homes.sides import left_behind
from backend_worker.notifications.outbox import cancellation, enqueue, notify_home, require_room
from backend_worker.notifications.sending import new_webhook_secret
from backend_worker.notifications.ssrf_guard import require_allowed
from backend_worker.runtime.events import Events, Phase, on_event
from backend_worker.runtime.paging import all_where, page_of
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict, NotFound, TooMany
from smarthome_core.ids import new_id
from smarthome_core.messages import notifications as calls
from smarthome_core.messages.base import Cause, Page
from smarthome_core.messages.live import Outdated
from smarthome_core.messages.notifications import (
    Delivery,
    Destination,
    DestinationKind,
    WebhookWithSecret,
)

MAX_OF_A_KIND_PER_HOME = 20
AUTHOR_LEFT = "Whoever set it up can no longer manage this home."
NOUNS: dict[DestinationKind, str] = {"webhook": "webhook", "ntfy": "ntfy topic"}

_OUTDATED = Outdated(list="destinations")
_LEAST: dict[DestinationKind, Permission] = {"webhook": Permission.MANAGE, "ntfy": Permission.EDIT}
_OF_KIND = all_where(destinations.c.home_id).where(
    destinations.c.kind == sa.bindparam("kind"),
    destinations.c.household == sa.bindparam("household"),
)
# Without those that a move-out has yet to delete. A building's come from many homes.
_LOG = all_where(deliveries.c.destination_id).where(
    ~sa.exists().where(
        homes.c.id == deliveries.c.home_id,
        homes.c.erasing_since <= deliveries.c.created_at,
        homes.c.vacated_at > deliveries.c.created_at,
    )
)
_TURN_OFF = (
    destinations.update()
    .where(destinations.c.home_id == sa.bindparam("home"))
    .where(destinations.c.user_id == sa.bindparam("person"), destinations.c.enabled)
    .where(destinations.c.household == sa.bindparam("of_household"))
    .values(enabled=False, disabled_reason=AUTHOR_LEFT)
    .returning(*destinations.c)
)


@handles(calls.CreateWebhook)
async def create_webhook(
    work: UnitOfWork, request: Request[calls.CreateWebhook]
) -> WebhookWithSecret:
    secret = new_webhook_secret()
    values = dict(request.call.webhook, secret=secret)
    added = await _add(work, request.user, request.call.home_id, "webhook", values)
    return WebhookWithSecret(secret=secret, **dict(added))


@handles(calls.UpdateWebhook)
async def update_webhook(work: UnitOfWork, request: Request[calls.UpdateWebhook]) -> Destination:
    row = await authorize_destination(work, request.user, "webhook", request.call.webhook_id)
    _present(row).require_match(request.context.if_match)
    return await _change(work, request.user, row, request.call.patch.model_dump())


@handles(calls.RotateWebhookSecret)
async def rotate_secret(
    work: UnitOfWork, request: Request[calls.RotateWebhookSecret]
) -> WebhookWithSecret:
    row = await authorize_destination(work, request.user, "webhook", request.call.webhook_id)
    secret = new_webhook_secret()
    changed = await _change(work, request.user, row, {"secret": secret})
    return WebhookWithSecret(secret=secret, **dict(changed))


@handles(calls.CreateNtfyTopic)
async def create_topic(work: UnitOfWork, request: Request[calls.CreateNtfyTopic]) -> Destination:
    topic = request.call.topic
    values = {"name": topic.name, "url": topic.url, "secret": topic.token}
    values["app_url"] = request.context.app_url
    return await _add(work, request.user, request.call.home_id, "ntfy", values)


@handles(calls.UpdateNtfyTopic)
async def update_topic(work: UnitOfWork, request: Request[calls.UpdateNtfyTopic]) -> Destination:
    row = await authorize_destination(work, request.user, "ntfy", request.call.topic_id)
    _present(row).require_match(request.context.if_match)
    changes = request.call.patch.model_dump()
    # Otherwise one member could have another's token sent to a server of their own.
    if "token" in changes or changes.get("url", row.url) != row.url:
        changes["secret"] = changes.pop("token", None)
    changes["app_url"] = request.context.app_url or row.app_url
    return await _change(work, request.user, row, changes)


@handles(calls.ListDestinations)
async def list_destinations(
    work: UnitOfWork, request: Request[calls.ListDestinations]
) -> Page[Destination]:
    call = request.call
    access = await authorize_home(
        work, request.user, call.home_id, _LEAST[call.kind], partial=True, fleet=True
    )
    theirs: dict[str, Any] = {"kind": call.kind, "household": access.view.household}
    return await page_of(work, _OF_KIND, call.page, _present, home_id=access.home_id, **theirs)


@handles(calls.GetDestination)
async def get_destination(work: UnitOfWork, request: Request[calls.GetDestination]) -> Destination:
    return _present(
        await authorize_destination(
            work, request.user, request.call.kind, request.call.destination_id
        )
    )


@handles(calls.DeleteDestination)
async def delete_destination(work: UnitOfWork, request: Request[calls.DeleteDestination]) -> None:
    row = await authorize_destination(
        work, request.user, request.call.kind, request.call.destination_id
    )
    await remove_destination(work, row, request.user.cause)


async def remove_destination(work: UnitOfWork, row: Row, cause: Cause) -> None:
    """Of a locked home. Its deliveries and alerts go with it."""
    await work.write(destinations.delete().where(destinations.c.id == row.id))
    await _audit(work, row, cause, "deleted")
    work.emit(row.home_id, _OUTDATED)


@handles(calls.SendTest)
async def send_test(work: UnitOfWork, request: Request[calls.SendTest]) -> Delivery:
    row = await authorize_destination(
        work, request.user, request.call.kind, request.call.destination_id
    )
    await require_room(work, row.home_id, row)
    payload: dict[str, Any]
    if row.kind == "ntfy":
        await work.update(destinations, row.id, app_url=request.context.app_url or row.app_url)
        home = work.homes[row.home_id]
        payload = {"title": f"Test from {home.name}", "message": "Notifications reach this phone."}
    else:
        now = datetime.fromtimestamp(work.now, UTC)
        payload = {"type": "test", "home_id": row.home_id, "ts": now}
    return _present_delivery(await enqueue(work, row.home_id, row, payload, test=True))


@handles(calls.ListDeliveries)
async def list_deliveries(
    work: UnitOfWork, request: Request[calls.ListDeliveries]
) -> Page[Delivery]:
    row = await authorize_destination(
        work, request.user, request.call.kind, request.call.destination_id
    )
    return await page_of(
        work, _LOG, request.call.page, _present_delivery, newest_first=True, destination_id=row.id
    )


@on_event(Phase.RECONFIGURE)
async def turn_off_for_former_members(work: UnitOfWork, events: Events) -> None:
    for home_id, user_id, household in await left_behind(work, events, destinations.c.user_id):
        await _turn_off_those_of(work, home_id, user_id, household=household)


async def _turn_off_those_of(
    work: UnitOfWork, home_id: str, user_id: str, *, household: bool
) -> None:
    rows = await work.write(_TURN_OFF, home=home_id, person=user_id, of_household=household)
    for row in rows:
        await _cancel_pending(work, row, AUTHOR_LEFT)
        await _audit(work, row, Cause(kind="system"), "switched_off", AUTHOR_LEFT)
    if rows:
        work.emit(home_id, _OUTDATED)
        names = ", ".join(f"“{row.name}”" for row in rows)
        message = f"{names}: set up by someone who can no longer manage this home."
        await notify_home(
            work,
            home_id,
            title="Phones or webhooks were switched off",
            message=message,
            audience="household" if household else "staff",
        )


async def authorize_destination(
    work: UnitOfWork, user: Principal, kind: DestinationKind, row_id: str
) -> Row:
    try:
        row = (await authorize(work, user, destinations, row_id, _LEAST[kind], partial=True)).row
    except NotFound:
        row = None
    if row is None or row.kind != kind:
        raise NotFound(f"No such {NOUNS[kind]}.")
    return row


async def _add(
    work: UnitOfWork, user: Principal, home_id: str, kind: DestinationKind, values: dict[str, Any]
) -> Destination:
    access = await authorize_home(work, user, home_id, _LEAST[kind], partial=True, fleet=True)
    if access.kind == "template":
        reason = f"A template has no {NOUNS[kind]}s. Add it to the building."
        raise Conflict(reason, code="is_template")
    theirs = {"home_id": home_id, "kind": kind, "household": access.view.household}
    if len(await work.rows(_OF_KIND, **theirs)) >= MAX_OF_A_KIND_PER_HOME:
        raise TooMany(f"A home can have {MAX_OF_A_KIND_PER_HOME} {NOUNS[kind]}s. Delete one.")
    ours = {"id": new_id(), "user_id": user.id, "created_at": work.now}
    row = await work.insert(destinations, **theirs, **ours, **_storable(work, values))
    work.emit(home_id, _OUTDATED)
    await _audit(work, row, user.cause, "added")
    return _present(row)


async def _change(
    work: UnitOfWork, user: Principal, row: Row, changes: dict[str, Any]
) -> Destination:
    if changes.get("url", row.url) != row.url or (changes.get("enabled") and not row.enabled):
        changes |= {"user_id": user.id, "failures": 0}
    if changes.get("url", row.url) != row.url:
        changes["last_error"] = None
    if changes.get("enabled"):
        changes["disabled_reason"] = None
    # Before its deliveries, which is the order in which the delivery worker locks them.
    changed = await work.update(destinations, row.id, **_storable(work, changes))
    if changes.get("enabled") is False:
        await _cancel_pending(work, row, "It was turned off.")
    work.emit(row.home_id, _OUTDATED)
    await _audit_change(work, row, changed, user.cause)
    return _present(changed)


async def _audit_change(work: UnitOfWork, before: Row, after: Row, cause: Cause) -> None:
    details = {
        "name": f"Renamed from {before.name}.",
        "url": "It has a new address.",
        "secret": "Its secret was replaced." if after.secret else "Its secret was removed.",
        "alerts": "It gets alerts." if after.alerts else "It gets no alerts.",
    }
    detail = " ".join(
        text for k, text in details.items() if getattr(before, k) != getattr(after, k)
    )
    if before.enabled != after.enabled:
        await _audit(work, after, cause, "switched_on" if after.enabled else "switched_off", detail)
    elif detail:
        await _audit(work, after, cause, "changed", detail)


async def _audit(work: UnitOfWork, row: Row, cause: Cause, action: str, detail: str = "") -> None:
    what = (action, row.kind, row.id, row.name, detail)
    await audit_as(work, row.home_id, cause, *what, household=row.household)


def _storable(work: UnitOfWork, values: dict[str, Any]) -> dict[str, Any]:
    """Check the address and encrypt the secret, where they are among the values."""
    if "url" in values:
        require_allowed(work.settings, values["url"], field="url")
    if secret := values.get("secret"):
        return values | {"secret": ColumnCipher.of(work.settings).encrypt(secret)}
    return values


async def _cancel_pending(work: UnitOfWork, destination: Row, reason: str) -> None:
    await work.write(cancellation(reason).where(deliveries.c.destination_id == destination.id))


def _present(row: Row) -> Destination:
    return Destination(has_secret=row.secret is not None, **row._asdict())


def _present_delivery(row: Row) -> Delivery:
    return Delivery(next_attempt_at=row.due_at, **row._asdict())
