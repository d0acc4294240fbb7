import random

import pytest
import sqlalchemy as sa
from support.waiting import eventually
from whitebox.stored_history import (
    DAY,
    HOUR,
    add_rows,
    compact_on_both,
    count,
    counts,
    energy,
    history,
)

from backend_worker.db import partitions, shrinking
from backend_worker.db.tables.commands import commands
from backend_worker.db.tables.history import readings
from backend_worker.history.retention import trim
from loadtest.bench.seeding import run_sql
from smarthome_core.ids import id_at
from smarthome_core.settings import Settings

pytestmark = pytest.mark.only_on("embedded", "cluster")


async def keep(harness, **days):
    harness.settings = Settings(**days)
    await harness.restart()
    await trim(harness.workers[0])


async def test_raw_readings_and_commands_expire_and_summaries_outlive_them(harness):
    plug, hours = await harness.add_device("plug"), range(100 * 24)
    moments = [harness.now - (len(hours) - n - 0.5) * HOUR for n in hours]
    states = [{"power": n % 7, "energy": n / 2} for n in hours]
    await add_rows(harness, plug.id, zip(moments, states, strict=True))
    command = {"home_id": plug.home_id, "created_at": 0, "device_id": plug.id, "seq": 1}
    command |= {"set": {}, "cause": {}, "status": "confirmed", "expires_at": 0}
    async with harness.workers[0].work() as work:
        await work.insert_many(commands, [command | {"id": id_at(ts)} for ts in moments[::24]])
    await compact_on_both(harness)

    async def summaries():
        days = await energy(harness, plug, **{"from": "2026-01-01"})
        return await history(harness, plug, "power", step="day"), days

    before = await summaries()
    assert len(before[0]) == len(before[1]) == 101
    await keep(harness, history_days=10)
    assert len(await history(harness, plug, "power")) == 240
    assert await count(harness, commands) == 10
    assert await summaries() == before
    if not harness.workers[0].database.is_sqlite:
        async with harness.workers[0].work() as work:
            names = sorted(name for [name] in await work.rows(partitions.PARTITION_NAMES))
        assert names == ["reading_blocks_2026_12", "reading_blocks_2027_01"]

    await add_rows(harness, plug.id, [(moments[50] + 60, {"power": 900})])
    await compact_on_both(harness)
    assert [each.max for each in (await summaries())[0][1:4]] == [6, 900, 6]
    assert len(await history(harness, plug, "power")) == 240

    await keep(harness, history_days=10, summary_days=30)
    assert len((await summaries())[0]) == 31


@pytest.mark.slow
async def test_the_space_of_compacted_rows_is_given_back(harness, tmp_path, monkeypatch):
    monkeypatch.setattr(shrinking, "BLOATED_ABOVE_BYTES", 2**18)
    plug, rng = await harness.add_device("plug"), random.Random(0)
    start, database = harness.now - 30 * DAY, harness.workers[0].database
    entries = [(start + 60 * n, {"power": rng.randrange(3000)}) for n in range(30_000)]
    await add_rows(harness, plug.id, entries)

    async def size():
        if database.is_sqlite:
            return sum(file.stat().st_size for file in tmp_path.glob("smarthome.db"))
        async with harness.workers[0].work() as work:
            return await work.value(sa.select(sa.func.pg_total_relation_size("readings")))

    before = await size()
    await compact_on_both(harness)
    assert (await counts(harness))[0] <= 70

    async def has_shrunk():
        if database.is_sqlite:
            await shrinking.shrink_file(database)
        else:
            await compact_on_both(harness)
        return await size() < before / 3

    await eventually(has_shrunk)


@pytest.mark.only_on("cluster")
async def test_a_table_is_rewritten_once_it_is_nearly_empty_whatever_its_statistics_say(
    harness, monkeypatch
):
    monkeypatch.setattr(shrinking, "BLOATED_ABOVE_BYTES", 2**16)
    await add_rows(harness, "plug", [(n, {"power": n}) for n in range(3000)])
    await run_sql(harness.url, "ANALYZE readings")

    async def is_rewritten():
        file = "SELECT pg_relation_filenode('readings')"
        before = await run_sql(harness.url, file)
        await shrinking.shrink_table(harness.workers[0].database, readings)
        return await run_sql(harness.url, file) != before

    assert not await is_rewritten()
    await run_sql(harness.url, "SET track_counts = off; DELETE FROM readings WHERE ts >= 10")
    assert await is_rewritten()
    assert await count(harness, readings) == 10
