"""The home's page, a device's page and the settings, for each kind of person and place."""

import time

import pytest
from playwright.async_api import expect
from support.buildings import add_building, add_flat
from support.sharing import join

pytestmark = pytest.mark.slow


async def furnish(world, me, home):
    hall = await me.post(f"/homes/{home['id']}/rooms", {"name": "Hall"})
    devices = {}
    for kind, name, state in (
        ("plug", "Meter", {"on": True, "power": 900, "energy": 1234.5}),
        ("light", "Lamp", {"on": True}),
        ("contact", "Front door", {"open": False, "battery": 80}),
        ("smoke_alarm", "Smoke", {"smoke": False, "battery": 10}),
    ):
        devices[name] = await me.add_device(home, kind, name, room_id=hall["id"])
        await (await world.connect(devices[name])).report(state)
    return devices


async def test_a_serial_and_tags_are_entered_and_found_from_the_building(me, browse, screen):
    building = await add_building(me)
    flat = await add_flat(me, building)
    await me.add_device(flat, "light", "Lamp")
    tab = await browse(me, f"/homes/{flat['id']}")
    await tab.press("Add device")
    await tab.fill({"Name": "Meter", "Serial number": "0042", "Tags": "billing, 2030 refit,"})
    await tab.check("add-device")
    await tab.submit("Add")
    await tab.press("Done")

    await tab.page.get_by_role("main").get_by_role("link", name="Building").click()
    await tab.sees("1 home")
    await tab.fill({"Search homes": "0042"})
    await tab.check("serial-among-homes")
    await tab.page.get_by_role("main").get_by_role("link", name="Elm Court").click()
    await expect(tab.field("Find a device in any home")).to_have_value("0042")
    first_links = tab.page.locator(".nav-first").get_by_role("link")
    await expect(first_links).to_have_text(["Homes", "Templates", "Devices", "Statements"])
    found = tab.role("list", "Devices found")
    await expect(found).to_contain_text("Flat 1 · 0042 · billing, 2030 refit")
    await tab.check("building-search")
    await found.get_by_role("link").click()
    await tab.press("Replace hardware")
    await tab.submit("Replace", {"Serial number of the new hardware": "0043"})
    await tab.press("Done")
    await tab.sees("Serial number 0043")
    await tab.check("device-serial")
    await tab.follow("billing")
    await expect(tab.page.locator(".device > a")).to_have_text(["Meter"])


async def test_staff_see_health_and_a_resident_edits_only_their_own(
    world, me, home, browse, screen
):
    await furnish(world, me, home)
    resident = await join(me, home, "resident")
    await resident.add_device(home, "plug", "Kettle")

    staff = await browse(me, f"/homes/{home['id']}")
    await expect(staff.row("Lamp")).to_have_text("LampOnline")
    await expect(staff.row("Front door")).to_contain_text("80%")
    await expect(staff.row("Meter")).to_contain_text("1,234.5")
    await expect(staff.page.get_by_role("switch")).to_have_count(0)
    await expect(staff.page.get_by_role("main")).not_to_contain_text("Kettle")
    await staff.check("let-home-staff")
    await staff.follow("Meter")
    await staff.sees("While the home is let")
    await staff.check("let-device-staff")
    await staff.go("Settings")
    await staff.sees("It cannot be deleted while it is let")
    await expect(staff.role("button", "Export as CSV")).to_have_count(0)
    await staff.check("let-settings-staff")

    tab = await browse(resident, f"/homes/{home['id']}")
    await tab.sees("900 W")
    await tab.check("let-home-resident")
    await tab.follow("Lamp")
    await tab.sees("Installed by the owner")
    await expect(tab.role("switch", "Lamp: Power")).to_be_checked()
    await expect(tab.role("button", "Edit")).to_have_count(0)
    await tab.check("let-device-resident")
    await tab.go("Home")
    await tab.follow("Kettle")
    await tab.press("Edit")
    await tab.submit("Save", {"Tags": "mine"})
    await tab.sees("mine")
    await tab.press("More actions")
    await tab.page.get_by_text("Delete", exact=True).click()
    await tab.sees("Its history is deleted too")
    await tab.press("Cancel")
    await tab.go("Settings")
    await tab.sees("Export history")
    await expect(tab.role("button", "Import")).to_have_count(0)
    await tab.check("let-settings-resident")


async def test_a_limited_guest_is_told_nothing_of_the_whole_home(world, me, home, browse):
    devices = await furnish(world, me, home)
    away = await me.add_device(home, "plug", "Pump")
    guest = await join(me, home, "guest", device_ids=[devices["Front door"]["id"], away["id"]])
    await me.command(away, {"on": True})
    tab = await browse(guest, f"/homes/{home['id']}")
    await expect(tab.page.locator(".device > a")).to_have_text(["Front door", "Pump"])
    await expect(tab.page.get_by_role("main")).not_to_contain_text("All closed")
    await tab.check("limited-home")
    await tab.follow("Pump")
    await tab.sees("someone else")
    await expect(tab.page.get_by_role("main")).not_to_contain_text("not connected yet")
    await expect(tab.role("button", "Withdraw")).to_have_count(0)
    await tab.check("limited-device")


async def test_a_template_has_slots_and_a_building_shared_spaces(me, browse, screen):
    building = await add_building(me)
    body = {"name": "Studio", "home_id": (await add_flat(me, building))["id"]}
    template = await me.post(f"/buildings/{building['id']}/templates", body)
    tab = await browse(me, f"/homes/{template['id']}")
    await tab.press("Add slot")
    await tab.submit("Add", {"Name": "Ceiling light"})
    await expect(tab.page.locator(".device")).to_have_text("Ceiling lightSlot")
    await expect(tab.page.get_by_role("dialog")).to_have_count(0)
    await tab.check("template-slots")
    await tab.follow("Ceiling light")
    await tab.sees("It has: Power, Brightness.")
    await expect(tab.page.get_by_role("main")).not_to_contain_text("Offline")
    await tab.check("template-slot")
    await tab.go("Settings")
    await tab.sees("Delete this template")
    await tab.check("template-settings")

    await tab.page.goto(f"/homes/{building['id']}")
    await tab.sees("A building needs none.")
    await tab.check("shared-spaces")
    await tab.go("Settings")
    await tab.sees("Delete this building")
    await tab.check("building-settings")


async def test_staff_strike_out_a_wrong_meter_reading_of_a_let_home(world, me, home, browse):
    meter = await me.add_device(home, "plug", "Meter")
    socket = await world.connect(meter)
    await join(me, home, "resident")
    for energy in (100, 100.001, 5, 100.002, 100.003):
        await socket.report({"energy": energy})

    staff = await browse(me, f"/homes/{home['id']}")
    await staff.follow("Meter")
    await staff.page.get_by_role("button", name="Show the reading of").click()
    await staff.page.get_by_role("button", name="Strike out 5 kWh").click()
    await expect(staff.page.get_by_role("button", name="Restore 5 kWh")).to_be_visible()
    assert await me.history(meter, "energy") == [100, 100.001, 100.002, 100.003]


async def test_an_open_page_says_when_the_server_last_heard_a_device(world, me, home, browse):
    plug = await me.add_device(home, "plug")
    tab = await browse(me, f"/homes/{home['id']}/devices/{plug['id']}")
    await tab.sees("It has not connected yet")
    socket = await world.connect(plug)
    await expect(tab.page.get_by_text("Online", exact=True)).to_be_visible()
    await socket.report({"on": True}, ts=time.time() - 3 * 86400)
    await socket.close()
    heard = (await me.until(f"/devices/{plug['id']}", online=False))["last_seen"]
    await tab.sees("No reports since")
    await expect(tab.page.locator(".device-meta time")).to_have_attribute("datetime", heard)
    await tab.check("offline-device")
    await tab.page.goto("/homes")
    await tab.sees("no reports since")
