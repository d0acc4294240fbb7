"""Deletes readings, summaries and commands that are past their time."""

import asyncio

import sqlalchemy as sa

from backend_worker.db import partitions
from backend_worker.db.dialects import is_transient
from backend_worker.db.tables.commands import commands
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.history import reading_blocks, reading_summaries, struck_readings
from backend_worker.history.compaction import raw_kept_from
from backend_worker.history.steps import DAY_S, day_of
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.unit_of_work import Worker
from smarthome_core.ids import id_at

DEVICES_PER_QUERY = 500
PAUSE_S = 0.01


async def trim(worker: Worker) -> None:
    """Rows of `readings` are left to compaction, which keeps only the summaries of old ones."""
    settings, now = worker.settings, worker.clock()
    expired: dict[sa.Table, sa.ColumnElement[bool]] = {}
    if before := raw_kept_from(settings, now):
        await _drop_partitions(worker, before)
        expired[reading_blocks] = reading_blocks.c.ts < before
        expired[struck_readings] = struck_readings.c.ts < before
        expired[commands] = (commands.c.id < id_at(max(before, 0))) & commands.c.due_at.is_(None)
    if settings.history_days and settings.summary_days:
        days = max(settings.summary_days, settings.history_days)
        expired[reading_summaries] = reading_summaries.c.day < day_of(now - days * DAY_S)
    for table, is_expired in expired.items():
        await _trim_table(worker, table, is_expired)


async def _drop_partitions(worker: Worker, before: float) -> None:
    if worker.database.is_sqlite:
        return
    async with worker.work() as work:
        names = [name for [name] in await work.rows(partitions.PARTITION_NAMES)]
    try:
        for statement in partitions.drop_before(before, names):
            async with worker.work() as work:
                await work.write(statement)
    except Exception as error:
        # A backup is reading them. Their rows are deleted one by one meanwhile.
        if not is_transient(error):
            raise


async def _trim_table(worker: Worker, table: sa.Table, is_expired: sa.ColumnElement[bool]) -> None:
    """Device by device along the primary key, because an index on time would tax every write."""
    first = sa.select(table.c.device_id).where(table.c.device_id == devices.c.id, is_expired)
    candidates = (
        sa.select(devices.c.id, first.limit(1).scalar_subquery().label("due"))
        .where(devices.c.id > sa.bindparam("after"))
        .order_by(devices.c.id)
        .limit(DEVICES_PER_QUERY)
    )
    after = ""
    while True:
        async with worker.work() as work:
            batch = await work.rows(candidates, after=after)
        if not batch:
            return
        for device_id, more in batch:
            while more:
                async with worker.work() as work:
                    old = (table.c.device_id == device_id) & is_expired
                    more = await delete_some(work, table, old)
                await asyncio.sleep(PAUSE_S)
        after = batch[-1].id
