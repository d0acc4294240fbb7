"""An unclaimed unit that may be in someone's house is out of its maker's sight and reach."""

import json

import pytest
from support.firmware import bearer, downloader, image_url, upload
from support.fleets import claim, make_batch, release
from support.people import PASSWORD
from support.seed_data import SWITCH
from websockets.exceptions import InvalidStatus

RECONNECT = 1012


async def connect_unseen(world, maker, unit):
    socket = await world.connect(unit)
    assert "result" in await socket.call("report", state={"on": True}, boot="a", seq=1)
    path, fleet = f"/devices/{socket.hello['device_id']}", await maker.get("/fleet")
    for part in ("", "/connections", "/commands", "/firmware"):
        await maker.get(path + part, status=404)
    await maker.post(f"{path}/commands", {"set": {"on": True}}, status=404)
    assert await maker.items(f"/homes/{fleet['id']}/devices") == []
    seen = await maker.get(f"/units/{unit['serial']}")
    assert (seen["online"], seen["claimed"], seen["line_device_id"]) == (True, False, None)
    assert socket.hello["device_id"] not in json.dumps(seen)
    return socket


async def test_a_released_unit_never_returns_to_the_line(world, me, neighbour):
    batch, [unit] = await make_batch(me)
    home = await neighbour.add_home()
    await release(neighbour, await claim(neighbour, home, unit))
    await (await connect_unseen(world, me, unit)).close()
    socket = await world.connect(unit)
    assert socket.hello["state"] == {}

    device = await claim(neighbour, home, unit)
    assert await socket.closed() == RECONNECT
    socket = await world.connect(unit)
    await socket.report({"on": True}, boot="a", seq=1)  # As if its answer had been lost.
    await socket.report({"on": False}, boot="a", seq=2)
    assert await neighbour.history(device, "on") == [False]

    await release(neighbour, device)
    socket = await connect_unseen(world, me, unit)
    await me.post(f"/batches/{batch['id']}/revoke")
    assert await socket.closed() == RECONNECT
    with pytest.raises(InvalidStatus, match="401"):
        await world.connect(unit)


async def test_the_end_of_testing_empties_the_line_for_good(world, me, neighbour):
    batch, (tested, boxed, sold) = await make_batch(me, count=3)
    path, home = f"/batches/{batch['id']}/end-testing", await neighbour.add_home()
    device, on_line = await claim(neighbour, home, sold), await world.connect(tested)
    assert batch["testing_ended_at"] is None

    ended = await me.post(path)
    assert ended["testing_ended_at"] and ended["status"] == "ready"
    assert await on_line.closed() == RECONNECT
    for unit in (tested, boxed):
        await connect_unseen(world, me, unit)
    assert await me.post(path) == ended
    fleet = await me.get("/fleet")
    assert (fleet["online"], fleet["claimed"]) == (2, 1)
    latest, earlier, *_ = await me.items(f"/homes/{fleet['id']}/audit-log")
    assert (latest["detail"], earlier["action"]) == ("Its testing ended.", "added")
    assert await neighbour.get(f"/devices/{device['id']}") == device
    assert [device["name"], (await claim(neighbour, home, boxed))["name"]] == ["Plug", "Plug 2"]


@pytest.mark.slow
async def test_a_waiting_hub_keeps_no_children_and_goes_with_its_makers_account(world, me):
    batch, [unit] = await make_batch(me, "hub")
    await me.post(f"/batches/{batch['id']}/end-testing")
    socket = await connect_unseen(world, me, unit)
    assert "result" in await socket.call("describe", child="relay", properties=[SWITCH])
    assert "result" in await socket.call("report", child="relay", state={"on": True})

    await me.post("/auth/delete-account", {"password": PASSWORD})
    assert await socket.closed() == RECONNECT
    with pytest.raises(InvalidStatus, match="401"):
        await world.connect(unit)


@pytest.mark.slow
async def test_a_waiting_unit_is_updated(world, me):
    batch, [unit] = await make_batch(me)
    await me.post(f"/batches/{batch['id']}/end-testing")
    socket, image = await world.connect(unit), await upload(me, "plug", "2", b"new code")
    await socket.call("firmware", version="1", boot="a")
    rollout = await me.post("/rollouts", {"firmware_id": image["id"], "soak_s": 0})
    update = {"id": (await socket.expect(method="update"))["params"]["id"], "state": "installing"}
    async with downloader(headers=bearer(unit["token"])) as http:
        assert (await http.get(image_url(world, image))).content == b"new code"
    await socket.call("firmware", version="1", boot="a", update=update)
    await (await world.connect(unit)).call("firmware", version="2", boot="b")
    ended = await me.until(f"/rollouts/{rollout['id']}", status="finished")
    assert ended["counts"]["succeeded"] == 1
