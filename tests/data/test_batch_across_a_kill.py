"""A batch's job outlives the workers that run it."""

import asyncio
import os
import signal
import sys

import pytest
from support.fleets import claim
from support.people import World
from support.waiting import eventually

COUNT = 10_000


@pytest.mark.slow
@pytest.mark.timeout(300)
@pytest.mark.skipif(sys.platform != "linux", reason="needs the native cluster")
async def test_each_unit_is_made_once_and_is_in_the_file(own_cluster):
    workers = [each for each in own_cluster.status()["nodes"] if each["name"].startswith("worker")]
    world = World(own_cluster)
    async with world.cleanup:
        me = await world.register()
        job = await me.post("/batches", {"type": "plug", "count": COUNT}, status=202)

        async def made():
            return (await me.get(f"/batches/{job['id']}"))["made"]

        before = await eventually(made)
        for each in workers:
            os.kill(each["pid"], signal.SIGKILL)
        assert before < COUNT
        await asyncio.to_thread(own_cluster.cluster, "start", *(each["name"] for each in workers))

        units = await me.job_rows(job)
        assert [int(each["serial"][-5:]) for each in units] == list(range(1, COUNT + 1))
        assert (await me.get("/fleet"))["units"] == COUNT
        home = await me.add_home()
        for unit in units[before - 1 :: 1000]:
            device = await claim(me, home, unit)
            assert (await world.connect(unit)).hello["device_id"] == device["id"]
