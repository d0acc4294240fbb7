import asyncio

import pytest
from whitebox.stored_history import DAY, add_rows, compact_on_both, count, counts, history

from backend_worker.db.tables.history import history_purges
from backend_worker.readings import purge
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


async def test_readings_that_the_release_left_behind_are_removed(harness, monkeypatch):
    monkeypatch.setattr(purge, "DEVICES_PER_SEARCH", 2)
    plug = await harness.add_device("plug")
    for device_id in ("0", "1", "2", plug.id, "y", "z"):
        await add_rows(harness, device_id, [(harness.now - n, {"power": n}) for n in (2, 1)])
    await purge.discard_orphans(harness.workers[0])
    await purge_on_both(harness)
    assert await counts(harness) == [2, 0, 0]
    assert [each.value for each in await history(harness, plug, "power")] == [2, 1]
