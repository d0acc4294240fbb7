"""A maker's batches, their labels, and the test line."""

import csv
from urllib.parse import urlsplit

import pytest
from playwright.async_api import expect
from support.fleets import claim, make_batch, release

pytestmark = pytest.mark.slow


async def test_a_maker_makes_a_batch_and_prints_its_labels(me, browse, screen):
    properties = [{"key": "moisture", "kind": "number"}]
    await me.post(
        "/device-types", {"key": "probe", "name": "<b>Probe</b>", "properties": properties}
    )
    tab = await browse(me, "/device-types", timezone_id="Asia/Tokyo")
    await expect(tab.role("link", "Make units to sell")).to_be_visible()
    assert await me.items("/homes", kind="fleet") == []
    await tab.follow("Make units to sell")
    await tab.sees("No batches yet")
    await tab.check("batches-empty")
    assert [each["timezone"] for each in await me.items("/homes", kind="fleet")] == ["Asia/Tokyo"]

    tab.allow("status of 422")
    await tab.press("New batch")
    await tab.fill({"Number of units": "10001"})
    await tab.press("Make batch")
    await expect(tab.field("Number of units")).to_have_attribute("aria-invalid", "true")
    await tab.check("batch-new")
    await tab.submit("Make batch", {"Number of units": "25"})
    await expect(tab.row("<b>Probe</b>")).to_contain_text("25 units, 0 claimed")
    async with tab.page.expect_download() as started:
        await tab.follow("Tokens (CSV)")
    units = list(csv.DictReader((await (await started.value).path()).read_text().splitlines()))
    assert len(units) == 25
    await tab.check("batches")

    async with tab.page.context.expect_page() as opened:
        await tab.follow("Labels")
    labels = (await opened.value).locator("article code")
    await expect(labels).to_have_text([each["claim_code"] for each in units])

    await tab.page.bring_to_front()
    await tab.press(f"More for batch {units[0]['serial'][:6]}")
    await tab.press("Print one label")
    await tab.fill({"Serial number": "26"})
    await tab.press("Open label")
    await tab.sees("This batch has no unit with that serial number")
    async with tab.page.context.expect_page() as opened:
        await tab.submit("Open label", {"Serial number": units[6]["serial"].lower()})
    await expect((await opened.value).locator("article code")).to_have_text(
        [units[6]["claim_code"]]
    )


async def test_a_batch_is_revoked_and_deleted_once_no_home_has_a_unit(me, neighbour, browse):
    batch, [unit, other] = await make_batch(me, count=2)
    device = await claim(neighbour, await neighbour.add_home(), unit)
    menu = f"More for batch {unit['serial'][:6]}"
    tab = await browse(me, "/fleet/batches")
    await tab.sees("2 units, 1 claimed")
    await tab.press(menu)
    await tab.press("Revoke")
    await tab.submit("Revoke")
    await tab.sees("Claimed units work on")
    await expect(tab.row("Revoked").locator(".button, button")).to_have_count(0)
    await tab.check("batch-revoked")

    await release(neighbour, device)
    tab.will_lose(batch)
    await make_batch(me, "light")
    await tab.follow("Plug")
    await expect(tab.role("heading", f"Batch {unit['serial'][:6]}")).to_be_visible()
    await expect(tab.page.locator(".unit-list a")).to_have_text([unit["serial"], other["serial"]])
    await tab.check("batch")
    await tab.press(menu)
    await tab.press("Delete")
    await tab.submit("Delete")
    await expect(tab.page.locator(".batches h2")).to_have_text(["Light"])
    await me.get(f"/batches/{batch['id']}", status=404)


async def test_a_unit_is_tested_on_the_line_until_it_is_claimed(
    me, neighbour, world, browse, screen
):
    _, [unit, other] = await make_batch(me, count=2)
    tab = await browse(me, "/fleet/batches")
    await tab.go("Test line")
    await tab.sees("No unit is on the line")
    await tab.check("line-empty")
    socket = await world.connect(unit)
    await world.connect(other)
    await socket.report({"on": False, "power": 7})
    await tab.sees("2 of 2 units online")
    await tab.check("line")
    await tab.field("Find a serial number").fill(unit["serial"].lower())
    await expect(tab.page.locator(".device")).to_have_count(1)

    await tab.page.locator(".device > a").click()
    await expect(tab.role("heading", "Now")).to_be_visible()
    await tab.page.locator(".current-state").get_by_role("switch").click()
    assert (await socket.expect(method="set"))["params"]["state"] == {"on": True}
    for name in ("Edit", "More actions", "Replace hardware"):
        await expect(tab.role("button", name)).to_have_count(0)
    await tab.check("line-unit")

    tab.will_lose({"id": socket.hello["device_id"]})
    await claim(neighbour, await neighbour.add_home(), unit)
    await tab.sees("This unit has left the line")


async def test_a_fleet_has_its_own_navigation_and_a_link_from_homes(me, browse, screen):
    await make_batch(me)
    fleet = await me.get("/fleet")
    tab = await browse(me, "/")
    await expect(tab.page).to_have_url("/fleet")
    links = tab.page.get_by_role("navigation", name="Main").locator(".nav-link[href]")
    await expect(links.filter(has_text="Batches")).to_have_count(1)
    await expect(links.filter(has_text="Scenes")).to_have_count(0)
    for name in ("Alerts", "Audit log", "Settings"):
        await tab.go(name)
        await expect(tab.page.get_by_role("heading", level=1)).to_have_text(name)
        await tab.check(f"fleet-{name.lower().replace(' ', '-')}")
    await expect(tab.page.get_by_role("button", name="Delete")).to_have_count(0)
    await tab.fill({"Time zone": "Europe/Oslo"})
    await tab.press("Save")
    await tab.sees("Saved.")
    assert (await me.get(f"/homes/{fleet['id']}"))["timezone"] == "Europe/Oslo"
    await tab.page.goto(f"/homes/{fleet['id']}/scenes")
    await tab.sees("A fleet does not have it")

    await me.add_home("Cottage")
    await tab.page.goto("/")
    await expect(tab.page.get_by_role("heading", level=1)).to_have_text("Cottage")
    await tab.go("Fleet")
    await tab.go("Batches")
    await tab.sees("1 unit, 0 claimed")


async def test_a_batch_made_elsewhere_appears_and_its_testing_is_ended(me, world, browse, screen):
    tab = await browse(me, "/fleet/batches")
    await tab.sees("No batches yet")
    _, [unit] = await make_batch(me)
    await world.connect(unit)
    await tab.sees("Do this before you ship")
    await tab.check("batch-in-testing")
    await tab.press("End testing")
    await tab.submit("End testing")
    await tab.sees("Testing ended")
    await world.connect(unit)
    await tab.go("Test line")
    await tab.sees("No unit is on the line")


async def test_a_label_holds_a_long_name_and_its_address(me, browse):
    name, properties = "Garden valve Ünï " * 5, [{"key": "flow", "kind": "number"}]
    await me.post("/device-types", {"key": "v", "name": name, "properties": properties})
    batch, _ = await make_batch(me, "v")
    tab = await browse(me, None)
    await tab.page.goto(f"/api/v1/batches/{batch['id']}/labels")
    label = tab.page.locator("article")
    await expect(label).to_contain_text(f"{urlsplit(tab.page.url).netloc}/claim")
    assert await label.evaluate("label => label.lastChild.offsetHeight < label.offsetHeight")
