"""The home is in Brisbane, and the browser 17 or 18 hours behind it."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.async_api import expect
from support.rules import add_rule, state
from support.sharing import invite, join

BRISBANE = ZoneInfo("Australia/Brisbane")
ABROAD = {"timezone_id": "America/Los_Angeles"}


@pytest.fixture
async def home(me):
    return await me.add_home(timezone=str(BRISBANE))


async def test_a_run_that_is_due_shows_its_day_and_time(me, home, browse, screen):
    weekday = f"{datetime.now(BRISBANE) + timedelta(days=3):%A}"  # So it does not run meanwhile.
    rule = await add_rule(me, home, {"type": "time", "at": "06:30", "days": [weekday[:3].lower()]})
    due = datetime.fromisoformat(rule["next_at"]).astimezone(BRISBANE)
    path = f"/homes/{home['id']}/automations"
    tab = await browse(me, None, **ABROAD)
    for hours_before, day in ((45, f"{weekday} {due.day} "), (20, "tomorrow"), (6, "today")):
        await tab.page.clock.set_fixed_time(due - timedelta(hours=hours_before))
        await tab.page.goto(path)
        await expect(tab.page.locator("footer time")).to_contain_text(day)
        await expect(tab.page.locator("footer time")).to_contain_text("at 06:30 Brisbane time")
    await tab.sees(f"06:30 Brisbane time on a {weekday}")
    await tab.check("due-abroad")

    at_home = await browse(me, path, timezone_id=str(BRISBANE))
    await at_home.sees(f"06:30 on a {weekday}")
    await expect(at_home.page.get_by_text("Brisbane")).to_have_count(0)


async def test_access_ends_by_the_homes_clock(world, me, home, browse):
    guest = await join(me, home, "guest")
    end = (datetime.now(BRISBANE) + timedelta(days=9)).replace(
        hour=10, minute=0, second=0, microsecond=0
    )
    tab = await browse(me, f"/homes/{home['id']}/members", **ABROAD)
    await tab.row("Guest until").get_by_role("button").first.click()
    await tab.sees("Dates and times are the home's (Australia/Brisbane).")
    await tab.submit("Save", {"Access ends on": f"{end:%F}", "At": "10:00"})
    await tab.sees(f"{end:%Y}, 10:00 Brisbane time")
    member = await me.get(f"/homes/{home['id']}/members/{guest.id}")
    assert datetime.fromisoformat(member["access_until"]) == end

    link = await invite(me, home, role="guest", access_until=end.isoformat())
    visitor = await browse(world.visitor(), f"/join#{link['token']}", **ABROAD)
    await visitor.sees(f"{end:%Y}, 10:00 Brisbane time")


async def test_a_page_that_is_not_a_homes_has_the_browsers_clock(me, home, browse):
    token = await me.post("/tokens", {"name": "Script", "scope": "read"})
    made = datetime.fromisoformat(token["created_at"]).astimezone(ZoneInfo(ABROAD["timezone_id"]))
    tab = await browse(me, f"/homes/{home['id']}/timeline", **ABROAD)
    await tab.sees("Dates and times are the home's (Australia/Brisbane).")
    await tab.go("Account")
    await expect(tab.row("Script")).to_contain_text(f"{made:%Y, %H:%M}")
    await expect(tab.row("Script")).not_to_contain_text("time")


async def test_numbers_keep_their_precision(world, me, home, browse, screen):
    shown = {
        "ph": ({"step": 0.01}, 7.2649, "7.26"),
        "count": ({"step": 1}, 7.26, "7"),
        "pressure": ({}, 1013.25, "1,013.25"),
        "noisy": ({}, 21.299999237060547, "21.3"),
        "tiny": ({}, 0.000123, "0.000123"),
        "dose": ({"step": 0.5, "writable": True}, 1.25, "1.25"),
    }
    properties = [{"key": key, "kind": "number", **each[0]} for key, each in shown.items()]
    await me.post("/device-types", {"key": "pool", "name": "Pool", "properties": properties})
    pool = await me.add_device(home, "pool", "Pool")
    await (await world.connect(pool)).report({key: each[1] for key, each in shown.items()})
    sensor = await me.add_device(home, "climate_sensor")
    await (await world.connect(sensor)).report({"temperature": -21.375})
    await add_rule(me, home, state(pool, "count", above=7.125))

    tab = await browse(me, f"/homes/{home['id']}")
    await tab.sees("Ph: 7.26")
    await tab.sees("-21.375")
    await tab.check("precise-tiles")
    await tab.follow("Pool")
    await expect(tab.page.locator(".stats dd")).to_have_text(
        [text for more, _, text in shown.values() if "writable" not in more]
    )
    await tab.go("Automations")
    await tab.sees("rises above 7.125")
