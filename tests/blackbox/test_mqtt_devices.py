"""Devices that announce themselves, and the home's own devices shown outward."""

import json

import pytest
from support.mqtt_wire import announce_switch, child_of, connect
from support.rules import add_rule, runs_of, state

WILL = ("fan/status", "offline", 1, True, b"")


@pytest.fixture
async def broker(me, home):
    return await me.add_device(home, "mqtt", "Broker")


async def test_a_device_appears_obeys_and_goes_offline(world, me, home, broker):
    fan = await connect(world, broker, "fan", will=WILL)
    await fan.publish("fan/state", "ON", retain=True)
    await fan.publish("fan/status", "online", retain=True)
    await announce_switch(fan, "fan")
    child = await child_of(me, broker, name="fan", online=True, state={"on": True})
    path = f"/devices/{child['id']}"
    assert await me.history(child, "on") == []  # It was retained before it was announced.

    await fan.subscribe("fan/command")
    command = await me.command(child, {"on": {"toggle": True}})
    assert (await fan.receive()).payload == b"OFF"
    assert (await me.get(f"/commands/{command['id']}"))["status"] == "sent"
    await fan.publish("fan/state", "OFF", retain=True)
    assert (await me.get(f"/commands/{command['id']}"))["status"] == "confirmed"
    await fan.publish("fan/state", "ON", retain=True)
    assert await me.history(child, "on") == [False, True]  # Stored before the PUBACK.

    other = await connect(world, broker)
    fan.drop()
    await me.until(path, online=False)
    rule = await add_rule(me, home, state(child, "on", equals=True))
    fan = await connect(world, broker, "fan", will=WILL)
    for topic, payload in (
        ("fan/status", "online"),
        ("fan/state", "ON"),
        ("fan/state", "nonsense"),
    ):
        await fan.publish(topic, payload, retain=True)
    assert (await me.get(path))["online"] and await runs_of(me, rule) == []

    status = await me.get(f"/devices/{broker['id']}/mqtt")
    assert [each["connected"] for each in status["clients"]] == [True, True]
    assert (status["messages"][0]["payload"], status["problems"][0]["topic"]) == (
        "nonsense",
        "fan/state",
    )
    await other.publish("homeassistant/switch/fan/relay/config", b"", retain=True)
    assert not (await me.get(path))["online"] and await me.history(child, "on") == [False, True]
    await announce_switch(fan, "fan")
    assert (await child_of(me, broker, online=True))["id"] == child["id"]


@pytest.mark.slow
async def test_commands_that_get_no_new_state(world, me, home, broker):
    client = await connect(world, broker)
    await announce_switch(client, "fan")
    for topic, payload in (("fan/status", "online"), ("fan/state", "ON")):
        await client.publish(topic, payload)
    blind = {"name": "blind", "cmd_t": "blind/command", "dev": {"ids": "blind", "name": "blind"}}
    await client.publish("homeassistant/switch/blind/config", blind)
    fan, blind = [await child_of(me, broker, name=name) for name in ("fan", "blind")]
    assert (await me.command(blind, {"on": True}))["status"] != "confirmed"  # Nobody listens.
    await (await connect(world, broker)).subscribe("#")
    only_watched = await me.command(blind, {"on": False})
    assert (await me.get(f"/commands/{only_watched['id']}"))["status"] == "sent"

    await client.subscribe("fan/command", "blind/command")
    await me.command(blind, {"on": True})
    await me.until(f"/devices/{blind['id']}", state={"on": True})
    ignored, already_so = [await me.command(fan, {"on": each}) for each in (False, True)]
    await me.until(f"/commands/{already_so['id']}", status="confirmed")
    assert (await me.get(f"/commands/{ignored['id']}"))["status"] == "unconfirmed"


@pytest.mark.slow
async def test_silence_takes_a_sensor_offline_and_confirms_no_lock(world, me, broker):
    client = await connect(world, broker)
    for kind, more in (("sensor", {"exp_aft": 1}), ("lock", {"cmd_t": "lock/set"})):
        config = {"stat_t": f"{kind}/state", "dev": {"ids": kind, "name": kind}, **more}
        await client.publish(f"homeassistant/{kind}/{kind}/config", config)
    await client.subscribe("lock/set")
    await client.publish("lock/state", "LOCKED")
    await client.publish("sensor/state", "5")
    lock = await child_of(me, broker, name="lock")
    command = await me.command(lock, {"locked": True}, ttl_s=5)
    await me.until(f"/commands/{command['id']}", status="unconfirmed")
    sensor = await child_of(me, broker, name="sensor", online=False)
    await client.publish("sensor/state", "6")
    assert (await me.get(f"/devices/{sensor['id']}"))["online"]
    [warning] = (await me.get(f"/devices/{sensor['id']}/consequences"))["items"]
    assert "comes back" in warning["detail"]


async def test_a_device_follows_its_hardware_to_another_password(world, me, home, broker):
    fan = await connect(world, broker)
    await announce_switch(fan, "fan")
    child = await child_of(me, broker)
    await fan.leave()
    await me.until(f"/devices/{broker['id']}", online=False)
    fan = await connect(world, second := await me.add_device(home, "mqtt"))
    await announce_switch(fan, "fan")
    await fan.publish("fan/status", "online")
    await me.delete(f"/devices/{broker['id']}")
    await fan.publish("fan/state", "ON")
    assert (await child_of(me, second, online=True, state={"on": True}))["id"] == child["id"]


async def test_the_home_is_shown_outward_and_its_locks_only_if_chosen(
    world, me, home, lamp, broker
):
    lock = await me.add_device(home, "lock", virtual=True)
    await (await world.connect(lamp)).report({"on": False, "brightness": 50})
    assistant = await connect(world, broker)
    outsider = await connect(world, await me.add_device(home, "mqtt"))
    await announce_switch(outsider, "fan")
    switch = f"/devices/{broker['id']}/mqtt/export"

    async def shown():
        found = {each.topic: each.payload for each in await assistant.drain()}
        return {topic.split("/")[1]: json.loads(each or "null") for topic, each in found.items()}

    await me.patch(switch, {"enabled": True})
    await assistant.subscribe("homeassistant/+/smarthome/#")
    configs = await shown()
    assert "lock" not in configs and "switch" not in configs
    await me.patch(switch, {"lock_ids": [lock["id"]]})
    config = (await shown())["lock"]
    locking = (config["command_topic"], config["payload_lock"])
    await outsider.publish(*locking)
    assert await me.items(f"/devices/{lock['id']}/commands") == []
    await assistant.publish(*locking)
    [command] = await me.items(f"/devices/{lock['id']}/commands")
    assert (command["set"], command["cause"]["name"]) == ({"locked": True}, "Broker")

    unlocking = (config["command_topic"], config["payload_unlock"], 0, False, b"")
    await connect(world, broker, will=unlocking)
    assistant = await connect(world, await me.post(f"/devices/{broker['id']}/token"))
    await assistant.subscribe("homeassistant/+/smarthome/#")
    await shown()

    await me.patch(switch, {"lock_ids": []})
    assert (await shown())["lock"] is None
    await assistant.publish(*locking)
    assert len(await me.items(f"/devices/{lock['id']}/commands")) == 1
    await me.delete(f"/devices/{lamp['id']}")
    assert (await shown())["light"] is None
    assert len(await me.items(f"/homes/{home['id']}/devices")) == 4  # We import none of it.
