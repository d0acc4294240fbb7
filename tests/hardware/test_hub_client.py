"""`HubClient` against a deployment."""

import pytest

from smarthome.client import DeviceClient, HubClient, NoAnswer, Rejected

pytestmark = pytest.mark.only_on("embedded")

ON = {"key": "on", "kind": "boolean", "writable": True}


async def child_of(me, home):
    [_hub, child] = await me.items(f"/homes/{home['id']}/devices")
    return child


async def test_a_device_describes_itself(world, me, home):
    device = await me.add_device(home, "generic")
    async with DeviceClient(world.deployment.gateway_url, device["token"]) as client:
        with pytest.raises(Rejected, match=r"properties\.0\.kind"):
            await client.describe([{"key": "on"}])
        client.describe([ON])
        await client.report({"on": True})
    assert await me.history(device, "on") == [True]


async def test_a_child_that_was_deleted_comes_back_and_obeys_from_the_start(world, me, home):
    token, obeyed = (await me.add_device(home, "hub"))["token"], []
    async with HubClient(world.deployment.gateway_url, token) as hub:
        for _ in range(2):
            hub.add_child("a", "Pump", [ON], on_set=obeyed.append)
            await hub.flush()
            child = await child_of(me, home)
            assert (await me.command(child, {"on": True}, wait_s=4))["status"] == "confirmed"
            await me.delete(f"/devices/{child['id']}")
    assert obeyed == [{"on": True}] * 2


async def test_a_command_of_unknown_effect_is_tried_once_and_ends_unconfirmed(world, me, home):
    token, tries = (await me.add_device(home, "hub"))["token"], []

    def on_set(wanted):
        tries.append(wanted)
        raise NoAnswer

    async with HubClient(world.deployment.gateway_url, token) as hub:
        await hub.add_child("a", "Pump", [ON], on_set=on_set).described
        command = await me.command(await child_of(me, home), {"on": True}, ttl_s=2)
        await me.until(f"/commands/{command['id']}", status="unconfirmed")
    assert tries == [{"on": True}]
