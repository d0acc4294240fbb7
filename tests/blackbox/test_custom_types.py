import pytest
from support.sharing import join

FLOW = {"key": "flow", "kind": "number", "unit": "l/min", "min": 0}
MODE = {"key": "mode", "kind": "enum", "options": ["shut", "drip"], "writable": True}
RAIN = {"key": "rain", "kind": "boolean"}
VALVE = {"key": "valve", "name": "Garden valve", "properties": [FLOW, MODE]}


@pytest.fixture
async def valve(me, home):
    await me.post("/device-types", VALVE, status=201)
    return await me.add_device(home, "valve")


def keys(described):
    return [each["key"] for each in described["properties"]]


async def redefine(person, *properties, **options):
    body = {"name": "Valve", "properties": properties}
    return await person.put("/device-types/valve", body, **options)


async def test_its_devices_report_obey_and_are_checked_like_any_other(world, me, home, valve):
    device = await world.connect(valve)
    await device.report({"flow": 2.5})
    assert "error" in await device.call("report", state={"flow": -1})
    assert (await me.command(valve, {"mode": "drip"}, wait_s=4))["status"] == "confirmed"
    for values in ({"mode": "flood"}, {"flow": 1}):
        await me.post(f"/devices/{valve['id']}/commands", {"set": values}, status=422)
    assert await me.history(valve, "flow") == [2.5]
    assert (await me.export(home))[0]["flow"] == "2.5"


async def test_it_belongs_to_one_account(me, neighbour, home, valve):
    listed = await me.items("/device-types", limit=5)
    assert [each["key"] for each in listed if each["custom"]] == ["valve"]
    assert await neighbour.items("/device-types") == [e for e in listed if not e["custom"]]
    await join(me, home, "member", neighbour)
    await neighbour.post(f"/homes/{home['id']}/devices", {"name": "x", "type": "valve"}, status=422)
    await neighbour.post("/device-types", VALVE, status=201)
    await redefine(neighbour, RAIN)
    assert keys(await neighbour.get(f"/devices/{valve['id']}")) == ["flow", "mode"]


async def test_a_change_reaches_its_devices_and_loses_nothing(world, me, home, valve):
    device, viewer = await world.connect(valve), await me.watch(home)
    await redefine(me, FLOW, MODE, RAIN)
    assert keys((await viewer.expect(type="device"))["device"]) == ["flow", "mode", "rain"]
    await device.report({"rain": True})
    for properties in ((FLOW, MODE), (FLOW, MODE, RAIN | {"kind": "text"})):
        assert (await redefine(me, *properties, status=409))["code"] == "type_in_use"

    await me.delete("/device-types/valve", status=204)
    await me.get("/device-types/valve", status=404)
    await device.report({"rain": False})
    assert await me.history(valve, "rain") == [True, False]


async def test_its_author_cannot_reach_into_a_home_that_they_left(me, home):
    installer = await join(me, home)
    await installer.post("/device-types", VALVE)
    valve = await installer.add_device(home, "valve")
    await me.delete(f"/homes/{home['id']}/members/{installer.id}")
    await redefine(installer, RAIN)
    assert keys(await me.get(f"/devices/{valve['id']}")) == ["flow", "mode"]


async def test_a_mistake_in_a_type_names_its_field(me, valve):
    for changes, status, field in [
        ({}, 409, "key"),
        ({"key": "Light"}, 409, "key"),
        ({"key": "a.b"}, 422, "key"),
        ({"properties": []}, 422, "properties"),
        ({"properties": [FLOW, FLOW | {"key": "Flow"}]}, 422, "properties"),
        ({"properties": [FLOW | {"writeable": True}]}, 422, "properties.0.writeable"),
        ({"properties": [RAIN, FLOW | {"meaning": "alarm"}]}, 422, "properties.1.meaning"),
        ({"properties": [FLOW | {"max": -1}]}, 422, "properties.0.max"),
        ({"properties": [RAIN | {"kind": "enum"}]}, 422, "properties.0.options"),
        ({"properties": [RAIN | {"min": 1}]}, 422, "properties.0.min"),
    ]:
        refusal = await me.post("/device-types", VALVE | changes, status=status)
        assert [each["field"] for each in refusal["errors"]] == [field]
    assert (await me.delete("/device-types/light", status=403))["code"] == "built_in_type"
