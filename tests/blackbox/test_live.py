import asyncio

import pytest
from support.waiting import eventually
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus


async def test_every_viewer_sees_each_change_in_order(world, me, home, sensor):
    viewers = [await me.watch(home) for _ in range(6)]
    if world.deployment.kind == "cluster":
        assert {viewer.served_by for viewer in viewers} == {"web-1", "web-2", "web-3"}
    device = await world.connect(sensor)
    for co2 in range(50):
        await device.start("report", state={"co2": co2})
    for viewer in viewers:
        last = await viewer.expect(type="state", device_id=sensor["id"], state={"co2": 49})
        assert last["ts"].endswith("Z")
        seen = [each["state"]["co2"] for each in viewer.seen if each["type"] == "state"]
        assert seen == list(range(50))


async def test_a_snapshot_plus_its_events_equals_a_reload(world, me, home, lamp, sensor):
    device = await world.connect(sensor)

    async def keep_reporting():
        for co2 in range(30):
            await device.report({"co2": co2})

    viewer, _ = await asyncio.gather(me.watch(home), keep_reporting())
    room = await me.post(f"/homes/{home['id']}/rooms", {"name": "Hall"})
    plug = await me.add_device(home, "plug", room_id=room["id"])
    await world.connect(plug)
    await me.command(plug, {"on": True}, wait_s=4)
    await me.patch(f"/devices/{sensor['id']}", {"name": "Renamed"})
    await me.delete(f"/devices/{lamp['id']}")
    await me.delete(f"/rooms/{room['id']}")
    await viewer.expect(type="room_removed")

    def essentials(devices):
        return {d["id"]: (d["name"], d["room_id"], d["online"], d["state"]) for d in devices}

    reloaded = essentials(await me.items(f"/homes/{home['id']}/devices"))
    await eventually(lambda: essentials(viewer.devices.values()) == reloaded)
    assert len(reloaded) == 2


async def test_a_viewer_hears_nothing_of_other_homes(world, me, neighbour, home, lamp):
    their_home = await neighbour.add_home()
    theirs = await neighbour.add_device(their_home)
    viewer, their_viewer = await me.watch(home), await neighbour.watch(their_home)
    await (await world.connect(theirs)).report({"on": True})
    await their_viewer.expect(type="state")
    await (await world.connect(lamp)).report({"on": True})
    await viewer.expect(type="state")
    assert theirs["id"] not in str(viewer.seen)


async def test_the_cookie_opens_a_live_socket_only_from_our_origin(world, me, home):
    url = f"ws{world.deployment.url.removeprefix('http')}/api/v1/homes/{home['id']}/live"
    options = {"additional_headers": {"Cookie": f"smarthome_session={me.token}"}, "proxy": None}
    with pytest.raises(InvalidStatus, match="403"):
        await connect(url, origin="http://other.test", **options)
    with pytest.raises(InvalidStatus, match="401"):
        await connect(url, proxy=None)
    async with connect(url, origin=world.deployment.url, **options) as socket:
        assert '"snapshot"' in await socket.recv()
