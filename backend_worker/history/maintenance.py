"""Keeps history small in the background: compacts it, trims it, and gives the space back."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable

from backend_worker.db.dialects import is_transient
from backend_worker.db.shrinking import shrink_file, shrink_table
from backend_worker.db.tables.history import readings
from backend_worker.history.compaction import compact_some, find_due
from backend_worker.history.retention import trim
from backend_worker.readings.purge import discard_orphans
from backend_worker.runtime.registry import background_task
from backend_worker.runtime.unit_of_work import Worker
from smarthome_core.logs import get_logger

log = get_logger(__name__)

COMPACT_EVERY_S = 60
TRIM_EVERY_S = 6 * 3600
SHRINK_EVERY_S = 20
RETRY_AFTER_S = 20
PAUSE_S = 0.01


@background_task
async def keep_compact(worker: Worker) -> None:
    await _repeat(worker, compact, COMPACT_EVERY_S)


@background_task
async def keep_within_retention(worker: Worker) -> None:
    await _repeat(worker, _remove_unwanted, TRIM_EVERY_S)


@background_task
async def keep_file_small(worker: Worker) -> None:
    if worker.database.is_sqlite:
        await _repeat(worker, _shrink_file, SHRINK_EVERY_S)


async def compact(worker: Worker) -> None:
    """Compact every device that is due, except those that another worker is at."""
    after: str | None = ""
    while after is not None:
        async with worker.work() as work:
            due, after = await find_due(work, after)
        # In its own order, so that two workers seldom want the same device.
        for device_id, stop in random.sample(sorted(due.items()), len(due)):
            try:
                await _compact_device(worker, device_id, stop)
            except Exception as error:
                if is_transient(error):
                    continue  # One device's rows must not hold up the others'.
                log.exception("compaction crashed", device_id=device_id)
    # Also with nothing to compact: a lock or an old snapshot may have foiled the last try.
    if not worker.database.is_sqlite:
        await shrink_table(worker.database, readings)


async def _compact_device(worker: Worker, device_id: str, stop: float) -> None:
    while True:
        await worker.yield_to_calls()
        started_at = time.monotonic()
        async with worker.work() as work:
            if not await compact_some(work, device_id, stop):
                return
        if worker.database.is_sqlite:  # Its one writer is held for the whole step.
            await asyncio.sleep((time.monotonic() - started_at) / 4)


async def _remove_unwanted(worker: Worker) -> None:
    await discard_orphans(worker)
    await trim(worker)


async def _shrink_file(worker: Worker) -> None:
    while await shrink_file(worker.database):
        await asyncio.sleep(PAUSE_S)


async def _repeat(
    worker: Worker, task: Callable[[Worker], Awaitable[None]], every_s: float
) -> None:
    while True:
        pause_s = every_s
        try:
            await task(worker)
        except Exception as error:
            pause_s = RETRY_AFTER_S
            if not is_transient(error):
                log.exception("history maintenance crashed", task=task.__name__)
        await asyncio.sleep(pause_s * random.uniform(0.8, 1.0))
