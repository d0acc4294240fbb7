"""Sends an alert to the app, people's phones, and the home's and its building's destinations."""

from backend_worker.db.dialects import among
from backend_worker.db.tables.notifications import deliveries
from backend_worker.notifications.outbox import (
    Note,
    cancellation,
    post_in_app,
    recipients_of,
    send_to_all,
)
from backend_worker.notifications.push.alerts import remark_on
from backend_worker.notifications.push.messages import Message, Occasion, push_to
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.alerts import Alert
from smarthome_core.messages.base import Cause

# Or a destination that was down would get a day's reminders at once.
_REPLACE = cancellation("A newer message about the alert took its place.").where(
    among(deliveries.c.id)
)


async def send_alert(
    work: UnitOfWork, alert: Alert, occasion: Occasion, earlier_ids: list[str]
) -> list[str]:
    """Return the ids of its deliveries, which take the place of the earlier ones."""
    note = _note(alert, occasion)
    if occasion != "reminder":  # In the app, the alert itself stays in view.
        await post_in_app(work, alert.home_id, note, alert.audience)
    # Before its deliveries, which is the order in which a deletion locks them.
    reached, listeners = await recipients_of(work, alert.home_id, alert.audience)
    targets = [each for each in reached if each.alerts and each.id != alert.destination_id]
    if earlier_ids:
        await work.write(_REPLACE, ids=earlier_ids)
    # A delivery's body is kept as text, out of reach of an account's erasure.
    who = alert.acknowledged_by and Cause(kind=alert.acknowledged_by.kind)
    shown = alert.model_copy(update={"acknowledged_by": who})
    payload = {"type": "alert", "occasion": occasion, "alert": shown}
    posted = await send_to_all(work, alert.home_id, targets, note, payload)
    message = _for_push(alert, note, occasion)
    # By the alert's own priority, so whoever got an alarm also gets its all-clear.
    pushed = await push_to(work, alert.home_id, listeners, message, alert.priority)
    return posted.delivery_ids + pushed


def _for_push(alert: Alert, note: Note, occasion: Occasion) -> Message:
    return Message(
        title=note.title,
        message=note.message if occasion == "cleared" else alert.message,
        priority=note.priority,
        audience=alert.audience,
        device_id=alert.device_id,
        alert_id=alert.id,
        occasion=occasion,
    )


def _note(alert: Alert, occasion: Occasion) -> Note:
    path = f"/homes/{alert.home_id}/alerts"
    if occasion == "cleared":
        title, message = f"Cleared. {alert.title}", f"This is over: {alert.message}"
        return Note(title, message, "low", alert.device_id, path)
    message = alert.message + remark_on(alert.status, is_reminder=occasion == "reminder")
    return Note(alert.title, message, alert.priority, alert.device_id, path)
