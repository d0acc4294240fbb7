from datetime import UTC, datetime, timedelta

import pytest
from playwright.async_api import expect
from support.sharing import join
from test_routines import fill_part


@pytest.mark.slow
async def test_every_recipe_opens_in_the_editor_and_is_saved_as_it_was_written(me, browse):
    home = await me.add_home(latitude=52.5, longitude=13.4)
    kinds = ("climate_sensor", "light", "button", "plug", "contact", "thermostat", "leak_sensor")
    for kind in kinds:
        await me.add_device(home, kind)
    await me.add_device(home, "climate_sensor", "Hall")
    for kind in ("flag", "mode"):
        await me.add_device(home, kind, virtual=True)
    path = f"/homes/{home['id']}"
    ticked = {"motion_light": "Hall", "window_heating": "thermostat", "holiday_lights": "light"}
    start, end = (f"{datetime.now(UTC) + timedelta(hours=ahead):%H:%M}" for ahead in (6, 12))
    chosen = {
        "holiday_lights": {"From": start, "Until about": end},  # So it does not run meanwhile.
        "motion_light": {"Light": "light", "Tell darkness by": "The sun"},
        "bathroom_fan": {"Humidity in the bathroom": "climate_sensor", "Compared with": "Hall"},
    }
    tab = await browse(me, f"{path}/automations")
    for recipe in await me.items(f"{path}/recipes"):
        await tab.follow("New automation")
        await tab.press(recipe["name"])
        if name := ticked.get(recipe["key"]):
            await tab.role("checkbox", name).check()
        async with tab.page.expect_response("**/automation-drafts") as drafted:
            await tab.submit("Open in the editor", chosen.get(recipe["key"]))
        draft = await (await drafted.value).json()
        await expect(tab.field("Name")).to_have_value(recipe["name"])
        await expect(tab.page.get_by_role("option", name="(deleted)")).to_have_count(0)
        await tab.press("Save")
        await tab.sees("Has not run yet")
        assert draft.items() <= (await me.items(f"{path}/automations"))[-1].items()
        await tab.go("Automations")
    await tab.sees("When humidity at climate_sensor rises above humidity at Hall plus 10%")
    await tab.check("automations-from-recipes")


async def test_write_a_nested_rule_try_it_and_read_its_run(world, me, home, lamp, browse, screen):
    await (await world.connect(lamp)).report({"on": False, "brightness": 50})
    tab = await browse(me, f"/homes/{home['id']}")
    await tab.press("Add device")
    await tab.field("Counter").check()
    await tab.submit("Add", {"Name": "Visits"})
    await expect(tab.page.get_by_role("dialog")).to_have_count(0)  # It has no token to show.
    await tab.go("Automations")
    await tab.follow("New automation")
    await tab.fill({"Name": "Count"})
    await fill_part(tab, "Trigger 1", {"Kind": "At an interval"})
    await tab.press("Add trigger")
    await fill_part(
        tab, "Trigger 2", {"Device": "Several devices…", "Only": "Lights with a brightness"}
    )
    await fill_part(tab, "Action 1", {"Kind": "If, then, else"})
    await fill_part(tab, "Condition 1.1", {"Device": "Visits", "Is": "Below", "Value": "1"})
    await expect(tab.role("group", "Condition 1.1")).to_contain_text("Holds now")
    await tab.press("Add condition to 1")
    await fill_part(tab, "Condition 1.2", {"Kind": "Which trigger fired"})
    await tab.field("Trigger").select_option("1")
    await fill_part(tab, "Action 1.1", {"Device": "Visits", "Value": "1"})
    await tab.field("Add to what it is").check()
    await tab.press("Add action to 1.else")
    await fill_part(tab, "Action 1.else.1", {"Kind": "Notify", "Message": "{device} is {value}"})
    await tab.press("Remove trigger 1")
    await expect(tab.page.locator(".rule-summary p")).to_have_text(
        [
            "When any light turns on:",
            "If value at Visits is below 1 and trigger 1 started it:",
            "Change Visits: value up by 1",
            "Otherwise:",
            "Send “{device} is {value}”",
        ]
    )
    await tab.check("automation-nested")
    await tab.press("Save")
    await tab.sees("Has not run yet")
    for is_on in (True, False, True):
        await me.command(lamp, {"on": is_on}, wait_s=4)
    runs = tab.page.locator(".runs > li")
    await expect(runs).to_have_count(2)
    await expect(runs.first).to_contain_text("these did not hold")
    await expect(runs.first).to_contain_text("Visits: value 1")
    await tab.check("automation-steps")
    assert (await me.items(f"/homes/{home['id']}/notifications"))[0]["message"] == "Lamp is on"
    await tab.follow("Edit")
    await expect(tab.role("group", "Condition 1.1")).to_contain_text("Does not hold now")


async def test_an_alert_leads_the_page_until_its_cause_is_gone(world, me, home, browse, screen):
    sensor = await me.add_device(home, "leak_sensor", "<b>Sink</b>")
    socket = await world.connect(sensor)
    tab = await browse(me, f"/homes/{home['id']}")
    overview = await browse(await join(me, home, "viewer"), None)
    await socket.report({"leak": True, "battery": 9})
    rows = tab.page.locator(".alerts > li")
    await expect(rows).to_contain_text(["<b>Sink</b> (Home) reported an alarm", "low battery"])
    await tab.check("home-alerts")
    await rows.first.get_by_role("button").click()
    await overview.page.goto("/homes")
    await expect(rows.first).to_contain_text("Acknowledged by Resident")
    await overview.sees("Home: leak alarm")
    await expect(overview.page.locator(".alerts button")).to_have_count(0)
    await overview.check("homes-alerts")

    await socket.report({"leak": False})
    await expect(rows).to_have_count(1)
    await tab.follow("Home: low battery")
    await tab.role("switch", "Low batteries").click()
    await tab.go("Alerts")
    await tab.sees("No alerts now")
    await tab.sees("This kind of alert was switched off.")
    await tab.check("alerts")
