"""A call that keeps crashing its handler is set aside here, for an operator to look at."""

import hashlib
from typing import Any

import sqlalchemy as sa

from backend_worker.db.dialects import summary
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes
from backend_worker.db.tables.runtime import dead_letters
from backend_worker.runtime.pending import Target
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.ids import new_id
from smarthome_core.messages.base import Call
from smarthome_core.messages.sessions import DeviceCall, StoreReports

MAX_ATTEMPTS = 3
KEEP_S = 30 * 86400


async def dead_letter(
    work: UnitOfWork,
    call: Call[Any],
    error: Exception,
    *,
    source: str,
    target: Target | None,
    request_id: str | None = None,
) -> None:
    """What comes again from one `source` adds to its letter's tries."""
    if isinstance(call, DeviceCall):
        target = (devices, call.device.device_id)
    insert = work.worker.database.upsert(dead_letters).values(_subject(target) if target else {})
    again = {"tries": dead_letters.c.tries + MAX_ATTEMPTS, "error": insert.excluded.error}
    await work.write(
        insert.on_conflict_do_update(index_elements=["source"], set_=again),
        id=new_id(),
        source=_report_identity(call) or source,
        operation=call.op,
        request_id=request_id,
        body=call.model_dump(mode="json") if call.replayable else None,
        error=summary(error),
        tries=MAX_ATTEMPTS,
        created_at=work.now,
    )


def _subject(target: Target) -> dict[str, Any]:
    """The home and the device that a row belongs to. Both are NULL if it is gone."""
    table, row_id = target
    columns = {
        "home_id": table.c.get("id" if table is homes else "home_id"),
        "device_id": table.c.get("id" if table is devices else "device_id"),
    }
    return {
        name: sa.select(column).where(table.c.id == row_id).scalar_subquery()
        for name, column in columns.items()
        if column is not None
    }


def _report_identity(call: Call[Any]) -> str | None:
    """Each time that a device repeats a report, it comes in a new call."""
    if not isinstance(call, StoreReports):
        return None
    entry = call.entries[0]  # A call of several is split before it is given up.
    identity = entry.identity if entry.kind == "report" else entry.command_id
    return hashlib.sha256(f"{call.device.device_id} {entry.kind} {identity}".encode()).hexdigest()


@periodic(every_s=3600)
async def delete_old_dead_letters(work: UnitOfWork) -> bool:
    return await delete_some(work, dead_letters, dead_letters.c.created_at < work.now - KEEP_S)
