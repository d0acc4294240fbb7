"""Writing and reading a device's history through the workers of a `Harness`."""

import asyncio
import itertools
from datetime import UTC, datetime

import sqlalchemy as sa

from backend_worker.db.tables.history import reading_blocks, reading_summaries, readings
from backend_worker.history.maintenance import compact
from smarthome_core.ids import new_id
from smarthome_core.messages.history import GetEnergy, GetHistory

HOUR, DAY = 3600, 86400
_numbers = itertools.count(1)


async def add_rows(harness, device_id, entries):
    """Each entry is a time and a state. The release stored every reading like this."""
    rows = [
        {"device_id": device_id, "ts": ts, "number": n, "fingerprint": new_id(), "state": state}
        for (ts, state), n in zip(entries, _numbers, strict=False)
    ]
    async with harness.workers[0].work() as work:
        await work.insert_many(readings, rows)


async def compact_on_both(harness):
    await asyncio.gather(*map(compact, harness.workers))


async def count(harness, table):
    async with harness.workers[0].work() as work:
        return await work.value(sa.select(sa.func.count()).select_from(table))


async def counts(harness):
    """Of rows, blocks and summaries."""
    return [await count(harness, each) for each in (readings, reading_blocks, reading_summaries)]


async def history(harness, device, key, start=None, end=None, **query):
    for name, ts in (("from", start), ("to", end)):
        if ts is not None:
            query[name] = datetime.fromtimestamp(ts, UTC).isoformat()
    return await _all_pages(harness, GetHistory, device, query | {"property": key})


async def energy(harness, device, **query):
    return await _all_pages(harness, GetEnergy, device, query)


async def _all_pages(harness, call, device, query):
    items = []
    while True:
        page = await harness.call(call(device_id=device.id, query=query))
        items += page.items
        if page.next is None:
            return items
        query = query | {"cursor": page.next}
