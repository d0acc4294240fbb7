"""Roll-outs to the units of a batch, as `smarthome simulate --batch` plays them."""

import asyncio
import os
import random
import re
import signal
import sys
from pathlib import Path

import pytest
from support import deployments
from support.firmware import upload
from support.fleets import claim, make_batch, release
from support.people import World
from support.programs import Program
from support.relay import Relay
from support.simulated_units import simulated_units, start_rollout, versions_of
from support.waiting import eventually

from smarthome.client import HubClient
from smarthome.errors import CommandError
from smarthome.simulation.batch import read_tokens

MANUAL = Path(__file__).parents[2] / "docs" / "integrator" / "simulators.md"
GOOD = random.Random(1).randbytes(300_000)


@pytest.mark.slow
@pytest.mark.timeout(420)
@pytest.mark.skipif(sys.platform != "linux", reason="needs the native cluster")
async def test_a_good_image_reaches_500_devices_across_a_broker_kill(own_cluster, tmp_path):
    [master] = [n["pid"] for n in own_cluster.status()["nodes"] if n["name"] == "broker-master"]
    world = World(own_cluster)
    async with world.cleanup:
        maker, buyer = await world.register("Maker"), await world.register("Buyer")
        home = await buyer.add_home()
        async with simulated_units(maker, tmp_path, 500, interval_s=30) as (units, simulator):
            sold = [await claim(buyer, home, unit) for unit in units[::25]]
            rollout = await start_rollout(maker, await upload(maker, "plug", "1.1.0", GOOD))
            path = f"/rollouts/{rollout['id']}"

            async def is_in_mid_flight():
                now = await maker.get(path)
                counts = now["counts"]
                return now["stage"] == 2 and counts["offered"] + counts["downloading"]

            await eventually(is_in_mid_flight, 120)
            os.kill(master, signal.SIGKILL)

            async def has_stopped():
                response = await maker.http.get(path)  # It may be a 503 during the failover.
                now = response.json() if response.is_success else {"status": "running"}
                return now["status"] != "running" and now

            ended = await eventually(has_stopped, 240)
            assert ended["status"] == "finished", ended
            assert (ended["counts"]["succeeded"], ended["counts"]["total"]) == (500, 500)
            updated = [each["serial"] for each in await maker.items(f"{path}/updates")]
            assert sorted(updated) == sorted(unit["serial"] for unit in units)
            assert await versions_of(maker) == {"1.1.0": 500}
            for device in sold:
                assert (await buyer.get(f"/devices/{device['id']}"))["firmware_version"] == "1.1.0"
            assert await asyncio.to_thread(simulator.stop) == 0, simulator.output()
            assert simulator.output().endswith(", 500 updated\n")


@pytest.mark.only_on("embedded")
@pytest.mark.parametrize(
    ("fault", "failure"),
    [
        ("rollback", "rolled_back"),
        pytest.param("refuse", "reported", marks=pytest.mark.slow),
        pytest.param("silence", "timed_out", marks=pytest.mark.slow),
    ],
)
async def test_a_bad_image_halts_in_the_first_stage(me, tmp_path, fault, failure):
    async with simulated_units(me, tmp_path, 40):
        image = await upload(me, "plug", "1.1.0", f"simulate: {fault}\n".encode())
        rollout = await start_rollout(me, image, timeout_s=3 if fault == "silence" else 900)
        path = f"/rollouts/{rollout['id']}"
        await me.until(path, status="halted")
        updates = await me.items(f"{path}/updates")
        halted = await me.get(path)
        assert (halted["stage"], len(updates), halted["counts"]["waiting"]) == (0, 2, 38)
        assert {each["failure"] for each in updates} - {None} == {failure}
        assert await versions_of(me) == {"1.0.0": 40}
        [alert] = await me.items("/alerts", home_id=rollout["home_id"])
        assert (alert["kind"], alert["rollout_id"]) == ("rollout_halted", rollout["id"])


@pytest.mark.slow
@pytest.mark.only_on("embedded")
async def test_a_unit_serves_each_owner_and_keeps_its_update(me, neighbour, tmp_path):
    async with simulated_units(me, tmp_path, 1) as ([unit], simulator):
        rollout = await start_rollout(me, await upload(me, "plug", "1.1.0", GOOD))
        await me.until(f"/rollouts/{rollout['id']}", status="finished")
        for owner in (neighbour, me):
            device = await claim(owner, await owner.add_home(), unit)
            path = f"/devices/{device['id']}"

            async def has_values(owner=owner, path=path):
                return "power" in (await owner.get(path))["state"]

            await eventually(has_values)
            command = await owner.command(device, {"on": False})
            await owner.until(f"/commands/{command['id']}", status="confirmed")
            if owner is neighbour:
                await release(owner, device)
        assert await asyncio.to_thread(simulator.stop) == 0, simulator.output()
    flags = ["--url", me.world.deployment.gateway_url, "--batch", tmp_path / "units.csv"]
    again = await asyncio.to_thread(deployments.smarthome, "simulate", *flags, "--duration=2")
    assert "updated" not in again.stdout
    assert await versions_of(me) == {"1.1.0": 1}


@pytest.mark.only_on("embedded")
async def test_a_hub_brings_its_children_but_not_its_backlog_to_a_buyer(world, me, neighbour):
    _, [unit] = await make_batch(me, "hub")
    home, moved = await neighbour.add_home(), asyncio.Event()
    async with (
        Relay(world.deployment.gateway_url) as relay,
        HubClient(relay.url, unit["token"], on_moved=lambda _: moved.set()) as hub,
    ):
        tank = hub.add_child("tank", "Tank", [{"key": "level", "kind": "number"}])
        await tank.report({"level": 1})
        relay.cut()
        held = await tank.send({"level": 2})
        await claim(neighbour, home, unit)
        relay.restore()
        await asyncio.gather(moved.wait(), held)
        await tank.report({"level": 3})
    [child] = [e for e in await neighbour.items(f"/homes/{home['id']}/devices") if e["hub_id"]]
    assert await neighbour.history(child, "level") == [3]


@pytest.mark.slow
@pytest.mark.only_on("embedded")
async def test_the_manuals_program_updates_itself(me, tmp_path):
    _, [unit] = await make_batch(me)
    program = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[-1]
    (file := tmp_path / "device.py").write_text(program)
    env = deployments.environment(
        GATEWAY_URL=me.world.deployment.gateway_url, DEVICE_TOKEN=unit["token"]
    )
    with Program([sys.executable, file], tmp_path / "device.log", env):
        await me.until(f"/units/{unit['serial']}", firmware_version="1.0.0")
        newer = program.replace('"1.0.0"', '"1.1.0"')
        rollout = await start_rollout(me, await upload(me, "plug", "1.1.0", newer.encode()))
        finished = await me.until(f"/rollouts/{rollout['id']}", status="finished")
        assert (finished["counts"]["succeeded"], file.read_text()) == (1, newer)


@pytest.mark.parametrize(
    ("text", "count", "problem"),
    [
        ("", None, "empty"),
        ("serial,claim_code\nA,B\n", None, "CSV of a batch"),
        ("serial,token\nA,one\nB,\n", None, "line 3: this is not a token"),
        ("serial,token\nA,one\nB,one\n", None, "line 2 has the same token"),
        ("serial,token\nA,one\n", 2, "has only 1"),
    ],
)
def test_a_file_that_is_no_batch_is_refused(tmp_path, text, count, problem):
    (file := tmp_path / "units.csv").write_text(text)
    with pytest.raises(CommandError, match=problem):
        read_tokens(file, count)
