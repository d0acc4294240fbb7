"""What a scene captures of a device, and the repair of one that holds more."""

import pytest
from support.rules import add_scene
from support.sharing import join
from support.shellys import connect_shelly
from support.waiting import eventually


def settable(key, kind="number", **more):
    return {"key": key, "kind": kind, "writable": True, **more}


# As a bridge describes them that knows no categories and no colour mode.
BULB = [
    settable("state", "boolean"),
    settable("color", "color"),
    settable("color_temp", unit="mired"),
    settable("color_temp_startup"),
]
BLIND = [settable("state", "enum", options=["OPEN", "CLOSE", "STOP"]), settable("position")]
FEEDER = [settable("feed", "enum", options=["START"]), settable("schedule_monday", "text")]


@pytest.fixture
async def child(world, me, home):
    """Adds a child to a hub, by default under a Zigbee address."""
    hub = await world.connect(await me.add_device(home, "hub"))
    count = 0

    async def add(properties, state=None, key=None):
        nonlocal count
        count += 1
        key = key or f"0x00158d000000000{count}"
        await hub.call("describe", child=key, name=key, properties=properties)
        if state:
            await hub.report(state, child=key)
        devices = await me.items(f"/homes/{home['id']}/devices")
        return next(each for each in devices if each["name"] == key)

    return add


async def captured(me, home):
    return [each["set"] for each in await me.items(f"/homes/{home['id']}/scenes/capture")]


async def test_capture_goes_by_category(me, home, child):
    categories = {"level": "state", "limit": "config", "flush": "action", "pump": "hydraulics"}
    properties = [settable(key, category=each) for key, each in categories.items()]
    properties.append(settable("effect"))
    await child(properties, dict.fromkeys([*categories, "effect"], 1), key="cistern")
    scene = await me.post(f"/homes/{home['id']}/scenes/capture", {"name": "Now"}, status=201)
    expected = [{"level": 1, "pump": 1, "effect": 1}]
    assert [each["set"] for each in scene["devices"]] == await captured(me, home) == expected


async def test_a_custom_type_keeps_its_categories_and_a_wrong_one_is_named(world, me, home):
    properties = [settable("level"), settable("limit", category="setup")]
    body = {"key": "cistern", "name": "Cistern", "properties": properties}
    problem = await me.post("/device-types", body, status=422)
    assert problem["errors"][0]["field"] == "properties.1.category"
    properties[1]["category"] = "config"
    await me.post("/device-types", body)
    await (await world.connect(await me.add_device(home, "cistern"))).report(
        {"level": 1, "limit": 2}
    )
    assert await captured(me, home) == [{"level": 1}]


async def test_devices_of_an_earlier_bridge_are_captured_as_they_look(me, home, child):
    lit = {"state": True, "color_temp_startup": 300}
    await child(BULB, lit | {"color": "#ff0000", "color_temp": 153})
    await child(BULB, lit | {"color": "#ffad59", "color_temp": 370})
    await child(BULB, lit | {"state": False, "color": "#ff0000", "color_temp": 153})
    await child([*BLIND, settable("tilt")], {"state": "OPEN", "position": 40, "tilt": 5})
    await child(BLIND[:1], {"state": "CLOSE"})
    await child(BLIND[:1], {"state": "STOP"})
    await child(FEEDER, {"feed": "START", "schedule_monday": "07:00"})
    fan = [settable("fan_state", "boolean"), settable("fan_mode", "enum", options=["off", "low"])]
    await child(fan, {"fan_state": True, "fan_mode": "low"})
    valve = {"current_heating_setpoint": 20, "position": 35}
    await child([settable(key) for key in valve], valve)
    slats = {"cover_0_position": 40, "cover_0_slat_position": 5}
    await child([settable(key) for key in slats], slats, key="cover")
    assert await captured(me, home) == [
        {"state": True, "color": "#ff0000"},
        {"state": True, "color_temp": 370},
        {"state": False},
        {"position": 40},
        {"state": "CLOSE"},
        {"fan_mode": "low"},
        {"current_heating_setpoint": 20},
        {"cover_0_position": 40},
    ]


async def test_a_repair_keeps_the_colour_although_the_scene_has_made_the_lamp_white(
    me, home, child
):
    both = {"color": "#ff0000", "color_temp": 333}
    lamp = await child([*BULB, {"key": "color_mode", "kind": "text"}], both | {"color_mode": "cct"})
    scene = await add_scene(me, home, (lamp, both))
    repaired = await me.post(f"/scenes/{scene['id']}/repair", status=200)
    assert [each["set"] for each in repaired["devices"]] == [{"color": "#ff0000"}]


async def test_an_action_is_reported_as_over_but_cannot_be_set_to_that(me, child):
    feed = settable("feed", "enum", options=["START"], category="action")
    feeder = await child([feed], {"feed": ""})
    assert feeder["state"] == {"feed": ""}
    await me.post(f"/devices/{feeder['id']}/commands", {"set": {"feed": ""}}, status=422)


async def test_a_shelly_bulb_is_captured_in_its_mode(world, me, home):
    bulb = {"output": True, "brightness": 50, "rgb": [255, 0, 0], "ct": 3000, "mode": "rgb"}
    dump = {"device_info": {"id": "shellybulb-aa"}, "status": {"rgbcct:0": bulb}, "config": {}}
    shelly = await connect_shelly(world, await me.add_device(home, "shelly"), dump)

    async def becomes(values):
        async def matches():
            lit = {"rgbcct_0_on": True, "rgbcct_0_brightness": 50}
            return await captured(me, home) == [lit | values]

        assert await eventually(matches)

    await becomes({"rgbcct_0_color": "#ff0000"})
    await shelly.notify({"rgbcct:0": {"mode": "cct"}})
    await becomes({"rgbcct_0_color_temperature": 3000})


async def test_a_scene_that_holds_more_than_state_is_flagged_and_repaired(me, home, lamp, child):
    red, white, blind, curtain, feeder = [
        await child(each) for each in (BULB, BULB, BLIND, BLIND, FEEDER)
    ]
    scene = await add_scene(
        me,
        home,
        (lamp, {"on": False, "brightness": 5}),
        (red, {"color": "#ff0000", "color_temp": 153, "color_temp_startup": 300}),
        (white, {"color": "#ffad59", "color_temp": 370}),
        (blind, {"state": "OPEN", "position": 40}),
        (curtain, {"state": "CLOSE"}),
        (feeder, {"feed": "START"}),
    )
    path = f"/scenes/{scene['id']}"
    assert scene["needs_repair"]
    assert [scene] == [await me.get(path)] == await me.items(f"/homes/{home['id']}/scenes")
    assert {tuple(each.values()) for each in scene["problems"]} == {
        (red["id"], "color_temp", "overridden"),
        (red["id"], "color_temp_startup", "config"),
        (white["id"], "color", "overridden"),
        (blind["id"], "state", "overridden"),
        (feeder["id"], "feed", "action"),
    }

    await (await join(me, home, "guest")).post(f"{path}/repair", status=403)
    viewer = await me.watch(home)
    repaired = await (await join(me, home, "member")).post(f"{path}/repair", status=200)
    await viewer.expect(type="scene", scene_id=scene["id"])
    assert (repaired["needs_repair"], repaired["problems"]) == (False, [])
    assert [each["set"] for each in repaired["devices"]] == [
        {"on": False, "brightness": 5},
        {"color": "#ff0000"},
        {"color_temp": 370},
        {"position": 40},
        {"state": "CLOSE"},
    ]
    assert await me.post(f"{path}/repair", status=200) == await me.get(path) == repaired


async def test_the_flag_follows_a_devices_description(me, home, child):
    device = await child([settable("flush")], key="cistern")
    scene = await add_scene(me, home, (device, {"flush": 1}))
    assert not scene["needs_repair"]
    await child([settable("flush", category="action")], key="cistern")
    assert (await me.get(f"/scenes/{scene['id']}"))["needs_repair"]
    assert (await me.post(f"/scenes/{scene['id']}/repair", status=200))["devices"] == []
