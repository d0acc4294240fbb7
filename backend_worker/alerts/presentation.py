"""An alert in words. They are made from today's names, and stay true after it has cleared."""

import sqlalchemy as sa

from backend_worker.db.dialects import among, has_key
from backend_worker.db.schema import Row
from backend_worker.db.tables.alerts import alerts
from backend_worker.db.tables.automations import automations
from backend_worker.db.tables.custom_types import custom_types
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes, memberships, rooms
from backend_worker.db.tables.notifications import destinations
from backend_worker.db.tables.rollouts import rollouts
from backend_worker.db.tables.units import fleets
from backend_worker.devices.records import properties_of
from backend_worker.notifications.outbox import titled
from smarthome_core.device_types import BUILT_IN_TYPES, PARENT_TYPES
from smarthome_core.messages.alerts import PRIORITIES, Alert

_NAME_OF_TYPE = (
    sa.select(custom_types.c.name)
    .join(fleets, fleets.c.user_id == custom_types.c.user_id)
    .where(fleets.c.home_id == rollouts.c.home_id, custom_types.c.key == rollouts.c.type)
    .correlate(rollouts)
)
WITH_NAMES = (
    sa.select(
        alerts,
        *devices.c["type", "properties"],
        homes.c.name.label("home_name"),
        homes.c.kind.label("home_kind"),
        devices.c.name.label("device_name"),
        rooms.c.name.label("room_name"),
        sa.func.coalesce(automations.c.name, destinations.c.name).label("other_name"),
        rollouts.c.type.label("rollout_type"),
        rollouts.c.version.label("rollout_version"),
        _NAME_OF_TYPE.label("rollout_type_name"),
    )
    .join_from(alerts, homes, homes.c.id == alerts.c.home_id)
    .outerjoin(devices, devices.c.id == alerts.c.device_id)
    .outerjoin(rooms, rooms.c.id == devices.c.room_id)
    .outerjoin(automations, automations.c.id == alerts.c.automation_id)
    .outerjoin(destinations, destinations.c.id == alerts.c.destination_id)
    .outerjoin(rollouts, rollouts.c.id == alerts.c.rollout_id)
)
BY_IDS = WITH_NAMES.where(among(alerts.c.id)).order_by(alerts.c.id)
_limit = memberships.c.device_ids
IS_SHOWN = sa.and_(
    sa.or_(
        alerts.c.audience == "all",
        (alerts.c.audience == "household") & memberships.c.household,
        (alerts.c.audience == "staff") & ~memberships.c.household,
    ),
    sa.or_(_limit.is_(None), alerts.c.device_id.is_not(None) & has_key(_limit, alerts.c.device_id)),
)
"""For a query that joins `memberships`: whether the alert is for that member."""


def present_alert(row: Row) -> Alert:
    """The row is one of `WITH_NAMES`."""
    what, message = _words(row)
    title = titled(row.home_name, what)
    shown = {"priority": PRIORITIES[row.kind], "acknowledged_by": row.cause}
    return Alert(title=title, message=message, **shown, **row._asdict())


def _words(row: Row) -> tuple[str, str]:
    place = ", ".join(filter(None, (row.room_name, row.home_name)))
    device = f"{row.device_name} ({place})"
    if row.kind == "alarm":
        label = next((p.label for p in properties_of(row) if p.key == row.property), row.property)
        if label.lower() == "alarm":
            return "alarm", f"{device} reported an alarm."
        what = label if "alarm" in label.lower() else f"{label} alarm"
        return what, f"{device} reported an alarm: {label}."
    if row.kind == "battery_low":
        return "low battery", f"{device} reported a low battery."
    if row.kind == "rollout_halted":
        built_in = BUILT_IN_TYPES.get(row.rollout_type)
        kind = row.rollout_type_name or (built_in.name if built_in else row.rollout_type)
        halted = (
            f"The roll-out of {kind} {row.rollout_version} halted, because too many updates failed."
        )
        return "roll-out halted", f"{halted} Its page says which, and why."
    if row.kind == "automation_failing":
        failed = f"The automation “{row.other_name}” ({place}) failed several times in a row."
        return "automation failing", f"{failed} Its runs say why."
    if row.kind == "destination_failing":
        failed = f"Messages to “{row.other_name}” ({place}) could not be delivered."
        return (
            "messages not arriving",
            f"{failed} Its log in the {row.home_kind}'s settings says why.",
        )
    if row.device_id is None:
        lost = f"Every device of {place} lost its connection."
        return "home offline", f"{lost} No alarm there can reach you while that lasts."
    if row.type in PARENT_TYPES:
        return "hub offline", f"{device} went offline. No alarm behind it can reach you meanwhile."
    return "sensor offline", f"{device} went offline. Its alarm cannot reach you meanwhile."
