"""Writes the connection log: a row when a connection opens, and the gateway's word on its end.

Nothing else that ends a session writes here. `connection_reading.py` works those ends out.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from backend_worker.db.tables.connections import connections, refusals
from backend_worker.db.tables.devices import devices
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.connections import MAX_CONNECTIONS
from smarthome_core.messages.sessions import Disconnection

KEPT_FOR_S = 30 * 86400

_row = connections.c
_OF_DEVICE = _row.device_id == sa.bindparam("of_device")
_NEWEST_EXCESS = (
    sa.select(_row.id).where(_OF_DEVICE).order_by(_row.id.desc()).limit(1).offset(MAX_CONNECTIONS)
)
# For one device at a time. With only nested loops, ranking a whole batch could be quadratic.
_TRIM = connections.delete().where(
    _OF_DEVICE, _row.id <= _NEWEST_EXCESS.correlate(None).scalar_subquery()
)
_END = connections.update().where(
    _OF_DEVICE, _row.id == sa.bindparam("of_id"), _row.closed_at.is_(None)
)
_IN_HOME = sa.select(devices.c.id).where(devices.c.home_id == sa.bindparam("of_home"))
_ERASE_CONNECTIONS = connections.delete().where(
    _row.device_id.in_(_IN_HOME),
    sa.or_(_row.closed_at.is_(None), _row.closed_at >= sa.bindparam("start")),
)
_ERASE_REFUSALS = refusals.delete().where(
    refusals.c.device_id.in_(_IN_HOME), refusals.c.updated_at >= sa.bindparam("start")
)
_MAY_BE_OPEN = sa.exists().where(devices.c.id == _row.device_id, devices.c.online)


def opening(
    connection_id: str,
    device_id: str,
    opened_at: float,
    address: str | None,
    *,
    client_id: str | None = None,
    refused: Disconnection | None = None,
) -> dict[str, Any]:
    """A row for `log_openings`."""
    return {
        "id": connection_id,
        "device_id": device_id,
        "opened_at": opened_at,
        "address": address,
        "client_id": client_id,
        "closed_at": refused and refused.closed_at,
        "reason": refused and refused.reason,
    }


async def log_openings(work: UnitOfWork, rows: Sequence[dict[str, Any]]) -> None:
    """Of devices in locked homes. Neither statement is waited for, and a repeat adds nothing."""
    if rows:
        await work.insert_many(connections, rows, skips_duplicates=True)
        device_ids = {row["device_id"] for row in rows}
        await work.write_many(_TRIM, [{"of_device": each} for each in device_ids])


async def log_endings(
    work: UnitOfWork, endings: Mapping[tuple[str, str], Disconnection | None]
) -> None:
    """By the ids of device and connection. A gateway of the first release gives no reason."""
    unknown = Disconnection(reason="unknown", closed_at=work.now)
    rows = [
        {"of_device": device_id, "of_id": connection_id, **(each or unknown).model_dump()}
        for (device_id, connection_id), each in endings.items()
    ]
    await work.write_many(_END, rows)


async def erase_connection_logs(work: UnitOfWork, home_id: str, start: float) -> None:
    """What a locked home's devices have logged since `start`."""
    await work.write(_ERASE_CONNECTIONS, of_home=home_id, start=start)
    await work.write(_ERASE_REFUSALS, of_home=home_id, start=start)


@periodic(every_s=3600)
async def delete_old_connections(work: UnitOfWork) -> bool:
    oldest = work.now - KEPT_FOR_S
    is_over = sa.or_(_row.closed_at < oldest, _row.closed_at.is_(None) & ~_MAY_BE_OPEN)
    return await delete_some(
        work, connections, (_row.opened_at < oldest) & is_over
    ) or await delete_some(work, refusals, refusals.c.updated_at < oldest)
