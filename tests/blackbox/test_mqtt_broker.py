"""Within a home it is a broker, whichever gateway each client reaches."""

import asyncio
import shutil
import subprocess
import time
from urllib.parse import urlsplit

import aiomqtt
import pytest
from support import mqtt_wire as wire
from support.mqtt_wire import connect, packet, seconds
from support.waiting import TIMEOUT_S

KEPT = {"clean": False, "properties": seconds(0x11, 3600)}


@pytest.fixture
async def broker(me, home):
    return await me.add_device(home, "mqtt")


def summary(messages):
    return [(each.topic, each.payload, each.qos, each.retain) for each in messages]


async def test_credentials_fit_firmware_and_real_clients_use_them(world, broker):
    given = broker["mqtt"]
    assert len(given["password"]) <= 30 and (given["password"] + given["username"]).isalnum()
    gateway = urlsplit(world.deployment.gateway_url)
    login = {"username": given["username"], "password": given["password"], "timeout": TIMEOUT_S}
    by_websocket = {"transport": "websockets", "websocket_path": "/mqtt"}
    async with (
        aiomqtt.Client(
            given["host"], given["port"], protocol=aiomqtt.ProtocolVersion.V5, **login
        ) as new,
        aiomqtt.Client(gateway.hostname, gateway.port, **login, **by_websocket) as old,
    ):
        for sender, receiver in ((new, old), (old, new)):
            await receiver.subscribe("a/+", qos=2)
            for qos in range(3):
                await sender.publish(f"a/{qos}", bytes([255, qos]), qos=qos)
                message = await asyncio.wait_for(anext(aiter(receiver.messages)), TIMEOUT_S)
                assert (message.payload, message.qos) == (bytes([255, qos]), qos)
            await receiver.unsubscribe("a/+")


@pytest.mark.parametrize("version", ["mqttv311", "mqttv5"])
async def test_mosquittos_tools(broker, version):
    assert shutil.which("mosquitto_pub"), "Run `make setup`."
    given = broker["mqtt"]
    common = ["-h", given["host"], "-p", str(given["port"]), "-u", "u", "-P", given["password"]]
    common += ["-V", version, "-q", "2", "-t", "ä/b"]

    def run(*command):
        return subprocess.run(
            [*command, *common], capture_output=True, check=True, timeout=TIMEOUT_S
        )

    await asyncio.to_thread(run, "mosquitto_pub", "-r", "-m", "kept")
    assert (await asyncio.to_thread(run, "mosquitto_sub", "-C", "1")).stdout == b"kept\n"


async def test_wildcards_retained_messages_and_homes_apart(world, me, neighbour, home, broker):
    other = await neighbour.add_device(await neighbour.add_home(), "mqtt")
    sender, stranger = await connect(world, broker, "same"), await connect(world, other, "same")
    await stranger.subscribe("#")
    for topic, payload, qos in [
        ("a", "1", 0),
        ("a/b", "old", 1),
        ("a/b", "2", 1),
        ("$SYS/a", "3", 1),
    ]:
        await sender.publish(topic, payload, qos, retain=True)
    for payload in ("gone", ""):
        await sender.publish("a/c", payload, retain=True)
    reader = await connect(world, await me.add_device(home, "mqtt"), version=4)
    assert await reader.subscribe("a/#", "+/a", options=1) == [1, 1]
    assert summary(await reader.drain()) == [("a", b"1", 0, True), ("a/b", b"2", 1, True)]
    await sender.publish("a/a", "once", 2, retain=True)
    assert summary(await reader.drain()) == [("a/a", b"once", 1, False)]
    assert await stranger.drain() == []


async def test_a_burst_keeps_its_order_at_each_qos(world, broker):
    sender, reader = await connect(world, broker), await connect(world, broker)
    await reader.subscribe("n", options=1)
    for qos, count in ((0, 5000), (1, 900)):
        sender.send(b"".join(wire.publish_packet("n", str(n), qos, n + 1) for n in range(count)))
        assert [int((await reader.receive()).payload) for _ in range(count)] == [*range(count)]


async def test_a_session_keeps_what_was_not_acknowledged(world, broker):
    sender, reader = await connect(world, broker), await connect(world, broker, "r", **KEPT)
    await reader.subscribe("t", options=2)
    for payload, qos in (("done", 1), ("unanswered", 1), ("received", 2)):
        await sender.publish("t", payload, qos)
    await reader.receive()
    unanswered, received = [await reader.receive(acknowledges=False) for _ in range(2)]
    reader.send(packet(0x50, received.packet_id.to_bytes(2)))
    await reader.expect(wire.PUBREL)
    await reader.leave()
    await sender.publish("t", "expires", properties=seconds(0x02, 0))
    await sender.publish("t", "later", properties=seconds(0x02, 1000))

    reader = await connect(world, broker, "r", **KEPT)
    again, later = await reader.drain()
    assert reader.is_present and (again.dup, again.packet_id) == (True, unanswered.packet_id)
    assert later.payload == b"later" and 900 < int.from_bytes(later.properties[1:]) <= 1000
    assert int.from_bytes(await reader.expect(wire.PUBREL)) == received.packet_id
    fresh = await connect(world, broker, "r")
    assert await reader.closed() == 0x8E and not fresh.is_present
    await sender.publish("t", "nobody's")
    assert await fresh.drain() == []


async def test_a_connect_that_was_given_up_takes_over_no_session(world, broker):
    live, rival = [await connect(world, broker, name, **KEPT) for name in ("plug", "other")]
    abandoned = await wire.open_socket(world)
    abandoned.send(wire.connect_packet(broker["token"], "plug"))
    abandoned.writer.write_eof()
    await abandoned.closed()
    # A takeover that began later is over, so its own would be too.
    await connect(world, broker, "other")
    assert await rival.closed() == 0x8E
    assert await live.drain() == []


async def test_qos_2_counts_once_across_connections(world, broker):
    reader = await connect(world, broker)
    await reader.subscribe("t")
    for _ in range(2):
        sender = await connect(world, broker, "s", version=4, clean=False)
        sender.send(wire.publish_packet("t", "once", 2, 7, version=4))
        assert await sender.expect(wire.PUBREC) == b"\0\7"
    sender.send(packet(0x62, b"\0\7") + wire.publish_packet("t", "next", 2, 7, version=4))
    await sender.expect(wire.PUBREC)
    assert [each.payload for each in await reader.drain()] == [b"once", b"next"]


async def test_wills(world, broker):
    reader = await connect(world, broker)
    await reader.subscribe("+")

    def will(name, delay_s=0):
        return {"will": (name, "gone", 1, True, seconds(0x18, delay_s))}

    await (await connect(world, broker, **will("left"))).leave()
    (await connect(world, broker, "back", **will("came back", 3600), **KEPT)).drop()
    await connect(world, broker, "back", **KEPT)
    (await connect(world, broker, version=4, **will("dropped"))).drop()
    assert (await reader.receive()).topic == "dropped"
    since = time.monotonic()
    silent = await connect(world, broker, keep_alive=1, **will("silent"))
    (await connect(world, broker, "late", **will("delayed", 1), **KEPT)).drop()
    heard_at = {(await reader.receive()).topic: time.monotonic() for _ in range(2)}
    assert heard_at.keys() == {"delayed", "silent"} and min(heard_at.values()) > since + 1
    assert await silent.closed() == 0x8D
    await reader.subscribe("#")
    assert [each.topic for each in await reader.drain()] == ["delayed", "dropped", "silent"]


async def test_what_version_5_adds(world, broker):
    small = b"\x27" + (100).to_bytes(4) + b"\x21\0\1"
    sender, reader = await connect(world, broker), await connect(world, broker, properties=small)
    assert b"auto-" in reader.connack
    await reader.subscribe("a/+", properties=b"\x0b\x05")
    await reader.subscribe("a/#", options=0x08, properties=b"\x0b\x06")
    await sender.subscribe("a/#", options=0x04)
    forwarded = b"\x26" + wire.field("k") + wire.field("v") + b"\x08" + wire.field("reply")
    await sender.publish("a/b", "1", retain=True, properties=forwarded + b"\x23\0\1")
    await sender.publish("", "x" * 200, properties=b"\x23\0\1")
    await sender.publish("", "2", properties=b"\x23\0\1")
    first, second = await reader.drain()
    assert first.retain and first.properties.removeprefix(forwarded) in (b"\v\5\v\6", b"\v\6\v\5")
    assert (second.topic, second.payload, await sender.drain()) == ("a/b", b"2", [])

    for each in (sender, reader):
        assert await each.subscribe("$share/g/job", "$share//x", "a/#/b") == [0, 0x8F, 0x8F]
    for _ in range(20):
        await sender.publish("job", "")
    assert len(await sender.drain()) + len(await reader.drain()) == 20


async def test_bad_input_closes_only_its_own_connection(world, broker, lamp):
    bystander = await connect(world, broker)
    for data, reason in [
        (b"\x30\xff\xff\xff\xff\x01", 0x81),
        (b"\x30" + wire.varint(5 * 2**20), 0x95),
        (wire.publish_packet("a/+", ""), 0x90),
        (wire.publish_packet(b"\xff", ""), 0x81),
        (wire.connect_packet("again"), 0x82),
    ]:
        client = await connect(world, broker)
        client.send(wire.publish_packet("fine", "", 1) + data)
        await client.expect(wire.PUBACK)
        assert await client.closed() == reason
    for password, version, code in (("wrong", 5, 0x86), (lamp["token"], 4, 4), ("", 6, 1)):
        client = await wire.open_socket(world)
        client.send(wire.connect_packet(password, version=version))
        assert (await client.expect(wire.CONNACK))[1] == code
    assert await bystander.drain() == []


async def test_a_client_that_comes_straight_back_sends_no_will(world, broker):
    watcher, will = await connect(world, broker), ("will", "gone", 0, False, b"")
    await watcher.subscribe("will")
    for _ in range(5):
        client = await connect(world, broker, "quick", will=will)
        client.send(packet(0xE0))
    assert await watcher.drain() == []


async def test_the_most_filters_in_one_packet(world, broker):
    client = await connect(world, broker)
    codes = await client.subscribe(*(f"t/{n}" for n in range(10_001)))
    assert codes == [0] * 10_000 + [0x97]


@pytest.mark.slow
async def test_a_full_store_refuses_and_keeps_what_it_has(world, broker):
    away = await connect(world, broker, "away", version=4, clean=False)
    await away.subscribe("queued", options=1)
    await away.leave()
    client, large = await connect(world, broker), "x" * 3 * 2**20
    retained = [await client.publish(f"kept/{n}", large, retain=True) for n in range(6)]
    queued = [await client.publish("queued", f"{n}{large}") for n in range(8)]
    assert (retained, queued) == ([0] * 5 + [0x97], [0] * 7 + [0x97])
    assert await client.publish("kept/0", "", retain=True) == 0
    assert await client.publish("kept/5", large, retain=True) == 0
    back = await connect(world, broker, "away", version=4, clean=False)
    assert bytes([(await back.receive()).payload[0] for _ in range(7)]) == b"0123456"


async def test_a_new_password_or_a_deletion_disconnects_its_clients(world, me, broker):
    path = f"/devices/{broker['id']}"
    clients = [await connect(world, broker) for _ in range(3)]
    assert (await me.get(path))["online"]
    renewed = await me.post(f"{path}/token")
    assert {await each.closed() for each in clients} <= {0x87, 0x8E}
    assert renewed["mqtt"]["password"] == renewed["token"] and not (await me.get(path))["online"]
    await (await connect(world, renewed)).leave()
    await me.until(path, online=False)
    client = await connect(world, renewed)
    await me.delete(path)
    assert await client.closed() in (0x87, 0x8E)
