import asyncio

import pytest
from support import deployments
from support.deployments import smarthome
from support.firmware import upload
from support.fleets import make_batch
from support.people import World
from support.seed_data import OLD_FIRMWARE


@pytest.mark.slow
@pytest.mark.only_on("embedded")
async def test_a_restored_rollout_waits_for_its_maker(deployment, world, me, tmp_path):
    _, [unit] = await make_batch(me)
    socket = await world.connect(unit)
    await socket.call("firmware", **OLD_FIRMWARE)
    rollout = await me.post("/rollouts", {"firmware_id": (await upload(me, "plug"))["id"]})
    offer, path = await socket.expect(method="update"), f"/rollouts/{rollout['id']}"

    file, new = tmp_path / "fleet.backup", tmp_path / "new"
    await asyncio.to_thread(smarthome, "backup", file, "--data-dir", deployment.data_dir)
    await asyncio.to_thread(smarthome, "restore", file, "--data-dir", new)
    with deployments.embedded(data_dir=new) as restored:
        later = World(restored)
        async with later.cleanup:
            maker, socket = later.visitor(me.token), await later.connect(unit)
            await socket.call("firmware", **OLD_FIRMWARE)
            paused = await maker.get(path)
            assert paused["status"] == "paused" and "backup" in paused["reason"]
            assert offer not in socket.seen
            await maker.post(f"{path}/resume")
            assert await socket.expect(method="update") == offer
