"""Deletes readings and commands that are past their time, and gives the space back."""

import asyncio
import time

import sqlalchemy as sa

from backend_worker.db.database import Database
from backend_worker.db.dialects import is_transient
from backend_worker.db.drivers import fetch
from backend_worker.db.tables.commands import commands
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.history import readings
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import background_task
from backend_worker.runtime.unit_of_work import Worker
from smarthome_core.ids import id_at
from smarthome_core.logs import get_logger

log = get_logger(__name__)

TRIM_EVERY_S = 6 * 3600
SHRINK_EVERY_S = 20
DEVICES_PER_QUERY = 500
PAGES_PER_SHRINK = 500
PAUSE_S = 0.01

# Device by device along the primary key, because an index on time would tax every report.
_CANDIDATES = (
    sa.select(
        devices.c.id,
        sa.select(sa.func.min(readings.c.ts))
        .where(readings.c.device_id == devices.c.id)
        .scalar_subquery()
        .label("oldest_reading"),
        sa.select(sa.func.min(commands.c.id))
        .where(commands.c.device_id == devices.c.id)
        .scalar_subquery()
        .label("oldest_command"),
    )
    .where(devices.c.id > sa.bindparam("after"))
    .order_by(devices.c.id)
    .limit(DEVICES_PER_QUERY)
)


@background_task
async def keep_within_retention(worker: Worker) -> None:
    trim_at = 0.0
    while True:
        try:
            if worker.settings.history_days and time.monotonic() >= trim_at:
                await trim(worker, before=worker.clock() - worker.settings.history_days * 86400)
                trim_at = time.monotonic() + TRIM_EVERY_S
            # PostgreSQL's autovacuum makes the space reusable by itself.
            while worker.database.is_sqlite and await shrink_file(worker.database):
                await asyncio.sleep(PAUSE_S)
        except Exception as error:
            if not is_transient(error):
                log.exception("retention crashed")
        await asyncio.sleep(SHRINK_EVERY_S)


async def trim(worker: Worker, *, before: float) -> None:
    after = ""
    while True:
        async with worker.work() as work:
            batch = await work.rows(_CANDIDATES, after=after)
        if not batch:
            return
        for device_id, oldest_reading, oldest_command in batch:
            if oldest_reading is not None and oldest_reading < before:
                await _delete_all(worker, readings, device_id, readings.c.ts < before)
            if oldest_command is not None and oldest_command < id_at(before):
                ended = sa.and_(commands.c.id < id_at(before), commands.c.due_at.is_(None))
                await _delete_all(worker, commands, device_id, ended)
        after = batch[-1].id


async def _delete_all(
    worker: Worker, table: sa.Table, device_id: str, old: sa.ColumnElement[bool]
) -> None:
    more = True
    while more:
        async with worker.work() as work:
            more = await delete_some(work, table, sa.and_(table.c.device_id == device_id, old))
        await asyncio.sleep(PAUSE_S)


async def shrink_file(database: Database) -> bool:
    """Hand some of SQLite's free pages back to the file system. Return whether more are left."""
    connection = await database.writers.acquire()
    try:
        [[free_pages]] = await fetch(connection, "PRAGMA freelist_count")
        if not free_pages:
            return False
        # Python's driver takes one step of a statement without columns, and a step frees one page.
        await fetch(connection, connection.begin)
        await fetch(connection, "PRAGMA incremental_vacuum(1)", times=PAGES_PER_SHRINK)
        await fetch(connection, "COMMIT")
        await fetch(connection, "PRAGMA wal_checkpoint(PASSIVE)")
        [[left]] = await fetch(connection, "PRAGMA freelist_count")
        return bool(0 < left < free_pages)
    finally:
        database.writers.release(connection)
