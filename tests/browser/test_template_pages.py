import pytest
from playwright.async_api import expect
from support.buildings import add_flat
from support.sharing import join
from support.templates import add_template, furnished, named, night_of, set_night

pytestmark = pytest.mark.slow


async def test_a_template_makes_homes_and_a_change_reaches_some_then_all(me, browse, screen):
    show = await furnished(me)
    tab = await browse(me, f"/homes/{show.building['id']}/homes")
    await tab.go("Templates")
    await tab.sees("In this building")
    await tab.check("templates")
    await tab.press("Make a template")
    await expect(tab.field("Link this home to the template")).to_be_checked()
    await tab.check("template-make")
    await tab.submit("Make template", {"Name": "Standard <flat>"})
    await tab.sees("Template with 1 linked home")
    await tab.press("Link a home")
    await tab.sees("can bring one in with “Add home”")
    await tab.press("Cancel")
    await tab.press("Make homes")
    await tab.submit("Make homes", {"Names, one on each line": "Flat 6\n\nFlat 7\n"})
    await tab.sees("Template with 3 linked homes")
    async with tab.page.expect_download() as download:
        await tab.follow("All tokens")
    assert (await (await download.value).path()).read_text().count("shd_") == 8

    homes = {each["name"]: each for each in await me.items("/homes")}
    [template] = await me.items(f"/buildings/{show.building['id']}/templates")
    await set_night(me, homes["Flat 7"], degrees=19)
    await set_night(me, template, at="23:00")
    await tab.sees("Trigger 1, time: from 22:00 to 23:00.")
    await tab.sees("target temperature: 19 here, 17 in the template.")
    await tab.field("Choose Flat 6").check()
    await tab.check("template-preview")
    await tab.press("Apply to 1 chosen")
    await tab.submit("Apply")
    await tab.sees("2 homes: Flat 7, Show flat")
    await tab.press("Apply to all")
    await tab.submit("Apply")
    await tab.sees("Applying: 2 changed, 1 unchanged")
    assert await night_of(me, homes["Flat 7"]) == ("23:00", 19)

    await tab.follow("Flat 7")
    await tab.press("Reset Night")
    await tab.submit("Reset")
    await tab.sees("Up to date")
    assert await night_of(me, homes["Flat 7"]) == ("23:00", 17)

    await tab.page.goto(f"/homes/{template['id']}/settings")
    await tab.press("Delete template")
    await tab.sees("with its 4 slots. It has 3 linked homes.")
    await tab.check("template-delete")


async def test_a_let_home_is_linked_and_its_resident_sees_none_of_it(me, browse, screen):
    show = await furnished(me)
    template = await add_template(me, show.building, show.home)
    old = await add_flat(me, show.building, "Old flat", timezone=show.home["timezone"])
    for kind, name in (("thermostat", "Radiator"), ("leak_sensor", "Leak"), ("light", "Lamp")):
        await me.add_device(old, kind, name)
    resident = await join(me, old, "resident")
    tab = await browse(me, f"/homes/{template['id']}/linked-homes")
    tab.allow("status of 422")
    await tab.press("Make homes")
    await tab.press("Spreadsheet")
    sheet = {"name": "homes.csv", "mimeType": "text/csv", "buffer": b"name,timezone\nA,\nB,Mars\n"}
    await tab.field("CSV file").set_input_files(sheet)
    await tab.check("template-sheet")
    await tab.submit("Make homes")
    await tab.sees("Line 3, B: The time zone must be")

    await tab.press("Link a home")
    await tab.submit("Next", {"Home": "Old flat"})
    await tab.fill({"Leak (Bath)": "No device", "Valve (Bath)": "Leak"})
    await tab.press("Link")
    await tab.sees("Leak has no “on” that can be set")
    await tab.check("template-match")
    await tab.submit("Link", {"Leak (Bath)": "Leak", "Valve (Bath)": "No device"})
    await tab.sees("Waiting: The slot “Valve” is empty.")
    for name, path in (("slots", template["id"]), ("building", f"{show.building['id']}/homes")):
        await tab.page.goto(f"/homes/{path}")
        await expect(tab.row("Empty slot").last).to_contain_text("Old flat")
        await tab.check(f"template-{name}")

    await me.add_device(old, "plug", "Stopcock")
    await tab.page.goto(f"/homes/{old['id']}")
    await tab.sees("Follows the template")
    await tab.check("template-in-home")
    await tab.follow("Follows the template “Standard flat”")
    await tab.sees("No device fills it.")
    await tab.check("template-link")
    await tab.press("Fill Valve")
    await tab.submit("Save")
    await expect(tab.row("Shut off")).to_have_count(0)
    assert "Shut off" in await named(me, old, "automations")

    theirs = await browse(resident, f"/homes/{old['id']}")
    await theirs.sees("Stopcock")
    await expect(theirs.page.get_by_text("template")).to_have_count(0)
    await tab.press("Unlink")
    await tab.submit("Unlink")
    await tab.sees("This home follows no template")
