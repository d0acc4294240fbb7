"""A unit goes from the line to a home, and on to the next."""

import asyncio
import time

import pytest
from support.fleets import claim, make_batch, release
from support.seed_data import METER, SWITCH
from support.sharing import join
from support.sockets import Peer
from support.waiting import eventually

RECONNECT = 1012


async def obeys(person, device, socket):
    command = await person.command(device, {"on": True})
    await person.until(f"/commands/{command['id']}", status="confirmed")
    return socket.commands[-1]


async def test_each_owner_gets_a_working_unit_and_nothing_of_the_one_before(world, me, neighbour):
    maker = await world.register()
    await maker.post("/device-types", {"key": "v", "name": "Valve", "properties": [SWITCH, METER]})
    _, [unit] = await make_batch(maker, "v")
    socket = await world.connect(unit)
    tested = await maker.get(f"/devices/{socket.hello['device_id']}")
    assert (tested["name"], tested["claimed"]) == (unit["serial"], False)
    await socket.report({"energy": 1}, boot="a", seq=1)
    first = await obeys(maker, tested, socket)
    on_the_line = time.time() - 5

    home = await me.add_home()
    room = await me.post(f"/homes/{home['id']}/rooms", {"name": "Garden"})
    viewer = await me.watch(home)
    device = await claim(me, home, unit, room_id=room["id"])
    await viewer.expect(type="device")
    assert (device["name"], device["room_id"], device["claimed"]) == ("Valve", room["id"], True)
    assert (device["serial"], device["properties"]) == (unit["serial"], tested["properties"])
    assert "token" not in device
    assert await socket.closed() == RECONNECT
    for gone in (tested, device):
        await maker.get(f"/devices/{gone['id']}", status=404)

    socket = await world.connect(unit)
    assert (socket.hello["device_id"], socket.hello["state"]) == (device["id"], {})
    await socket.confirm(first)
    await socket.report({"energy": 1}, boot="a", seq=1)
    await socket.report({"energy": 2}, boot="a", seq=2, ts=on_the_line)
    await socket.report({"energy": 3}, boot="a", seq=3, ts=on_the_line + 1, synced=True)
    await socket.report({"energy": 4}, boot="a", seq=4)
    assert await me.history(device, "energy") == [4]
    assert (await me.get(f"/devices/{device['id']}"))["state"] == {"energy": 4}
    second = await obeys(me, device, socket)
    await me.post(f"/devices/{device['id']}/token", status=409)
    await me.patch(f"/devices/{device['id']}", {"serial": "1"}, status=409)
    await me.patch(f"/devices/{device['id']}", {"serial": unit["serial"], "name": "Lawn"})

    next_door = await neighbour.add_home()
    refusal = await claim(neighbour, next_door, unit, status=409)
    assert refusal["code"] == "already_claimed" and "Lawn" not in str(refusal)
    await release(neighbour, device, status=404)
    await release(me, device)
    await me.get(f"/devices/{device['id']}", status=404)
    assert await socket.closed() == RECONNECT

    resold = await claim(neighbour, next_door, unit, name="Pond")
    socket = await world.connect(unit)
    await socket.report({"energy": 4}, boot="a", seq=4)
    assert (resold["name"], await neighbour.history(resold, "energy")) == ("Pond", [])
    third = await obeys(neighbour, resold, socket)
    assert [each["params"]["seq"] for each in (first, second, third)] == [1, 2, 3]


async def test_a_code_can_be_typed_and_looked_at_and_a_refusal_does_not_spend_it(
    me, neighbour, home
):
    _, [unit] = await make_batch(neighbour)
    code = unit["claim_code"]
    typed = code.lower().replace("-", " ").replace("0", "o").replace("1", "l")
    free = {"serial": unit["serial"], "type": "plug", "type_name": "Plug"}
    for each in (typed, f"https://example.com/claim#{code}"):
        found = await me.post("/claims/preview", {"code": each})
        assert found == free | {"device_id": None, "home_id": None}
    await claim(me, home, unit, room_id="0", status=422)
    await claim(neighbour, home, unit, status=404)
    await claim(me, home, {"claim_code": unit["token"]}, status=404)

    device = await claim(me, home, {"claim_code": typed})
    found = await me.post("/claims/preview", {"code": code})
    assert found == free | {"device_id": device["id"], "home_id": home["id"]}
    await neighbour.post("/claims/preview", {"code": code}, status=409)
    assert "You have this device" in (await claim(me, home, unit, status=409))["detail"]

    await me.delete(f"/homes/{home['id']}")
    await claim(me, await me.add_home(), unit)


async def test_claims_and_connections_at_once_leave_one_device(world, me, neighbour):
    _, units = await make_batch(me, count=3)
    buyers = [(person, await person.add_home()) for person in (me, neighbour) * 2]
    for unit in units:
        body = {"code": unit["claim_code"]}
        claims = (each.http.post(f"/homes/{home['id']}/claims", json=body) for each, home in buyers)
        url = f"{world.deployment.gateway_url}/device"
        _, *answers = await asyncio.gather(world.open(Peer, url, unit["token"]), *claims)
        assert sorted(each.status_code for each in answers) == [201, 409, 409, 409]
        [won] = (each.json() for each in answers if each.status_code == 201)
        assert (await world.connect(unit)).hello["device_id"] == won["id"]


async def test_guessing_is_throttled_for_the_guesser_alone(me, neighbour, home):
    _, [unit] = await make_batch(neighbour)
    for guess in range(5):
        await me.post("/claims/preview", {"code": str(guess)}, status=404)
        await claim(me, home, {"claim_code": str(guess)}, status=404)
    assert (await claim(me, home, unit, status=429))["code"] == "throttled"
    await claim(neighbour, await neighbour.add_home(), unit)


@pytest.mark.slow
async def test_in_a_let_home_a_unit_is_its_claimers_sides_until_the_move_out(world, me, home):
    maker = await world.register()
    await maker.post("/device-types", {"key": "v", "name": "Valve", "properties": [SWITCH]})
    _, (owners, residents) = await make_batch(maker, "v", 2)
    resident = await join(me, home, "resident")
    installed, own = await claim(me, home, owners), await claim(resident, home, residents)
    assert (installed["household"], own["household"]) == (False, True)
    await release(resident, installed, status=403)
    await release(me, own, status=404)
    await me.post("/claims/preview", {"code": residents["claim_code"]}, status=409)

    # Calling it an alarm would show it to staff.
    prying = SWITCH | {"meaning": "alarm"}
    await maker.put("/device-types/v", {"name": "Valve", "properties": [prying, METER]})

    async def meanings(device):
        found = (await resident.get(f"/devices/{device['id']}"))["properties"]
        return found[1:] and [each["meaning"] for each in found]

    assert await eventually(lambda: meanings(own)) == ["alarm", "energy"]
    assert await eventually(lambda: meanings(installed)) == [None, "energy"]

    await me.post(f"/homes/{home['id']}/move-outs")
    elsewhere = await resident.add_home()
    await claim(resident, elsewhere, residents)
    await claim(resident, elsewhere, owners, status=409)
