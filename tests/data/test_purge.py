import asyncio

import pytest
from whitebox.stored_history import DAY, add_rows, compact_on_both, count, counts, history

from backend_worker.db.tables.history import history_purges, readings
from backend_worker.readings import purge
from backend_worker.runtime.periodic import ROWS_PER_DELETE, delete_some
from loadtest.bench.seeding import run_sql
from smarthome_core.messages.devices import DeleteDevice
from smarthome_core.messages.homes import DeleteHome

pytestmark = pytest.mark.only_on("embedded", "cluster")


async def purge_on_both(harness):
    async def until_idle(worker):
        while True:
            async with worker.work() as work:
                if not await purge.purge_history(work):
                    return

    await asyncio.gather(*map(until_idle, harness.workers))
    assert await count(harness, history_purges) == 0


@pytest.mark.parametrize("deleted", ["device", "home"])
async def test_two_workers_that_purge_together_leave_nothing(harness, deleted):
    plug, start = await harness.add_device("plug"), harness.now - 9 * DAY
    await add_rows(harness, plug.id, [(start + 600 * n, {"power": n}) for n in range(100)])
    await compact_on_both(harness)
    await add_rows(harness, plug.id, [(start + n, {"power": n}) for n in range(9000)])
    assert all(await counts(harness))
    await harness.call(
        DeleteDevice(device_id=plug.id) if deleted == "device" else DeleteHome(home_id=plug.home_id)
    )
    await asyncio.gather(purge_on_both(harness), compact_on_both(harness))
    assert await counts(harness) == [0, 0, 0]


@pytest.mark.only_on("cluster")
async def test_a_step_is_quick_by_a_plan_from_when_the_table_was_small(harness):
    """Comparing each of these rows with each chosen one would outlast the statement's timeout."""
    add = "INSERT INTO readings SELECT 'gone', n, n, n, 'null' FROM generate_series(1, {}) n"
    async with harness.workers[0].work() as work:
        await purge.discard_history(work, ["gone"])
    for rows in (1, 40_000):
        await run_sql(harness.url, add.format(rows))
        async with harness.workers[0].work() as work:
            assert await purge.purge_history(work)
    assert await count(harness, readings) == 40_000 - ROWS_PER_DELETE


@pytest.mark.only_on("cluster")
async def test_a_step_is_quick_by_a_plan_for_a_huge_table(harness):
    """The same, where the planner takes the chosen rows for too many to hash."""
    add = "INSERT INTO readings SELECT 'old', n, n, n, 'null' FROM generate_series(1, 40001) n"
    await run_sql(harness.url, add)
    inflate = "UPDATE pg_class SET relpages = 1, reltuples = 1e7 WHERE relname = 'readings'"
    await run_sql(harness.url, inflate)
    async with harness.workers[0].work() as work:
        assert await delete_some(work, readings, readings.c.device_id == "old", limit=40_000)
    assert await count(harness, readings) == 1


async def test_readings_that_the_release_left_behind_are_removed(harness, monkeypatch):
    monkeypatch.setattr(purge, "DEVICES_PER_SEARCH", 2)
    plug = await harness.add_device("plug")
    for device_id in ("0", "1", "2", plug.id, "y", "z"):
        await add_rows(harness, device_id, [(harness.now - n, {"power": n}) for n in (2, 1)])
    await purge.discard_orphans(harness.workers[0])
    await purge_on_both(harness)
    assert await counts(harness) == [2, 0, 0]
    assert [each.value for each in await history(harness, plug, "power")] == [2, 1]
