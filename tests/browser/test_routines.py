"""Scenes, automations and the timeline."""

import pytest
from playwright.async_api import expect
from support.rules import add_rule, add_scene, command, state
from support.sharing import join


async def fill_part(tab, name, values):
    """Numbered parts have fields with the same labels."""
    for label, value in values.items():
        field = tab.role("group", name).get_by_label(label, exact=True)
        if await field.evaluate("field => field.tagName") == "SELECT":
            await field.select_option(label=value)
        else:
            await field.fill(value)


async def test_capture_edit_and_run_a_scene(world, me, home, lamp, browse, screen):
    locked = {"key": "locked", "kind": "boolean", "writable": True}  # With no `max_ttl_s`.
    await me.post("/device-types", {"key": "bolt", "name": "Bolt", "properties": [locked]})
    heater = await me.add_device(home, "plug", "Heater")
    lock, bolt = await me.add_device(home, "lock", "Lock"), await me.add_device(home, "bolt")
    await (await world.connect(lamp)).report({"on": True, "brightness": 30})
    for each in (lock, bolt):
        await (await world.connect(each)).report({"locked": False})
    refusing = await world.connect(heater, auto_confirm=False)
    tab = await browse(me, f"/homes/{home['id']}/scenes")
    await tab.sees("No scenes yet")
    await tab.press("Capture now")
    await tab.submit("Capture", {"Name": "<b>Evening</b>"})
    await tab.sees("Lamp: on, brightness 30%")

    await tab.press("More for <b>Evening</b>")
    await tab.press("Edit")
    await tab.fill({"Name": "Evening", "Add a device": "Heater"})
    await tab.press("Save")
    await tab.sees("Choose at least one thing to set")
    await fill_part(tab, "Heater", {"Power": "On"})
    await fill_part(tab, "Lamp", {"Brightness (%)": "55"})
    await tab.check("scene-editor")
    await tab.press("Save")

    await tab.press("Run Evening")
    asked = await refusing.expect(method="set")
    await refusing.send(id=asked["id"], error={"code": 1, "message": "Too hot"})
    await tab.sees("Too hot")
    await tab.sees("1 of 2 confirmed")
    await tab.check("scenes")
    assert (await me.get(f"/devices/{lamp['id']}"))["state"]["brightness"] == 55


async def test_repair_a_scene(world, me, home, lamp, browse, screen):
    properties = [
        {"key": "feed", "kind": "enum", "options": ["START"], "category": "action"},
        {"key": "serving_size", "kind": "number", "category": "config"},
    ]
    properties = [each | {"writable": True} for each in properties]
    await me.post("/device-types", {"key": "feeder", "name": "Feeder", "properties": properties})
    feeder = await me.add_device(home, "feeder", "Feeder")
    scene = await add_scene(
        me, home, (lamp, {"on": True}), (feeder, {"feed": "START", "serving_size": 2})
    )
    guest = await browse(await join(me, home, "guest"), f"/homes/{home['id']}/scenes")
    await guest.sees("Needs repair")
    await expect(guest.role("button", "Repair Evening")).to_have_count(0)

    tab = await browse(me, f"/homes/{home['id']}/scenes")
    await tab.sees("Repeats an action: Feeder, feed “START”")
    await tab.sees("Rewrites configuration: Feeder, serving size 2")
    await tab.check("scene-repair")
    await tab.press("Repair Evening")
    await expect(tab.page.get_by_text("Needs repair")).to_have_count(0)
    assert (await me.get(f"/scenes/{scene['id']}"))["devices"] == scene["devices"][:1]


async def test_write_a_rule_and_see_why_it_ran_and_why_not(
    world, me, home, lamp, sensor, browse, screen
):
    window = await me.add_device(home, "contact", "Window")
    _, air, contact = [await world.connect(each) for each in (lamp, sensor, window)]
    tab = await browse(me, f"/homes/{home['id']}/automations")
    await tab.sees("No automations yet")
    await tab.follow("New automation")
    await tab.fill({"Name": "Stale air"})
    await fill_part(tab, "Trigger 1", {"Device": "Sensor", "Reading": "CO₂", "Value (ppm)": "1000"})
    await tab.press("Add condition")
    await fill_part(tab, "Condition 1", {"Device": "Window", "Is": "Closed"})
    await fill_part(tab, "Action 1", {"Power": "On", "Brightness (%)": "140"})
    await tab.press("Add action")
    await fill_part(tab, "Action 2", {"Kind": "Notify", "Message": "Open the window"})
    tab.allow("status of 422")
    await tab.press("Save")
    await expect(tab.field("Brightness (%)")).to_have_accessible_description("Must be at most 100")
    await tab.fill({"Brightness (%)": "40"})
    await tab.check("automation-editor")
    await tab.press("Save")
    await tab.sees("Has not run yet")
    await tab.sees(
        "When CO₂ at Sensor rises above 1,000 ppm, if Window is closed, "
        "turn on Lamp with brightness 40%, then send “Open the window”."
    )

    for is_open, co2 in ((True, 1100), (False, 900), (False, 1200)):
        await contact.report({"open": is_open})
        await air.report({"co2": co2})
    await expect(tab.row("1,100")).to_contain_text("It only runs if Window is closed.")
    await expect(tab.row("1,200")).to_contain_text("confirmed")
    await tab.check("automation")
    await tab.go("Automations")
    await expect(tab.role("switch", "Stale air: enabled")).to_be_checked()
    await tab.check("automations")

    await tab.go("Timeline")
    await expect(tab.row("Window: closed")).to_contain_text("At the device")
    await me.command(lamp, {"on": False})
    await expect(tab.row("Resident set Lamp to off")).to_contain_text("confirmed")
    await tab.check("timeline")
    await tab.fill({"Device": "Lamp"})
    await expect(tab.row("Window: closed")).to_have_count(0)
    await expect(tab.row("skipped")).to_contain_text("Stale air")


@pytest.mark.slow
async def test_every_kind_of_part_can_be_written_and_survives_an_edit(me, browse):
    home = await me.add_home(timezone="Europe/Berlin", latitude=52.5, longitude=13.4)
    lamp, _ = (
        await me.add_device(home, "light", "Lamp"),
        await me.add_device(home, "button", "Bell"),
    )
    await add_scene(me, home, (lamp, {"on": True}))
    tab = await browse(me, f"/homes/{home['id']}/automations/new")
    await tab.fill({"Name": "Everything"})
    for noun, parts in {
        "Trigger": [
            {"Kind": "A button is pressed", "Event": "double"},
            {"Kind": "A device goes offline", "For at least": "2", "Unit": "hours"},
            {"Kind": "Sunrise or sunset", "Minutes after": "-30"},
            {"Reading": "Brightness", "Is": "Between", "Above (%)": "10", "Below (%)": "20"},
            {"Kind": "A time of day", "Time": "06:45"},
        ],
        "Condition": [
            {"Kind": kind} for kind in ("The time of day", "The day of the week", "Daylight")
        ],
        "Action": [{"Kind": "Wait", "Wait for": "90", "Unit": "seconds"}, {"Kind": "Run a scene"}],
    }.items():
        for number, values in enumerate(parts, 1):
            if number > 1 or noun == "Condition":
                await tab.press(f"Add {noun.lower()}")
            await fill_part(tab, f"{noun} {number}", values)
    await tab.role("group", "Trigger 5").get_by_role("button", name="Sun").click()
    await tab.role("group", "Action 2").get_by_role("button", name="Move up").click()
    await tab.fill({"If it is triggered while it waits": "Start again"})
    await tab.check("automation-kinds")
    await tab.press("Save")
    await tab.follow("Edit")
    await tab.fill({"Name": "All"})
    await tab.press("Save")
    await expect(tab.role("heading", "All")).to_be_visible()

    [rule] = await me.items(f"/homes/{home['id']}/automations")
    pressed, offline, dusk, between, morning = rule["triggers"]
    assert (pressed["equals"], offline["for_s"], dusk["offset_s"]) == ("double", 7200, -1800)
    assert (between["above"], between["below"], morning["at"]) == (10, 20, "06:45")
    assert morning["days"] == ["mon", "tue", "wed", "thu", "fri", "sat"]
    assert [each["type"] for each in rule["conditions"]] == ["time", "day", "sun"]
    assert (rule["actions"][1], rule["mode"]) == ({"type": "delay", "for_s": 90}, "restart")

    await tab.press("Run now")
    await expect(tab.row("Run by Resident")).to_contain_text("waiting")
    await tab.role("switch", "All: enabled").click()
    await tab.sees("It ends, and only restores the settings that it saved")
    await tab.submit("Switch off")
    await expect(tab.row("Run by Resident")).to_contain_text("cancelled")
    tab.will_lose(rule)
    await tab.press("Delete automation")
    await tab.submit("Delete")
    await tab.sees("No automations yet")


async def test_a_guest_runs_scenes_and_only_reads_rules(world, me, home, lamp, browse):
    await world.connect(lamp)
    door = await me.add_device(home, "contact")
    await add_scene(me, home, (lamp, {"on": True}))
    await add_rule(me, home, state(door, "open", equals=True), command(lamp, on=True))
    await me.delete(f"/devices/{door['id']}")
    tab = await browse(await join(me, home, "guest"), f"/homes/{home['id']}")
    await tab.press("Run Evening")
    await tab.sees("1 of 1 confirmed")
    await tab.press("Close")
    await tab.go("Automations")
    await tab.sees("It uses a device that was deleted.")
    await expect(tab.page.get_by_role("switch")).to_have_count(0)
    await expect(tab.role("link", "New automation")).to_have_count(0)
    await tab.check("automations")


async def test_devices_of_one_name_are_told_apart_by_their_rooms(me, home, browse):
    for name in ("Attic", "Cellar"):
        room = await me.post(f"/homes/{home['id']}/rooms", {"name": name})
        await me.add_device(home, "light", "Lamp", room_id=room["id"])
    tab = await browse(me, f"/homes/{home['id']}/scenes/new")
    await tab.fill({"Add a device": "Lamp (Cellar)"})
    await expect(tab.role("group", "Lamp (Cellar)")).to_be_visible()
    await tab.go("Timeline")
    await tab.submit("Discard")
    await tab.fill({"Device": "Lamp (Attic)"})
    await tab.go("Automations")
    await tab.follow("New automation")
    await fill_part(tab, "Trigger 1", {"Device": "Lamp (Attic)", "Is": "Off"})
    await fill_part(tab, "Action 1", {"Device": "Lamp (Cellar)", "Power": "Off"})
    await tab.sees("When Lamp (Attic) turns off, turn off Lamp (Cellar).")
