"""A message about an alert is worded as it is sent, which may be hours after it was queued."""

import sqlalchemy as sa

from backend_worker.db.tables.alerts import alerts
from backend_worker.notifications.push.messages import Message
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.alerts import AlertStatus

_SUBJECT = ("kind", "device_id", "property", "automation_id", "destination_id", "rollout_id")
_other = alerts.alias("other")
_IS_BACK = sa.exists().where(
    _other.c.home_id == alerts.c.home_id,
    ~_other.c.settled,
    _other.c.status != "cleared",
    *(_other.c[name].is_not_distinct_from(alerts.c[name]) for name in _SUBJECT),
)
_STATE = sa.select(*alerts.c["status", "reason"], _IS_BACK.label("is_back")).where(
    alerts.c.id == sa.bindparam("alert")
)


def remark_on(status: AlertStatus, *, is_reminder: bool) -> str:
    """What follows the alert's own text."""
    if status == "cleared":
        return " It has stopped since."
    if status == "acknowledged":
        return " Someone has acknowledged it."
    return " Nobody has acknowledged it yet." if is_reminder else ""


async def as_of_now(work: UnitOfWork, message: Message) -> Message | None:
    """`None` if nothing true is left to say."""
    if message.alert_id is None:
        return message
    alert = await work.row(_STATE, alert=message.alert_id)
    # One with a reason was ended although its cause may last.
    if alert is None or alert.reason or (alert.status == "cleared" and alert.is_back):
        return None
    if message.occasion == "cleared":
        return message
    text = message.message + remark_on(alert.status, is_reminder=message.occasion == "reminder")
    return message.model_copy(update={"message": text, "is_open": alert.status == "open"})
