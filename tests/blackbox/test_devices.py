import time
from datetime import datetime

import pytest
from support.sockets import DeviceSocket
from websockets.exceptions import InvalidStatus


async def test_the_handshake_needs_the_devices_own_token(world, me, lamp):
    for token in (None, "shd_nonsense", me.token):
        with pytest.raises(InvalidStatus, match="401"):
            await world.connect({"token": token})
    await world.visitor(lamp["token"]).get("/homes", status=401)
    url = f"{world.deployment.gateway_url}/device?token={lamp['token']}"
    hello = await (await world.open(DeviceSocket, url, None, False)).expect(method="hello")
    assert hello["params"]["protocol"] == 1 and hello["params"]["device_id"] == lamp["id"]
    assert hello["params"]["time"] == pytest.approx(time.time(), abs=60)


async def test_an_acknowledged_report_is_already_stored(world, me, sensor):
    device = await world.connect(sensor)
    await device.report({"temperature": 21.5, "occupancy": True})
    await device.report({"temperature": 22})
    shown = await me.get(f"/devices/{sensor['id']}")
    assert shown["online"] and shown["state"] == {"temperature": 22, "occupancy": True}
    assert await me.history(sensor, "temperature") == [21.5, 22]
    assert await me.history(sensor, "occupancy") == [True]


async def test_a_burst_is_stored_in_order_also_without_ids(world, me, sensor):
    device = await world.connect(sensor)
    for number in range(1000):
        await device.send(method="report", params={"state": {"co2": number}})
    await device.close()
    await me.until(f"/devices/{sensor['id']}", online=False, state={"co2": 999})
    assert await me.history(sensor, "co2") == list(range(1000))


async def test_a_resent_report_counts_once(world, me, sensor):
    ts = time.time() - 5
    for _ in range(2):
        device = await world.connect(sensor)
        await device.report({"co2": 1}, ts=ts)
        await device.report({"co2": 2}, ts=ts)
        await device.report({"co2": 3}, boot="a", seq=1)
        await device.report({"co2": 3}, boot="a", seq=2)
        await device.report({"co2": 4}, boot="b", seq=1)
    assert await me.history(sensor, "co2") == [1, 2, 3, 3, 4]


async def test_a_late_value_goes_to_history_and_changes_nothing_else(world, me, sensor):
    device, now = await world.connect(sensor), time.time()
    await device.report({"co2": 500}, ts=now - 10)
    await device.report({"co2": 900, "humidity": 40}, ts=now - 60)
    assert (await me.get(f"/devices/{sensor['id']}"))["state"] == {"co2": 500, "humidity": 40}
    assert await me.history(sensor, "co2") == [900, 500]


async def test_an_implausible_time_becomes_the_time_of_receipt(world, me, sensor):
    device, before = await world.connect(sensor), time.time()
    for co2, ts in ((1, 0), (2, 0), (1, 0), (3, before + 86400), (4, None)):
        await device.report({"co2": co2}, ts=ts)
    points = await me.items(f"/devices/{sensor['id']}/history", property="co2")
    assert [point["value"] for point in points] == [1, 2, 1, 3, 4]
    for point in points:
        assert datetime.fromisoformat(point["ts"]).timestamp() == pytest.approx(before, abs=60)


async def test_the_newest_connection_wins_and_the_old_ones_close_changes_nothing(world, me, lamp):
    old, new = await world.connect(lamp), await world.connect(lamp)
    assert await old.closed() == 4001
    assert (await me.command(lamp, {"on": True}, wait_s=4))["status"] == "confirmed"
    assert (await me.get(f"/devices/{lamp['id']}"))["online"]
    await new.close()
    await me.until(f"/devices/{lamp['id']}", online=False)


async def test_deleting_a_device_or_its_home_ends_the_connection(world, me, home, lamp, sensor):
    for device, path in ((lamp, f"/devices/{lamp['id']}"), (sensor, f"/homes/{home['id']}")):
        socket = await world.connect(device)
        await me.delete(path)
        assert await socket.closed() == 4003
        with pytest.raises(InvalidStatus, match="401"):
            await world.connect(device)
