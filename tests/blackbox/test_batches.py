"""A maker's batches: their files and labels, the line, revoking, and the fleet that holds them."""

import re

import pytest
from support.fleets import claim, make_batch, release
from support.people import PASSWORD
from support.seed_data import METER, SWITCH, pair
from support.waiting import eventually
from websockets.exceptions import InvalidStatus

RECONNECT = 1012
VALVE = {"key": "valve", "name": "Valve <b>", "properties": [SWITCH]}


async def is_refused(world, unit):
    with pytest.raises(InvalidStatus) as refusal:
        await world.connect(unit)
    return refusal.value.response.status_code == 401


async def labels_of(maker, batch, **query):
    page = (await maker.http.get(f"/batches/{batch['id']}/labels", params=query)).raise_for_status()
    return page, re.findall(r"/claim#([\w-]+)</title>.*?S/N ([\w-]+)", page.text)


async def test_a_batch_has_a_file_and_labels_that_only_its_maker_gets(world, me, neighbour):
    assert await me.items("/batches") == []
    await me.post("/device-types", VALVE)
    batch, units = await make_batch(me, "valve", 260)

    assert list(units[0]) == ["serial", "token", "claim_code"]
    assert len({value for unit in units for value in unit.values()}) == 3 * 260
    assert (batch["first_serial"], batch["last_serial"]) == (
        units[0]["serial"],
        units[-1]["serial"],
    )
    assert (batch["status"], batch["made"], batch["label_pages"]) == ("ready", 260, 2)
    assert batch["file_expires_at"] > batch["created_at"]
    assert await me.items("/batches") == [batch]

    page, labels = await labels_of(me, batch, page=2)
    assert labels == [(unit["claim_code"], unit["serial"]) for unit in units[210:]]
    assert "shd_" not in page.text
    assert "Valve &lt;b&gt;" in page.text and "Valve <b>" not in page.text
    assert page.headers["cache-control"] == "no-store"
    _, one = await labels_of(me, batch, serial=units[7]["serial"].lower())
    assert one == [(units[7]["claim_code"], units[7]["serial"])]
    await me.get(f"/batches/{batch['id']}/labels", page=3, status=404)

    reader = await me.with_scope("read")
    for path in (f"/batches/{batch['id']}/labels", f"/jobs/{batch['id']}/result"):
        await reader.get(path, status=403)
        await neighbour.get(path, status=404)
    await neighbour.post("/batches", {"type": "valve", "count": 1}, status=422)
    for type, count in (("plug", 0), ("plug", 10_001), ("mqtt", 1), ("shelly", 1), ("flag", 1)):
        await me.post("/batches", {"type": type, "count": count}, status=422)
    assert await is_refused(world, {"token": units[0]["claim_code"]})


async def test_revoking_stops_every_unit_that_is_not_in_a_home(world, me, neighbour):
    batch, (sold, on_line, boxed) = await make_batch(me, count=3)
    path, home = f"/batches/{batch['id']}", await neighbour.add_home()
    device = await claim(neighbour, home, sold)
    tested = await world.connect(on_line)
    assert (await me.delete(path, status=409))["code"] == "batch_not_revoked"

    revoked = await me.post(f"{path}/revoke")
    assert (revoked["status"], revoked["claimed"]) == ("revoked", 1)
    assert await me.post(f"{path}/revoke") == revoked
    assert await tested.closed() == RECONNECT
    for unit in (on_line, boxed):
        assert await is_refused(world, unit)
        assert (await claim(neighbour, home, unit, status=409))["code"] == "batch_revoked"
    await me.get(f"{path}/labels", status=409)
    await me.get(f"/jobs/{batch['id']}/result", status=409)
    await (await world.connect(sold)).report({"on": True})
    assert (await me.delete(path, status=409))["code"] == "batch_in_use"

    [warning] = (await neighbour.get(f"/devices/{device['id']}/consequences"))["items"]
    assert "nobody can claim it again" in warning["detail"]
    await release(neighbour, device)
    assert await is_refused(world, sold)
    await me.delete(path)
    assert await me.items("/batches") == []
    await claim(neighbour, home, sold, status=404)


async def test_a_fleet_is_no_home(world, me):
    _, [unit] = await make_batch(me)
    device_id = (await world.connect(unit)).hello["device_id"]
    [fleet] = await me.items("/homes", kind="fleet")
    path, named = f"/homes/{fleet['id']}", {"name": "Thing"}
    building = await me.post("/buildings", named)

    assert await me.items("/homes") == []
    assert [each["id"] for each in await me.items("/overview/homes")] == [building["id"]]
    assert await me.items("/overview") == []
    for method, route, body in (
        ("POST", f"{path}/devices", named | {"type": "plug"}),
        ("POST", f"{path}/rooms", named),
        ("POST", f"{path}/invitations", {"role": "member"}),
        ("POST", f"{path}/imports", {"csv": "name,type\nLamp,light"}),
        ("POST", f"{path}/scenes/capture", named | {"device_ids": [device_id]}),
        ("POST", f"{path}/claims", {"code": unit["claim_code"]}),
        ("PUT", f"/buildings/{building['id']}/homes/{fleet['id']}", None),
        ("DELETE", path, None),
    ):
        assert (await me.request(method, route, body, status=409))["code"] == "is_fleet"
    await me.delete(f"{path}/members/{me.id}", status=409)
    assert (await me.patch(path, {"timezone": "Asia/Tokyo"}))["timezone"] == "Asia/Tokyo"
    assert await me.items(f"{path}/webhooks") == []
    assert (await me.post(f"/devices/{device_id}/token", status=409))["code"] == "is_unit"
    await release(me, {"id": device_id}, status=409)


@pytest.mark.slow
async def test_a_changed_type_reaches_units_in_other_homes_and_may_lose_nothing(me, neighbour):
    await me.post("/device-types", VALVE)
    _, (boxed, *sold) = await make_batch(me, "valve", 28)
    home = await neighbour.add_home()
    for unit in sold:
        await claim(neighbour, home, unit)

    poorer = {"name": "Valve", "properties": [METER]}
    assert (await me.put("/device-types/valve", poorer, status=409))["code"] == "type_in_use"
    await me.put("/device-types/valve", {"name": "Valve 2", "properties": [SWITCH, METER]})

    async def all_have_both():
        found = await neighbour.items(f"/homes/{home['id']}/devices")
        return all(len(each["properties"]) == 2 for each in found)

    await eventually(all_have_both)
    latest = (await neighbour.get(f"/homes/{home['id']}/audit-log"))["items"][0]
    assert latest["cause"] == {"kind": "system", "id": None, "name": "Its maker"}
    await me.delete("/device-types/valve")
    late = await claim(neighbour, home, boxed)
    assert (late["name"], len(late["properties"])) == ("Valve 2", 2)


async def test_another_product_cannot_take_the_key_of_units_in_use(me):
    await me.post("/device-types", VALVE)
    batch, _ = await make_batch(me, "valve")
    path, meter = f"/batches/{batch['id']}", VALVE | {"name": "Meter", "properties": [METER]}
    await me.delete("/device-types/valve")
    assert (await me.post("/device-types", meter, status=409))["code"] == "type_in_use"
    await me.get("/device-types/valve", status=404)

    await me.post("/device-types", VALVE | {"name": "Valve 2", "properties": [SWITCH, METER]})
    assert (await me.get(path))["type_name"] == "Valve 2"
    await me.delete("/device-types/valve")
    await me.post(f"{path}/revoke")
    await me.post("/device-types", meter)


@pytest.mark.slow
async def test_a_claimed_unit_outlives_its_makers_account(world, me, neighbour):
    await me.post("/device-types", VALVE)
    _, (sold, on_line) = await make_batch(me, "valve", 2)
    home = await neighbour.add_home()
    device = await claim(neighbour, home, sold)
    tested = await world.connect(on_line)
    [fleet] = (await me.get("/auth/me/consequences"))["items"]
    assert "no more updates" in fleet["detail"]

    await me.post("/auth/delete-account", {"password": PASSWORD})
    assert await tested.closed() == RECONNECT
    assert await is_refused(world, on_line)
    await (await world.connect(sold)).report({"on": True})
    [warning] = (await neighbour.get(f"/devices/{device['id']}/consequences"))["items"]
    assert "nobody can claim it again" in warning["detail"]
    await release(neighbour, device)
    await claim(neighbour, home, sold, status=404)


@pytest.mark.slow
async def test_a_hubs_children_on_the_line_stay_behind(world, me, neighbour):
    _, [unit] = await make_batch(me, "hub")
    socket = await world.connect(unit)
    await pair(me, await me.get(f"/devices/{socket.hello['device_id']}"), socket, "relay")
    await socket.report({"on": True}, child="relay", boot="a", seq=1)
    home = await neighbour.add_home()
    hub = await claim(neighbour, home, unit)
    assert await neighbour.items(f"/homes/{home['id']}/devices") == [hub]

    socket = await world.connect(unit)
    child = await pair(neighbour, hub, socket, "relay")
    await socket.report({"on": True}, child="relay", boot="a", seq=1)
    await socket.report({"on": False}, child="relay", boot="a", seq=2)
    assert await neighbour.history(child, "on") == [False]


@pytest.mark.slow
async def test_the_largest_batch(me, home):
    batch, units = await make_batch(me, count=10_000)
    assert len({unit["serial"] for unit in units}) == 10_000
    _, labels = await labels_of(me, batch, page=batch["label_pages"])
    assert labels[-1] == (units[-1]["claim_code"], batch["last_serial"])
    device = await claim(me, home, units[-1])
    assert device["serial"] == batch["last_serial"]
    # Left there, its units would slow every later test that backs this deployment up.
    await me.delete(f"/devices/{device['id']}/claim")
    await me.post(f"/batches/{batch['id']}/revoke", status=200)
    await me.delete(f"/batches/{batch['id']}")
