"""Each recipe, written by the server and played out with a restart in the middle."""

import itertools

import pytest

from backend_worker.recipes.catalog import RECIPES
from backend_worker.recipes.drafts import MAX_CHOSEN
from smarthome_core.errors import Invalid
from smarthome_core.messages.automations import CreateAutomation, DeleteAutomation
from smarthome_core.messages.devices import DeleteDevice
from smarthome_core.messages.notifications import ListNotifications
from smarthome_core.messages.recipes import DraftFromRecipe, ListRecipes

ON, OFF = {"on": True}, {"on": False}
OPEN, SHUT = {"open": True}, {"open": False}
MOVING, STILL = {"occupancy": True}, {"occupancy": False}


def flag(key, **more):
    return {"key": key, "kind": "boolean", **more}


async def offered(harness):
    return {
        each.key: each for each in (await harness.call(ListRecipes(home_id=harness.home.id))).items
    }


async def cook(harness, recipe, **answers):
    """A device is answered by the label of its choice."""
    for question in (await offered(harness))[recipe].questions:
        ids = {each.label: each.id for each in question.choices}
        if ids and (given := answers.get(question.key)):
            answers[question.key] = (
                [ids[x] for x in given] if isinstance(given, list) else ids[given]
            )
    filled = {"recipe": recipe, "answers": answers}
    draft = await harness.call(DraftFromRecipe(home_id=harness.home.id, filled=filled))
    return await harness.call(CreateAutomation(home_id=harness.home.id, automation=draft))


def test_every_recipe_is_played_out_here():
    assert len(RECIPES) == 10
    assert [key for key in RECIPES if not any(n.startswith(f"test_{key}") for n in globals())] == []


async def test_a_recipe_says_what_the_home_lacks_and_which_answer_is_wrong(harness):
    recipes = await offered(harness)
    assert [key for key, each in recipes.items() if not each.missing] == ["low_battery"]
    assert recipes["bathroom_fan"].missing == ["two humidity sensors", "a fan or a plug"]
    door = await harness.add_device("contact")
    for answers, field in [
        ({}, "answers.door"),
        ({"door": f"{door.id}/battery"}, "answers.door"),
        ({"door": f"{door.id}/open", "minutes": 0}, "answers.minutes"),
        ({"door": f"{door.id}/open", "minutes": "five"}, "answers.minutes"),
        ({"door": f"{door.id}/open", "hours": 1}, "answers.hours"),
    ]:
        filled = {"recipe": "door_reminder", "answers": answers}
        with pytest.raises(Invalid) as refusal:
            await harness.call(DraftFromRecipe(home_id=harness.home.id, filled=filled))
        assert refusal.value.errors[0].field == field


@pytest.fixture
async def hall(harness):
    sensor = await harness.add_connected("climate_sensor", "Eye", {"illuminance": 5} | STILL)
    lamp = await harness.add_connected("light", "Lamp", OFF)
    await cook(harness, "motion_light", sensors=["Eye"], light="Lamp", darkness="Eye", minutes=5)
    return sensor, lamp


async def test_motion_light_stays_on_while_someone_is_there(harness, hall):
    sensor, lamp = hall
    await harness.report(sensor, {"illuminance": 500}, MOVING, STILL, {"illuminance": 5})
    assert await harness.obey(lamp) == []
    await harness.report(sensor, MOVING)
    assert await harness.obey(lamp) == [ON]
    await harness.report(sensor, {"illuminance": 300})
    await harness.wait(3600)
    await harness.report(sensor, STILL)
    await harness.wait(299)
    await harness.report(sensor, MOVING, STILL)
    await harness.wait(200)
    await harness.restart()
    await harness.wait(99)
    assert await harness.obey(lamp) == []
    await harness.wait(1)
    assert await harness.obey(lamp) == [OFF]


@pytest.mark.parametrize("hand", ["switched on before", "dimmed at the wall", "set in the app"])
async def test_motion_light_leaves_alone_what_a_person_switched(harness, hall, hand):
    sensor, lamp = hall
    await harness.report(lamp, {"brightness": 100, "on": hand == "switched on before"})
    await harness.report(sensor, MOVING)
    await harness.obey(lamp)
    await harness.wait(60)
    if hand == "dimmed at the wall":
        await harness.report(lamp, {"brightness": 30})
    elif hand == "set in the app":
        await harness.send(lamp, on=True)
        await harness.obey(lamp)
    await harness.report(sensor, STILL)
    await harness.restart()
    await harness.wait(3600)
    assert await harness.obey(lamp) == []


async def test_motion_light_does_not_switch_on_again_what_was_switched_off(harness, hall):
    sensor, lamp = hall
    await harness.report(sensor, MOVING)
    await harness.obey(lamp)
    await harness.wait(60)
    await harness.report(lamp, OFF)
    await harness.report(sensor, STILL, MOVING)
    assert await harness.obey(lamp) == []


async def test_motion_light_comes_back_while_its_own_off_is_on_the_way(harness, hall):
    sensor, lamp = hall
    await harness.report(sensor, MOVING, STILL)
    await harness.obey(lamp)
    await harness.wait(301)
    await harness.report(sensor, MOVING)
    assert await harness.obey(lamp) == [OFF, ON]


@pytest.mark.parametrize("echo", [ON, ON | {"brightness": 80}])
async def test_motion_light_takes_a_late_echo_for_its_own(harness, hall, echo):
    sensor, lamp = hall
    await harness.report(lamp, {"brightness": 10})
    await harness.report(sensor, MOVING, STILL)
    await harness.obey(lamp, with_state=len(echo) > 1)
    await harness.wait(3)
    await harness.report(lamp, echo)
    await harness.wait(300)
    assert await harness.obey(lamp) == [OFF]


async def test_button_dimmer_toggles_twice_and_dims_by_steps(harness):
    button = await harness.add_connected("button", "Button")
    lamp = await harness.add_connected("light", "Lamp", OFF | {"brightness": 50})
    await cook(harness, "button_dimmer", press="Button: single", hold="Button: long", light="Lamp")
    await harness.report(button, {"action": "single"})
    await harness.restart()
    await harness.report(button, {"action": "single"})
    assert await harness.obey(lamp) == [ON, OFF]
    levels = []
    for _ in range(3):
        await harness.report(button, {"action": "long"})
        levels += [each["brightness"] for each in await harness.obey(lamp)]
    assert levels == [30, 10, 100]


async def test_button_dimmer_goes_on_until_the_release(harness):
    hub = await harness.add_connected("hub")
    action = {"key": "action", "kind": "event", "options": ["single", "hold", "release"]}
    level = {"key": "brightness", "kind": "number", "min": 0, "max": 254, "writable": True}
    await harness.add_child(hub, "Remote", action)
    bulb = await harness.add_child(hub, "Bulb", flag("state", writable=True), level)
    await harness.report(hub, {"state": True, "brightness": 254}, child="Bulb")
    events = {each: f"Remote: {each}" for each in ("hold", "release")}
    await cook(harness, "button_dimmer", press="Remote: single", light="Bulb", percent=10, **events)
    await harness.report(hub, {"action": "hold"}, child="Remote")
    await harness.wait(1)
    await harness.restart()
    await harness.wait(1)
    assert [each["brightness"] for each in await harness.obey(bulb)][-1] == 254 - 3 * 25
    await harness.report(hub, {"action": "release"}, child="Remote")
    await harness.wait(10)
    assert await harness.obey(bulb) == []


async def test_washing_done_only_after_it_really_ran(harness):
    plug = await harness.add_connected("plug", "Washer", {"power": 0})
    await cook(harness, "washing_done", plug="Washer")
    for watts, seconds in [(40, 30), (0, 600), (2000, 900), (2, 170), (400, 600), (2, 100)]:
        await harness.report(plug, {"power": watts})
        await harness.wait(seconds)
    await harness.restart()
    await harness.report(plug, {"power": 1})
    await harness.wait(79)
    assert await harness.messages() == []
    await harness.wait(1)
    await harness.wait(3600)
    assert await harness.messages() == ["Washer has finished."]


async def test_window_heating_returns_to_what_it_was(harness):
    left, right = [await harness.add_connected("contact", name, SHUT) for name in ("Left", "Right")]
    heating = await harness.add_connected("thermostat", "Heating", {"target_temperature": 19})
    await cook(harness, "window_heating", windows=["Left", "Right"], heaters=["Heating"])
    await harness.report(left, OPEN)
    await harness.wait(119)
    await harness.send(heating, target_temperature=21.5)  # Not answered when it is saved.
    await harness.wait(1)
    assert await harness.obey(heating) == [{"target_temperature": each} for each in (21.5, 5)]
    await harness.report(right, OPEN)
    await harness.wait(600)
    await harness.restart()
    await harness.report(left, SHUT)
    assert await harness.obey(heating) == []
    await harness.disconnect(heating)
    await harness.report(right, SHUT)
    await harness.wait(3600)
    await harness.connect(heating)
    assert await harness.obey(heating) == [{"target_temperature": 21.5}]


@pytest.mark.parametrize("ending", ["window deleted", "switched off", "edited", "deleted"])
async def test_window_heating_is_not_left_off(harness, ending):
    left, right = [await harness.add_connected("contact", name, SHUT) for name in ("Left", "Right")]
    heater = await harness.add_connected("plug", "Heater", ON)
    silent = await harness.add_connected("plug", "Silent")
    heaters = ["Heater", "Silent"]
    rule = await cook(harness, "window_heating", windows=["Left", "Right"], heaters=heaters)
    await harness.report(left, OPEN)
    await harness.wait(120)
    assert (await harness.obey(heater), await harness.obey(silent)) == ([OFF], [])
    await harness.disconnect(heater)
    if ending == "window deleted":
        await harness.call(DeleteDevice(device_id=right.id))
        assert await harness.statuses(rule) == ["waiting"]
        await harness.report(left, SHUT)
        assert await harness.statuses(rule) == ["failed"]
    elif ending == "deleted":
        await harness.call(DeleteAutomation(automation_id=rule.id))
    else:
        other = {"actions": [{"type": "delay", "for_s": 1}]}
        await harness.edit(rule, **other if ending == "edited" else {"enabled": False})
        assert await harness.statuses(rule) == ["cancelled"]
    await harness.connect(heater)
    assert await harness.obey(heater) == [ON]


@pytest.mark.parametrize("recipe", ["window_heating", "holiday_lights"])
async def test_the_most_devices_that_can_be_chosen_fit_a_rule(harness, recipe):
    names = [(await harness.add_device("plug", f"P{n}")).name for n in range(MAX_CHOSEN)]
    await harness.add_device("contact", "Window")
    await harness.add_device("mode", "Mode", virtual=True)
    answers = {"windows": ["Window"], "heaters": names}
    if recipe == "holiday_lights":
        answers = {"mode": "Mode", "lights": names}
    assert (await cook(harness, recipe, **answers)).enabled


async def test_low_battery_names_devices_that_were_added_later(harness):
    rule = await cook(harness, "low_battery")
    await harness.restart()
    cellar = await harness.add_room("Cellar")
    lock = await harness.add_device("lock", "Back {room} door", room_id=cellar.id)
    await harness.report(lock, {"battery": 50}, {"battery": 19}, {"battery": 18})
    await harness.add_child(
        hub := await harness.add_device("hub"), "Eye", flag("weak", meaning="battery_low")
    )
    await harness.report(hub, {"weak": True}, child="Eye")
    assert [each for each in await harness.messages() if each.startswith("The battery")] == [
        "The battery of Back {room} door (Cellar) is low.",
        "The battery of Eye is low.",
    ]
    assert await harness.statuses(rule) == ["done", "done"]


@pytest.mark.parametrize("valve_does", ["confirm", "refuse", "nothing"])
async def test_leak_valve_says_if_the_valve_does_not_confirm(harness, valve_does):
    sensor = await harness.add_connected("leak_sensor", "Sink")
    valve = await harness.add_connected("plug", "Valve", OFF)  # What it last said proves nothing.
    rule = await cook(harness, "leak_valve", sensors=["Sink"], valve="Valve")
    await harness.report(sensor, {"leak": True})
    await harness.wait(10)
    await harness.restart()
    if valve_does != "nothing":
        assert await harness.obey(valve, refusal="Stuck" if valve_does == "refuse" else None) == [
            OFF
        ]
    assert await harness.statuses(rule) == ["done" if valve_does == "confirm" else "waiting"]
    await harness.wait(20)
    posted = (await harness.call(ListNotifications(home_id=harness.home.id, page={}))).items
    assert {each.priority for each in posted} == {"urgent"}
    second = [] if valve_does == "confirm" else ["Home: the valve may be open"]
    assert [each.title for each in posted[::-1]] == ["Home: leak", "Home: leak alarm", *second]


async def test_everyone_left_switches_off_every_kind_of_light(harness):
    people = [await harness.add_device("flag", name, virtual=True) for name in ("A", "B")]
    for each in people:
        await harness.send(each, on=True)
    await cook(harness, "everyone_left", people=["A", "B"])
    lamp, fridge = [await harness.add_connected(kind, state=ON) for kind in ("light", "plug")]
    level = {"key": "brightness_l1", "kind": "number", "writable": True}
    switches = (flag(key, writable=True) for key in ("state_l1", "state_l2"))
    bulb = await harness.add_child(await harness.add_connected("hub"), "Bulb", *switches, level)
    await harness.send(people[0], on=False)
    assert await harness.obey(lamp) == []
    await harness.restart()
    await harness.send(people[1], on=False)
    done = [await harness.obey(each) for each in (lamp, bulb, fridge)]
    assert done == [[OFF], [{"state_l1": False}], []]


async def test_bathroom_fan_follows_both_rooms(harness):
    bath, hall = [
        await harness.add_connected("climate_sensor", n, {"humidity": 50}) for n in ("Bath", "Hall")
    ]
    fan = await harness.add_connected("plug", "Fan", OFF)
    await cook(harness, "bathroom_fan", bathroom="Bath", hallway="Hall", fan="Fan")
    for sensor, humidity, expected in [
        (bath, 60, []),
        (bath, 61, [ON]),
        (bath, 75, []),
        (hall, 66, []),
        (hall, 67, [OFF]),
        (hall, 55, [ON]),
        (bath, 63, [OFF]),
    ]:
        await harness.report(sensor, {"humidity": humidity})
        assert await harness.obey(fan) == expected, humidity
        await harness.restart()


async def test_door_reminder_repeats_until_it_is_shut(harness):
    door = await harness.add_connected("contact", "Door", SHUT)
    rule = await cook(harness, "door_reminder", door="Door")
    await harness.report(door, OPEN)
    for count in (1, 2, 3):
        await harness.wait(299)
        assert len(await harness.messages()) == count - 1
        await harness.restart()
        await harness.wait(1)
    await harness.report(door, SHUT)
    await harness.wait(3600)
    assert await harness.messages() == ["Door is still open."] * 3
    assert await harness.statuses(rule) == ["done"]


async def test_holiday_lights_at_random_times_and_only_on_holiday(harness):
    mode = await harness.add_device("mode", "Mode", virtual=True)
    lamps = [await harness.add_device("light", name, virtual=True) for name in ("A", "B")]
    await cook(harness, "holiday_lights", mode="Mode", lights=["A", "B"])

    async def changes():
        return sorted([c.created_at for each in lamps for c in await harness.commands(each)])

    await harness.wait(86400)
    await harness.send(mode, mode="holiday")
    await harness.wait(5.9 * 3600)
    assert await changes() == []
    await harness.live_until("2027-01-05T20:00Z")
    await harness.restart()
    await harness.live_until("2027-01-06T00:00Z")
    evening = await changes()
    assert len(evening) >= 8 and {each.day for each in evening} == {5} and evening[0].hour == 18
    toggled = [each.timestamp() for each in evening if each.hour < 23]
    pauses = [b - a for a, b in itertools.pairwise(toggled)]
    assert 299 < min(pauses) < max(pauses) - 1 < 2400  # 5 to 40 minutes, and not all alike
    assert [(await harness.state_of(each))["on"] for each in lamps] == [False, False]

    await harness.wait(17.9 * 3600)
    await harness.live_until("2027-01-06T19:00Z")
    await harness.send(mode, mode="home")
    assert [(await harness.state_of(each))["on"] for each in lamps] == [False, False]
    before = await changes()
    await harness.live(hours=6)
    assert len(before) > len(evening) and await changes() == before
