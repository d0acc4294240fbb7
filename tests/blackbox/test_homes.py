import pytest
from websockets.exceptions import InvalidStatus


async def test_a_home_with_rooms_and_devices_can_be_made_changed_and_deleted(me):
    home = await me.add_home("Flat", timezone="Europe/Berlin")
    home_path = f"/homes/{home['id']}"
    room = await me.post(f"{home_path}/rooms", {"name": "Küche 🍳"}, status=201)
    lamp = await me.add_device(home, room_id=room["id"])
    room_path, lamp_path = f"/rooms/{room['id']}", f"/devices/{lamp['id']}"
    assert lamp.pop("token")
    assert await me.items("/homes") == [home]
    assert await me.items(f"{home_path}/rooms") == [room]
    assert await me.items(f"{home_path}/devices") == [lamp]

    for path, before in ((home_path, home), (room_path, room), (lamp_path, lamp)):
        renamed = await me.patch(path, {"name": "<b>'; --"})
        assert renamed == before | {"name": "<b>'; --"} == await me.get(path)

    await me.delete(room_path, status=204)
    await me.get(room_path, status=404)
    assert (await me.get(lamp_path))["room_id"] is None
    await me.delete(home_path, status=204)
    await me.get(home_path, status=404)
    await me.get(lamp_path, status=404)


async def test_a_device_can_leave_its_room_but_not_its_home(me, home, lamp):
    path = f"/devices/{lamp['id']}"
    here = await me.post(f"/homes/{home['id']}/rooms", {"name": "Here"})
    there = await me.post(f"/homes/{(await me.add_home())['id']}/rooms", {"name": "There"})
    assert (await me.patch(path, {"room_id": here["id"]}))["room_id"] == here["id"]
    assert (await me.patch(path, {"room_id": there["id"]}, status=422))["code"] == "unknown_room"
    assert (await me.patch(path, {"room_id": None}))["room_id"] is None


async def test_lists_come_in_pages(me, home):
    path = f"/homes/{home['id']}/rooms"
    rooms = [await me.post(path, {"name": str(number)}) for number in range(5)]
    assert len((await me.get(path, limit=2))["items"]) == 2
    assert await me.items(path, limit=2) == rooms
    assert (await me.get(path, limit=5))["next"] is None
    await me.get(path, limit=1001, status=422)


async def test_another_tenant_gets_404_and_changes_nothing(me, neighbour, home, lamp):
    room = await me.post(f"/homes/{home['id']}/rooms", {"name": "Hall"})
    command = await me.command(lamp, {"on": True})
    job = await me.post(f"/homes/{home['id']}/exports", {})
    h, r, d = f"/homes/{home['id']}", f"/rooms/{room['id']}", f"/devices/{lamp['id']}"
    before = [await me.get(path) for path in (h, r, d)]
    named = {"name": "Mine"}
    for method, path, body in [
        *(("GET", path, None) for path in (h, r, d, f"{h}/rooms", f"{h}/devices")),
        *(("PATCH", path, named) for path in (h, r, d)),
        *(("DELETE", path, None) for path in (h, r, d, f"/commands/{command['id']}")),
        ("POST", f"{h}/rooms", named),
        ("POST", f"{h}/devices", named | {"type": "light"}),
        ("POST", f"{h}/exports", {}),
        ("POST", f"{d}/commands", {"set": {"on": False}}),
        ("GET", f"{d}/history?property=on", None),
        ("GET", f"/commands/{command['id']}", None),
        ("GET", f"/jobs/{job['id']}", None),
        ("GET", f"/jobs/{job['id']}/result", None),
    ]:
        assert (await neighbour.request(method, path, body, status=404))["code"] == "not_found"
    with pytest.raises(InvalidStatus, match="404"):
        await neighbour.watch(home)
    assert await neighbour.items("/homes") == []
    assert [await me.get(path) for path in (h, r, d)] == before
    assert await me.items(f"{d}/commands") == [command]
