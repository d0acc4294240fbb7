import csv
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.async_api import expect
from support.receivers import add_rule, receiving, run_rule


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


async def test_notifications_arrive_live_and_can_be_marked_read(me, home, lamp, browse, screen):
    tab = await browse(me, f"/homes/{home['id']}/notifications")
    await tab.sees("Nothing to tell yet")
    await tab.check("notifications-empty")
    for title, message in (("Door left open", "For ten minutes."), ("Lamp", "<img src=x> is on")):
        action = {"type": "notification", "title": title, "message": message}
        await run_rule(me, await add_rule(me, home, lamp, action))
    await expect(tab.row("<img src=x> is on")).to_contain_text("New")
    badge = tab.page.locator(".nav-badge .badge")
    await expect(badge).to_have_text("2")
    await tab.check("notifications")
    await tab.press("Mark all as read")
    await expect(badge).to_have_count(0)
    await expect(tab.row("New")).to_have_count(0)


async def test_a_phone_and_a_webhook_are_added_tested_and_deleted(
    me, home, receiver, browse, screen
):
    tab = await browse(me, f"/homes/{home['id']}/settings")
    tab.allow("status of 422")
    await tab.press("Add a phone")
    await tab.fill({"Name": "My phone", "Topic address": "flat-7"})
    await tab.press("Add")
    await expect(tab.field("Topic address")).to_have_accessible_description(
        "Must be a whole address that starts with https:// or http://"
    )
    await tab.submit("Add", {"Topic address": f"{receiver.url}/flat-7"})
    await tab.press("Test My phone")
    await tab.sees("Delivered")
    assert receiver.requests[0].json["topic"] == "flat-7"
    await tab.press("Close")

    await tab.press("Add a webhook")
    await tab.submit("Add", {"Name": "Boiler", "Address": f"{receiver.url}/{'long/' * 20}"})
    await tab.sees("whsec_")
    await tab.press("Done")
    receiver.statuses = [500]
    await tab.press("Test Boiler")
    await tab.sees("The server answered 500.")
    await tab.front.get_by_text("Details").click()
    await tab.check("delivery-log")
    await tab.press("Close")
    await tab.press("More for Boiler")
    await tab.press("Turn off")
    await expect(tab.row("Boiler").get_by_text("Off", exact=True)).to_be_visible()
    await tab.check("settings")
    await tab.press("More for Boiler")
    await tab.press("Delete")
    await tab.submit("Delete")
    await expect(tab.row("Boiler")).to_have_count(0)


async def downloaded(tab, link, delimiter=","):
    async with tab.page.expect_download() as started:
        await tab.follow(link)
    with (await (await started.value).path()).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


async def test_devices_are_imported_and_history_is_exported(world, me, home, browse, screen):
    tab = await browse(me, f"/homes/{home['id']}/settings")

    async def upload(content):
        file = {"name": "devices.csv", "mimeType": "text/csv", "buffer": content}
        await tab.field("CSV file").set_input_files(file)
        await tab.press("Import")

    text = "Name;Type;Room\r\nTür;contact;Flur\r\nKettle;kettle;Küche\r\n"
    await upload(text.encode("cp1252"))
    await tab.sees('Save it as "CSV UTF-8"')
    await upload(text.encode("utf-8-sig"))
    await tab.sees("1 added, 1 failed")
    await tab.sees("Line 3: The type must be one of")
    door, _ = await downloaded(tab, "Result")
    await (await world.connect(door)).report({"open": True})
    await tab.press("Export as CSV")
    [row] = await downloaded(tab, "Download")
    assert (row["device"], row["open"]) == ("Tür", "true")
    await tab.check("import-and-export")


@pytest.mark.parametrize(
    ("locale", "delimiter", "written"),
    [("en-GB", ",", "21.5"), ("de-DE", ";", "21,5"), ("de-CH", ",", "21.5")],
)
async def test_an_export_has_the_browsers_decimal_mark_and_the_homes_days(
    world, me, browse, locale, delimiter, written
):
    home = await me.add_home(timezone="Australia/Brisbane")
    device = await world.connect(await me.add_device(home, "climate_sensor"))
    day = datetime.now(ZoneInfo(home["timezone"])) - timedelta(days=3)
    start = day.replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
    for after_s, temperature in {-1: 1, 0: 21.5, 86399: 3, 86400: 4}.items():
        await device.report({"temperature": temperature}, ts=start + after_s)
    path = f"/homes/{home['id']}/settings"
    tab = await browse(me, path, locale=locale, timezone_id="America/Los_Angeles")
    await tab.sees("Dates and times are the home's (Australia/Brisbane).")
    await tab.fill({"From": f"{day:%F}", "To": f"{day:%F}"})
    await tab.press("Export as CSV")
    rows = await downloaded(tab, "Download", delimiter)
    assert [row["temperature"] for row in rows] == [written, "3"]
    assert rows[0]["time"].startswith(f"{day:%F} 00:00:00")


async def test_a_job_shows_its_progress_until_it_ends(me, home, browse):
    """A real job of this size ends too soon to be seen, so its answer is held at 40%."""

    async def under_way(route):
        jobs = await (await route.fetch()).json()
        for job in jobs["items"]:
            job.update(status="running", progress=0.4, finished_at=None)
        await route.fulfill(json=jobs)

    tab = await browse(me, None)
    await tab.page.route("**/jobs?*", under_way)
    await tab.page.goto(f"/homes/{home['id']}/settings")
    await tab.press("Export as CSV")
    bar = tab.role("progressbar", "Progress of the export")
    await expect(bar).to_have_js_property("position", 0.4)
    await tab.page.unroute_all(behavior="wait")
    await expect(tab.role("link", "Download")).to_be_visible()
    await expect(bar).to_have_count(0)
