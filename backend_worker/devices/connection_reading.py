"""Reads a device's connection log, and works out the ends that no gateway has told of."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import asdict

import sqlalchemy as sa

from backend_worker.db.schema import Row
from backend_worker.db.tables.connections import connections
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.mqtt import mqtt_sessions
from backend_worker.devices.records import is_mqtt
from backend_worker.devices.refusals import StoredRefusal, load_refusals
from backend_worker.devices.report_order import SAME_LAG_S, ReportOrder
from backend_worker.homes.access import ROLE_PERMISSIONS, Access, Permission, authorize
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.connections import (
    ConnectionLog,
    DeviceClock,
    DeviceConnection,
    DeviceRefusal,
    GetConnectionLog,
)
from smarthome_core.messages.sessions import DisconnectReason

# A gateway that lives has told of a connection's end by then, even if its proxy has died.
TOLD_WITHIN_S = 30
# Two gateways' ideas of one moment.
SAME_MOMENT_S = 1
CLOCK_TOLERANCE_S = 2
UNSET_CLOCK_S = 10 * 365 * 86400

_EXPLANATIONS: dict[DisconnectReason, str] = {
    "closed": "The device closed the connection.",
    "lost": "The connection broke without a goodbye. The device may have lost power or Wi-Fi.",
    "timed_out": "The device went silent, so the server gave up on it.",
    "not_reading": "The device stopped reading what the server sent.",
    "replaced": "A newer connection with the same token took over.",
    "revoked": "Its token or password was replaced.",
    "other_hardware": "It was refused, because other hardware already uses this token.",
    "protocol_error": "The device broke the protocol's rules, or sent too large a message.",
    "server": "The server restarted or had an outage.",
    "unknown": "Why it ended is not known.",
}
_STILL_ANSWERING = "This one was still answering, so two devices or programs may share the token."
_SAME_CLIENT_ID = "A newer connection with the same client id took over."

# In one statement, so that a connection that is just opening is not taken for one that is over.
_IS_CURRENT = sa.or_(
    sa.exists().where(
        devices.c.id == connections.c.device_id, devices.c.session_id == connections.c.id
    ),
    sa.exists().where(
        mqtt_sessions.c.device_id == connections.c.device_id,
        mqtt_sessions.c.connection_id == connections.c.id,
    ),
)
_OF_DEVICE = (
    sa.select(connections, _IS_CURRENT.label("is_current"))
    .where(connections.c.device_id == sa.bindparam("device_id"))
    .order_by(connections.c.opened_at.desc(), connections.c.id.desc())
)


@handles(GetConnectionLog)
async def get_connection_log(work: UnitOfWork, request: Request[GetConnectionLog]) -> ConnectionLog:
    """Not for staff in a let home: a door sensor connects when its door moves."""
    access = await authorize(work, request.user, devices, request.call.device_id, Permission.VIEW)
    device, since = access.row, access.view.since_s
    found, refused = await asyncio.gather(
        load_connections(work, device, since=since), load_refusals(work, [device.id])
    )
    hidden = dict.fromkeys(_hidden_fields(access))
    return ConnectionLog(
        connections=[each.model_copy(update=hidden) for each in found],
        refusals=[
            _present_refusal(each, since)
            for each in reversed(refused[device.id])
            if each.last_at >= since
        ],
        clock=clock_of(device),
    )


def _hidden_fields(access: Access) -> Collection[str]:
    # A unit on the line may be at a buyer's, if it was shipped before its testing was ended.
    if access.view.device_ids is not None or access.kind == "fleet":
        return ("address", "client_id", "detail")
    # As on the rest of its page, an `mqtt` device's clients are for those who may edit it.
    is_own_side = access.row.household == access.view.household
    may_edit = is_own_side and ROLE_PERMISSIONS[access.role] >= Permission.EDIT
    return ("client_id", "detail") if is_mqtt(access.row) and not may_edit else ()


def _present_refusal(stored: StoredRefusal, since: float) -> DeviceRefusal:
    own_time = {"count": 1, "first_at": stored.last_at} if stored.first_at < since else {}
    return DeviceRefusal.model_validate(asdict(stored) | own_time)


async def load_connections(
    work: UnitOfWork, device: Row, *, since: float = 0
) -> list[DeviceConnection]:
    """Newest first. Those that lasted until `since` or later."""
    rows = await work.rows(_OF_DEVICE, device_id=device.id)
    found = []
    for position, row in enumerate(rows):
        reason = _reason(row, rows[:position], device, work.now)
        if reason is None or (row.closed_at or row.opened_at) >= since:
            shown = {
                "connected_at": row.opened_at if row.opened_at >= since else None,
                "is_open": reason is None,
                "disconnected_at": row.closed_at,
                "reason": reason,
                "explanation": reason and _explanation(row, reason),
            }
            found.append(DeviceConnection.model_validate(row._asdict() | shown))
    return found


def _reason(row: Row, newer: Sequence[Row], device: Row, now: float) -> DisconnectReason | None:
    followed_at = min((e.opened_at for e in newer if e.client_id == row.client_id), default=None)
    if row.reason is None:
        if row.is_current:
            return None
        noticed_at = followed_at or max(device.offline_since or 0, device.last_seen or 0)
        return "server" if now - noticed_at > TOLD_WITHIN_S else "unknown"
    # An MQTT client is told the same when its session was ended while its gateway was cut off.
    is_taken_over = followed_at is not None and followed_at <= row.closed_at + SAME_MOMENT_S
    if row.reason == "replaced" and row.client_id is not None and not is_taken_over:
        return "server"
    reason: DisconnectReason = row.reason
    return reason


def _explanation(row: Row, reason: DisconnectReason) -> str:
    if reason == "replaced" and row.client_id is not None:
        return _SAME_CLIENT_ID
    if reason == "replaced" and row.close_code is not None:
        return f"{_EXPLANATIONS[reason]} {_STILL_ANSWERING}"
    return _EXPLANATIONS[reason]


def clock_of(device: Row) -> DeviceClock | None:
    if (offset_s := device.clock_offset_s) is None:
        return None
    if abs(offset_s) <= CLOCK_TOLERANCE_S:
        return DeviceClock(offset_s=offset_s, status="right")
    if offset_s > 0:
        return DeviceClock(offset_s=offset_s, status="ahead")
    if offset_s < -UNSET_CLOCK_S:
        return DeviceClock(offset_s=offset_s, status="unset")
    # An old time may be that of a buffered reading, until the same lag has lasted for a while.
    lag_s = ReportOrder(**device.report_order).clock_lag_s
    is_steady = lag_s is not None and abs(lag_s + offset_s) <= SAME_LAG_S
    return DeviceClock(offset_s=offset_s, status="behind" if is_steady else "behind_or_delayed")
