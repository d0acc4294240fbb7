"""A maker's view of their fleet."""

import json
import time

from support.fleets import claim, make_batch, release
from support.sharing import join
from support.waiting import eventually


async def test_an_account_has_one_fleet_which_starts_empty(me, neighbour):
    fleet = await me.get("/fleet")
    empty = {"units": 0, "claimed": 0, "online": 0, "revoked": 0, "versions": []}
    assert fleet == {"id": fleet["id"], **empty} == await me.get("/fleet")
    assert (await neighbour.get("/fleet"))["id"] != fleet["id"]


async def test_units_are_counted_and_found_by_version_claim_and_connection(world, me, neighbour):
    plugs, (sold, tested, boxed) = await make_batch(me, "plug", 3)
    lights, (kept, scrapped) = await make_batch(me, "light", 2)
    home = await neighbour.add_home()
    for unit in (sold, kept):
        await claim(neighbour, home, unit)
    await me.post(f"/batches/{lights['id']}/revoke")
    for unit in (sold, tested):
        await (await world.connect(unit)).call("firmware", version="1.0", boot="a")

    fleet, names = await me.get("/fleet"), ("units", "claimed", "online", "revoked")
    assert [fleet[name] for name in names] == [5, 2, 2, 1]
    assert [(e["type"], e["version"], *(e[name] for name in names)) for e in fleet["versions"]] == [
        ("light", None, 2, 1, 0, 1),
        ("plug", "1.0", 2, 1, 2, 0),
        ("plug", None, 1, 0, 0, 0),
    ]
    for query, expected in (
        ({"limit": 2}, [sold, tested, boxed, kept, scrapped]),
        ({"batch_id": plugs["id"], "version": ""}, [boxed]),
        ({"version": "1.0", "claimed": False}, [tested]),
        ({"claimed": True, "online": False}, [kept]),
        ({"type": "light", "search": "00002"}, [scrapped]),
        ({"search": sold["serial"][1:].lower()}, [sold]),
    ):
        found = [each["serial"] for each in await me.items("/units", **query)]
        assert found == [each["serial"] for each in expected], query
    assert await neighbour.items("/units", batch_id=plugs["id"]) == []
    in_a_home = await me.get(f"/units/{kept['serial']}")
    assert (in_a_home["revoked"], in_a_home["batch_revoked"]) == (False, True)
    on_line = (await me.get(f"/units/{tested['serial']}"))["line_device_id"]
    assert (await me.get(f"/devices/{on_line}"))["serial"] == tested["serial"]


async def test_a_maker_sees_a_units_log_and_nothing_of_its_home(world, me, neighbour):
    _, (unit,) = await make_batch(me, "generic")
    path = f"/units/{unit['serial'].lower().replace('-', ' ')}"
    tested = await world.connect(unit)
    [on_line] = (await me.get(f"/devices/{tested.hello['device_id']}/connections"))["connections"]
    assert on_line["address"] is None
    await tested.close()
    home = await neighbour.add_home("Private home")
    device = await claim(neighbour, home, unit, name="Private name")
    assert (await me.get(path))["connections"] == []

    socket = await world.connect(unit)
    await socket.call("firmware", version="2.1", boot="a")
    network = {"key": "network", "kind": "enum", "options": ["Private network"]}
    await socket.call("describe", properties=[network, {"key": "private_key", "kind": "text"}])
    state = {"private_key": "Private reading", "network": "Private value", "other": 1}
    await socket.call("report", state=state, ts=time.time() + 3600)
    await socket.call("report", state="Private nonsense")

    async def with_all_refusals():
        found = await me.get(path)
        return len(found["refusals"]) == 3 and found

    seen = await eventually(with_all_refusals)
    assert (seen["firmware_version"], seen["claimed"], seen["online"]) == ("2.1", True, True)
    assert ([e["is_open"] for e in seen["connections"]], seen["clock"]["status"]) == (
        [True],
        "ahead",
    )
    assert {each["field"]: each["message"] for each in seen["refusals"]} == {
        "state.network": "must be one of its options",
        "state.other": "is not a property of this device",
        "state": "must be an object",
    }
    own = await neighbour.get(f"/devices/{device['id']}/connections")
    assert "Private value" in json.dumps(own)
    shown = json.dumps([seen, await me.get("/units"), await me.get("/fleet")]).lower()
    secrets = ("private", own["connections"][0]["address"], device["id"], home["id"], neighbour.id)
    assert [each for each in secrets if each.lower() in shown] == []
    await neighbour.get(path, status=404)
    await me.get(f"/devices/{device['id']}/connections", status=404)

    await release(neighbour, device)
    after = await me.get(path)
    assert (after["connections"], after["refusals"], after["clock"]) == ([], [], None)
    assert (after["firmware_version"], after["claimed"]) == ("2.1", False)


async def test_a_landlord_who_made_a_unit_cannot_watch_the_residents_by_its_log(world, me, home):
    _, (installed, bought) = await make_batch(me, count=2)
    resident = await join(me, home, "resident")
    for person, unit, logged in ((me, installed, 0), (resident, bought, 1)):
        await claim(person, home, unit)
        await world.connect(unit)
        assert len((await me.get(f"/units/{unit['serial']}"))["connections"]) == logged
