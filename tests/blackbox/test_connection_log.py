"""A device's connection log: each way in, each way out, and who may read what."""

import asyncio
import ipaddress
import time
from urllib.parse import urlsplit

import aiomqtt
import pytest
from support import mqtt_wire
from support.sharing import join, let_in
from support.shellys import PLUG, connect_shelly
from support.waiting import TIMEOUT_S, eventually
from websockets.asyncio.client import connect


def bare_socket(world, device, **options):
    url = f"{world.deployment.gateway_url}/device?token={device['token']}"
    return connect(url, proxy=None, **options)


async def log_of(person, device, **options):
    return await person.get(f"/devices/{device['id']}/connections", **options)


async def until_reasons(person, device, *reasons):
    """Newest first. `None` is an open one."""
    seen = []

    async def matches():
        seen[:] = (await log_of(person, device))["connections"]
        return [each["reason"] for each in seen] == [*reasons]

    try:
        await eventually(matches)
    except AssertionError as error:
        raise AssertionError(f"never {reasons}: {seen}") from error
    return seen


async def until_refusals(person, device, count):
    async def found():
        refusals = (await log_of(person, device))["refusals"]
        return len(refusals) == count and {each["field"]: each for each in refusals}

    return await eventually(found)


async def test_it_tells_when_from_where_and_why_each_connection_ended(world, me, lamp):
    assert await log_of(me, lamp) == {"connections": [], "refusals": [], "clock": None}
    await (await world.connect(lamp)).close()
    (await world.connect(lamp)).socket.transport.abort()
    await until_reasons(me, lamp, "lost", "closed")
    first = await world.connect(lamp)
    await world.connect(lamp)
    assert await first.closed() == 4001

    current, replaced, lost, closed = await until_reasons(
        me, lamp, None, "replaced", "lost", "closed"
    )
    assert (current["is_open"], current["disconnected_at"]) == (True, None)
    assert ipaddress.ip_address(current["address"])
    assert "may share the token" in replaced["explanation"]
    assert (closed["close_code"], lost["close_code"], closed["is_open"]) == (1000, None, False)
    assert closed["connected_at"] <= closed["disconnected_at"]

    renewed = await world.connect(await me.post(f"/devices/{lamp['id']}/token"))
    await renewed.socket.send("x" * (2**20 + 1))
    await until_reasons(me, lamp, "protocol_error", "revoked", "replaced", "lost", "closed")


async def test_refused_values_are_counted_once_each_and_so_are_unreadable_messages(world, me, lamp):
    socket = await world.connect(lamp)
    for seq, level in ((1, 250), (1, 250), (2, 300)):
        await socket.call("report", state={"on": True, "brightness": level}, boot="a", seq=seq)
    await socket.call("report", state={"on": "<b>yes</b>", "extra": [1]})
    await socket.socket.send("{")

    refused = await until_refusals(me, lamp, 4)
    too_bright = refused["state.brightness"]
    assert (too_bright["count"], too_bright["value"]) == (2, 300)
    assert too_bright["message"] == "must be at most 100"
    assert (refused["state.on"]["value"], refused["state.extra"]["value"]) == ("<b>yes</b>", None)
    assert refused[None]["message"].startswith("This is not JSON")

    for number in range(25):
        await socket.call("report", state={f"key_{number}": 1})
    assert set(await until_refusals(me, lamp, 20)) == {f"state.key_{n}" for n in range(5, 25)}


async def test_it_shows_how_far_off_the_clock_is(world, me, lamp):
    socket = await world.connect(lamp)

    async def clock_after(**params):
        await socket.report({"on": True}, **params)
        return (await log_of(me, lamp))["clock"]

    assert await clock_after() is None
    fast = await clock_after(ts=time.time() + 3600)
    assert fast == {"status": "ahead", "offset_s": pytest.approx(3600, abs=20)}
    assert await clock_after() == fast
    assert (await clock_after(ts=12))["status"] == "unset"
    slow = await clock_after(ts=time.time() - 600)
    assert slow == {"status": "behind_or_delayed", "offset_s": pytest.approx(-600, abs=20)}
    assert await clock_after(ts=time.time() - 900, synced=True) == {
        "status": "right",
        "offset_s": 0,
    }


async def test_a_hubs_child_has_its_own_refusals_and_the_hub_the_connections(world, me, home):
    hub = await me.add_device(home, "hub")
    socket = await world.connect(hub)
    await socket.call("describe", child="door", properties=[{"key": "open", "kind": "boolean"}])
    await socket.call("report", child="door", state={"open": 2})
    await socket.call("report", child="nobody", state={"open": True})

    child = await mqtt_wire.child_of(me, hub)
    assert set(await until_refusals(me, child, 1)) == {"state.open"}
    assert set(await until_refusals(me, hub, 1)) == {"child"}
    await until_reasons(me, child)
    await until_reasons(me, hub, None)


async def test_a_second_shelly_on_one_token_shows_as_refused(world, me, home):
    plug = await me.add_device(home, "shelly")
    await connect_shelly(world, plug, PLUG)
    await until_reasons(me, plug, None)
    await connect_shelly(world, plug, PLUG | {"device_info": {"id": "shellytestplug-0200000000cc"}})
    refused, _ = await until_reasons(me, plug, "other_hardware", None)
    assert refused["address"]


async def test_mqtt_clients_are_logged_one_by_one(world, me, home):
    broker, viewer = await me.add_device(home, "mqtt"), await join(me, home, "viewer")
    await (await mqtt_wire.connect(world, broker, "polite")).leave()
    (await mqtt_wire.connect(world, broker, "rude")).drop()
    (await mqtt_wire.connect(world, broker, "broken")).send(mqtt_wire.connect_packet("again"))
    await mqtt_wire.connect(world, broker, "twin")
    await mqtt_wire.connect(world, broker, "twin")

    earlier = ("replaced", "protocol_error", "lost", "closed")
    logged = await until_reasons(me, broker, None, *earlier)
    assert [each["client_id"] for each in logged] == ["twin", "twin", "broken", "rude", "polite"]
    assert "client id" in logged[1]["explanation"]
    assert "may not send" in logged[2]["detail"]
    assert {each["client_id"] for each in (await log_of(viewer, broker))["connections"]} == {None}
    await me.post(f"/devices/{broker['id']}/token")
    await until_reasons(me, broker, "revoked", *earlier)


async def test_guests_residents_and_staff_see_only_their_share(world, me, home, lamp):
    await (await world.connect(lamp)).close()
    await until_reasons(me, lamp, "closed")
    socket = await world.connect(lamp)
    await socket.call("report", state={"brightness": 101})
    guest = await join(me, home, "guest", device_ids=[lamp["id"]])
    seen = await log_of(guest, lamp)
    assert [(each["connected_at"], each["address"]) for each in seen["connections"]] == [
        (None, None)
    ]
    assert seen["refusals"] == []

    resident = await join(me, home, "resident")
    await socket.call("report", state={"brightness": 102})
    assert (await until_refusals(resident, lamp, 1))["state.brightness"]["count"] == 1
    assert (await log_of(me, lamp, status=403))["code"] == "home_is_let"
    await let_in(resident, home, me)
    await until_reasons(me, lamp, None, "closed")

    await socket.close()
    await until_reasons(resident, lamp, "closed")
    await me.post(f"/homes/{home['id']}/move-outs")
    await until_reasons(me, lamp, "closed")
    assert (await log_of(me, lamp))["refusals"] == []


@pytest.mark.only_on("embedded", "cluster")
async def test_a_device_cannot_choose_its_address(world, me, lamp):
    async with bare_socket(world, lamp, additional_headers={"X-Forwarded-For": "203.0.113.9"}):
        [logged] = await until_reasons(me, lamp, None)
    assert ipaddress.ip_address(logged["address"]).is_loopback


@pytest.mark.only_on("cluster")
async def test_an_mqtt_client_has_its_own_address_behind_the_proxy(world, me, home):
    broker = await me.add_device(home, "mqtt")
    client = await mqtt_wire.open_socket(world, local_addr=("127.0.0.77", 0))
    client.send(mqtt_wire.connect_packet(broker["token"]))
    [logged] = await until_reasons(me, broker, None)
    assert logged["address"] == "127.0.0.77"


@pytest.mark.only_on("embedded", "cluster")
async def test_an_mqtt_client_cannot_choose_its_address(world, me, home):
    broker, client = await me.add_device(home, "mqtt"), await mqtt_wire.open_socket(world)
    line = b"PROXY TCP4 203.0.113.9 127.0.0.1 5000 1884\r\n"
    client.send(line + mqtt_wire.connect_packet(broker["token"]))
    await client.closed()
    assert (await log_of(me, broker))["connections"] == []


@pytest.mark.parametrize("frame", [b"\x82\x00", b"\x81\x80mask"], ids=["unmasked", "text"])
async def test_a_bad_frame_around_mqtt_is_a_protocol_error(world, me, home, frame):
    broker, url = await me.add_device(home, "mqtt"), f"{world.deployment.gateway_url}/mqtt"
    async with connect(url, subprotocols=["mqtt"], proxy=None) as socket:
        await socket.send(mqtt_wire.connect_packet(broker["token"]))
        await socket.recv()
        socket.transport.write(frame)
        await socket.wait_closed()
    await until_reasons(me, broker, "protocol_error")


@pytest.mark.slow
@pytest.mark.only_on("embedded")
async def test_an_idle_paho_client_outlasts_the_pings_of_other_sockets(world, me, home, lamp):
    broker, gateway = await me.add_device(home, "mqtt"), urlsplit(world.deployment.gateway_url)
    login = {"username": "any", "password": broker["token"], "timeout": TIMEOUT_S}
    by_websocket = {"transport": "websockets", "websocket_path": "/mqtt"}
    async with aiomqtt.Client(gateway.hostname, gateway.port, **login, **by_websocket) as client:
        async with bare_socket(world, lamp, ping_interval=None) as later:
            await later.recv()
            pinged = asyncio.Event()
            later.data_received = lambda _: pinged.set()
            await asyncio.wait_for(pinged.wait(), TIMEOUT_S)
            later.transport.abort()
        await client.publish("still", "here", qos=1)
        await until_reasons(me, broker, None)


@pytest.mark.slow
@pytest.mark.only_on("embedded")
async def test_a_device_that_stops_answering_pings_has_timed_out(world, me, lamp):
    async with bare_socket(world, lamp, ping_interval=None) as socket:
        await socket.recv()
        socket.transport.pause_reading()
        await me.until(f"/devices/{lamp['id']}", timeout=60, online=False)
        await until_reasons(me, lamp, "timed_out")
        socket.transport.abort()
