"""The limits on devices, and that one account's flood leaves room for the others."""

import asyncio
import time
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from support import deployments
from support.people import World
from support.waiting import eventually

from netty_gateway.devices import protocol, uplink
from netty_gateway.devices.rate_limit import account_bucket
from netty_gateway.handshakes import MAX_HANDSHAKE_BYTES, MAX_PENDING_HANDSHAKES
from smarthome.host import raise_open_file_limit
from smarthome_core.messages.sessions import DeviceIdentity, DeviceLogin, Report
from smarthome_core.tasks import Tasks


def test_a_burst_passes_and_the_rest_is_paced():
    bucket = account_bucket(128)
    assert not any(bucket.spend(1, now=1000) for _ in range(30 * 128))
    assert [bucket.spend(1, now=1000) for _ in range(2)] == [1 / 128, 2 / 128]
    assert bucket.spend(6, now=1000) == 8 / 128
    assert bucket.spend(1, now=1001) == 0 and not bucket.is_full(1001)


def test_nesting_is_limited_to_200_levels():
    def read(levels):
        padding = "[" * (levels - 1) + "]" * (levels - 1)
        text = f'{{"method": "report", "params": {{"state": {{"on": true}}}}, "x": {padding}}}'
        return protocol.read(text, 0).content

    assert isinstance(read(200), Report) and read(210).code == "malformed_json"


async def test_a_quiet_account_waits_behind_one_batch_of_a_noisy_one():
    calls, committed, acknowledged = [], asyncio.Event(), []

    async def call_with_retry(call):
        calls.append(call)
        await committed.wait()
        return [None] * call.weight

    node = SimpleNamespace(
        settings=SimpleNamespace(device_messages_per_s=1),
        bus=SimpleNamespace(
            caller=SimpleNamespace(call_with_retry=call_with_retry), on=lambda *_: None
        ),
        meter=SimpleNamespace(record=lambda *_: None),
    )
    async with Tasks() as tasks:
        link, streams = uplink.Uplink(node, tasks), []
        for account in ["noisy"] * 1500 + ["quiet"]:
            device = DeviceIdentity(device_id=account, home_id="", token_version=1)
            streams.append(link.open(DeviceLogin(device=device, account_id=account), ""))
            report = Report(identity="", ts=0, state={"on": True})
            link.put(streams[-1], report, acknowledged.append, 0)
        await eventually(lambda: calls)
        senders = [call.device.device_id for call in calls]
        assert senders == ["noisy"] * uplink.MAX_IN_FLIGHT_PER_ACCOUNT + ["quiet"]
        committed.set()
        for stream in streams:
            await link.close(stream)
    assert acknowledged == [None] * 1501


@pytest.mark.slow
async def test_a_flood_is_slowed_loses_nothing_and_spares_the_neighbour():
    with deployments.embedded(variables={"SMARTHOME_DEVICE_MESSAGES_PER_S": "10"}) as deployment:
        world = World(deployment)
        async with world.cleanup:
            me, neighbour = await world.register(), await world.register()
            sensor = await me.add_device(await me.add_home(), "climate_sensor")
            theirs = await neighbour.add_device(await neighbour.add_home(), "climate_sensor")
            noisy, quiet = await world.connect(sensor), await world.connect(theirs)
            started_at = time.monotonic()
            ids = [await noisy.start("report", state={"co2": n}) for n in range(360)]
            await noisy.expect(id=ids[305])
            for n in range(20):
                await quiet.report({"co2": n})
            assert ids[-1] not in [each.get("id") for each in noisy.seen]
            await noisy.expect(id=ids[-1])
            assert time.monotonic() - started_at > 5
            assert await me.history(sensor, "co2") == list(range(360))


async def is_dropped(reader):
    try:
        return await asyncio.wait_for(reader.read(), 5) == b""
    except ConnectionError:
        return True


@pytest.mark.only_on("embedded")
async def test_idle_connections_cannot_lock_devices_out(world, lamp, sensor):
    raise_open_file_limit()
    gateway, device = urlsplit(world.deployment.gateway_url), await world.connect(lamp)
    idle = []
    for _ in range(MAX_PENDING_HANDSHAKES + 1):
        idle.append(await asyncio.open_connection(gateway.hostname, gateway.port))
        world.cleanup.callback(idle[-1][1].close)
    assert await is_dropped(idle[0][0])
    await device.report({"on": True})
    await (await world.connect(sensor)).report({"co2": 400})

    reader, writer = idle[-1]
    header = b"X-Padding: " + b"x" * 4000 + b"\r\n"
    writer.write(b"GET /device HTTP/1.1\r\n" + header * (MAX_HANDSHAKE_BYTES // 4000 + 1))
    assert await is_dropped(reader)
