"""HAProxy sends an assistant's request to another web replica when its own dies."""

import asyncio
import json
import os
import signal
import sys

import pytest
from support.assistants import assistant_of
from support.people import World
from support.waiting import eventually

TOGGLE = {"on": {"toggle": True}}


def retried_requests(cluster):
    lines = [json.loads(each) for each in cluster.log("haproxy").splitlines() if "mcp" in each]
    return [each for each in lines if each["path"] == "/mcp" and each["retries"] != "0"]


@pytest.mark.slow
@pytest.mark.timeout(300)
@pytest.mark.skipif(sys.platform != "linux", reason="needs the native cluster")
async def test_a_toggle_is_sent_once_and_its_outcome_is_told(own_cluster):
    [victim] = (each for each in own_cluster.status()["nodes"] if each["name"] == "web-1")
    world = World(own_cluster)
    async with world.cleanup:
        me = await world.register()
        home = await me.add_home()
        # The three replicas take turns, so the victim holds some of these requests.
        lamps = [await me.add_device(home, "light", f"Lamp {number}") for number in range(6)]
        sockets = [await world.connect(each, auto_confirm=False) for each in lamps]
        for socket in sockets:
            await socket.report({"on": False})

        async def kill_and_then_confirm():
            commands = [await each.expect(method="set") for each in sockets]
            os.kill(victim["pid"], signal.SIGKILL)
            for socket, command in zip(sockets, commands, strict=True):
                await socket.confirm(command)

        async with assistant_of(me) as helper:

            async def each_has_loaded_the_sdk():
                await helper.use("list_devices")
                return len(helper.replicas) == 3

            await eventually(each_has_loaded_the_sdk, 60)
            toggles = (helper.use("set_device", device=it["name"], set=TOGGLE) for it in lamps)
            _, *answers = await asyncio.gather(kill_and_then_confirm(), *toggles)

        await eventually(lambda: retried_requests(own_cluster))
        for lamp, answer in zip(lamps, answers, strict=True):
            assert (answer["status"], answer["set"]) == ("confirmed", {"on": True})
            assert len(await me.items(f"/devices/{lamp['id']}/commands")) == 1
