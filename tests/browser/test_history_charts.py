"""A device's charts and energy, and striking out a wrong reading."""

import asyncio
import itertools
import re
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.async_api import expect
from support import deployments
from support.people import World
from support.sharing import join
from support.waiting import eventually

MINUTE, HOUR, DAY = 60, 3600, 86400
BRISBANE = ZoneInfo("Australia/Brisbane")
METERS = [
    {"key": "returned", "kind": "number", "unit": "Wh"},
    {"key": "used", "kind": "number", "unit": "kWh", "meaning": "energy"},
    {"key": "limit", "kind": "number", "unit": "kWh", "writable": True},
]

# Where the chart has its line's colour between two heights, as shares of its width and height.
_LINE_BETWEEN = """(over, [top, bottom]) => {
    const canvas = over.parentElement.querySelector("canvas");
    const box = [over.offsetLeft, over.offsetTop + top * over.offsetHeight,
        over.offsetWidth, (bottom - top) * over.offsetHeight];
    if (!box[2]) return []; // It is being redrawn.
    const { data, width } = canvas.getContext("2d").getImageData(...box);
    const found = new Set();
    for (let at = 0; at < data.length; at += 4)
        if (data[at + 3] > 80 && data[at + 1] - data[at] > 60)
            found.add(((at / 4) % width) / width);
    return [...found];
}"""


def page_of(device):
    return f"/homes/{device['home_id']}/devices/{device['id']}"


def midnights_before(now):
    """Counted from one moment, so that they stay the same if the day turns during the test."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    return lambda days_ago: today - timedelta(days=days_ago)


async def report_all(device, states):
    """`states` are by their times, oldest first."""
    states = list(states.items())
    for start in range(0, len(states), 50):
        some = states[start : start + 50]
        await asyncio.gather(*(device.report(state, ts=ts) for ts, state in some))


async def choose(tab, period, length_s):
    """Press a period, and wait for its chart."""
    await tab.role("group", "Period").get_by_role("button", name=period).click()

    async def is_shown():
        label = await tab.page.locator(".chart[role=img]").get_attribute("aria-label")
        times = re.findall(r"(\d+ \w{3})\w? (\d{4}), ([\d:]+)", label)
        start, end = (datetime.strptime(f"{' '.join(x)} Z", "%d %b %Y %X %z") for x in times)
        return abs((end - start).total_seconds() - length_s) < MINUTE

    await eventually(is_shown)


async def line_between(tab, top, bottom):
    return await tab.page.locator(".u-over").evaluate(_LINE_BETWEEN, [top, bottom])


def stat(tab, name):
    return tab.page.locator(f"dt:text-is('{name}') + dd")


def found(tab):
    return tab.front.locator("li[aria-current=true]")


@pytest.mark.parametrize("usual", [False, True])
async def test_an_event_of_two_seconds_shows_in_a_week_and_a_year(
    world, me, home, browse, screen, usual
):
    door = await me.add_device(home, "contact", "Door")
    at = time.time() - 5 * DAY
    states = {at - 300 * DAY: usual, at: not usual, at + 2: usual}
    await report_all(await world.connect(door), {ts: {"open": x} for ts, x in states.items()})
    tab = await browse(me, page_of(door))
    await tab.fill({"Property to chart": "Open"})
    for period, days in {"Week": 7, "Year": 365}.items():
        await choose(tab, period, days * DAY)

        async def shows_event(days=days):
            drawn = await line_between(tab, *((0.8, 0.9) if usual else (0.1, 0.2)))
            return drawn and all(abs(x - (1 - 5 / days)) < 0.02 for x in drawn)

        await eventually(shows_event)
        await tab.check(f"door-{usual}-{period}")

    for key in ("End", "ArrowLeft"):
        await tab.role("application", "Points of Open").press(key)
    await tab.sees(f"{'Closed' if usual else 'Open'} under 1% of the time")


async def test_a_value_of_three_days_ago_shows_as_held(world, me, home, lamp, browse):
    device = await world.connect(lamp)
    await device.report({"on": True, "brightness": 40}, ts=time.time() - 3 * DAY)
    tab = await browse(me, page_of(lamp))
    for label, value in {"Power": "On", "Brightness": "40%"}.items():
        await tab.fill({"Property to chart": label})
        for period in ("Day", "Hour"):
            await tab.press(period)
            await tab.sees(f"{value}, held from an earlier reading")
    await tab.check("held")
    await tab.press("Show readings")
    await expect(tab.row("40%")).to_be_visible()


async def test_time_offline_is_a_gap(world, me, home, lamp, browse):
    device = await world.connect(lamp)
    await device.report({"brightness": 40}, ts=time.time() - DAY)
    await device.close()
    await me.until(f"/devices/{lamp['id']}", online=False)
    left_at = time.time()
    tab = await browse(me, page_of(lamp))
    await eventually(lambda: time.time() > left_at + 3)
    await world.connect(lamp)
    await me.until(f"/devices/{lamp['id']}", online=True)
    await choose(tab, "Hour", HOUR)
    for _ in range(7):
        await tab.press("Zoom in, or drag across the chart")
        await tab.press("Later")
    await tab.sees("1 gap without readings")

    async def is_broken():
        drawn = sorted(await line_between(tab, 0, 1))
        return any(b - a > 0.02 for a, b in itertools.pairwise(drawn))

    await eventually(is_broken)
    await tab.check("offline")


async def test_a_year_has_the_homes_days_wherever_the_browser_is(world, me, browse, screen):
    home = await me.add_home(timezone=BRISBANE.key)
    sensor = await me.add_device(home, "climate_sensor")
    now = datetime.now(BRISBANE)
    midnight = midnights_before(now)
    days = {200: 10, 199: 30, 198: 20}
    states = {midnight(ago).timestamp(): {"temperature": value} for ago, value in days.items()}
    await report_all(await world.connect(sensor), states)
    tab = await browse(me, None, timezone_id="America/Los_Angeles")
    await tab.page.clock.set_fixed_time(now)

    async def end_pages_early(route):
        await route.continue_(url=route.request.url.replace("limit=1000", "limit=90"))

    await tab.page.route("**/history?*step=day*", end_pages_early)
    await tab.page.goto(page_of(sensor))
    await choose(tab, "Year", 365 * DAY)
    await tab.sees("Dates and times are the home's (Australia/Brisbane).")
    for key, ago, text in (
        ("Home", 200, "10 °C"),
        ("ArrowRight", 199, "30 °C"),
        ("End", 0, "20 °C, held from an earlier reading"),
    ):
        await tab.role("application", "Points of Temperature").press(key)
        day = midnight(ago)
        await tab.sees(re.compile(rf"^{day.day} {day:%b}t? {day.year}: {text.replace(' ', '.')}$"))
    await tab.check("year")


@pytest.mark.parametrize("means", ["pointer", "keyboard"])
async def test_a_spike_in_a_month_is_found_struck_out_and_restored(
    world, me, home, browse, screen, means
):
    sensor = await me.add_device(home, "climate_sensor")
    now = int(time.time())
    spike_at = now - 12 * DAY + 0.123457
    states = {now - hours * HOUR - 600: 20 + hours % 24 / 8 for hours in range(0, 720, 3)}
    states |= {spike_at + minutes * MINUTE: 21.25 for minutes in range(-90, 90)} | {spike_at: 85}
    device = await world.connect(sensor)
    await report_all(device, {ts: {"temperature": states[ts]} for ts in sorted(states)})
    tab = await browse(await join(me, home, "member"), page_of(sensor))
    await choose(tab, "Month", 30 * DAY)
    await tab.sees("highest 85 °C")
    [x, *_] = await eventually(lambda: line_between(tab, 0.2, 0.3))
    await tab.check("spike")

    chart = tab.page.locator(".u-over")
    near = {"x": x * (await chart.bounding_box())["width"] + 2, "y": 40}
    if means == "keyboard":
        await tab.role("button", "highest 85 °C").press("Enter")
    elif screen == "phone":
        await chart.tap(position=near | {"x": near["x"] + 6})
        await tab.sees("to 85 °C, on average")
        await tab.role("button", "Show readings").tap()
    else:
        await chart.click(position=near)
    await expect(found(tab)).to_contain_text("85 °C")
    await expect(tab.row("21.25 °C")).to_have_count(6)
    if means == "keyboard":
        await expect(found(tab)).to_be_focused()
        await tab.page.keyboard.press("Tab")
        await tab.page.keyboard.press("Enter")
    else:
        await found(tab).get_by_role("button").click()
    await expect(found(tab)).to_contain_text("struck out")
    await expect(found(tab).get_by_role("button", name="Restore")).to_be_focused()
    await tab.check("readings")
    for more, count in {"Earlier readings": 17, "Later readings": 27}.items():
        await tab.press(more)
        await expect(tab.row("°C")).to_have_count(count)
    await tab.press("Close")
    await tab.sees("highest 22.625 °C")

    await tab.front.get_by_text("1 reading is struck out").click()
    await tab.check("struck-out")
    await tab.row("Temperature: 85 °C").get_by_role("button", name="Restore").click()
    await tab.sees("highest 85 °C")
    await expect(tab.front.get_by_text("struck out")).to_have_count(0)


async def test_striking_out_refreshes_the_current_value_and_the_energy(world, me, home, browse):
    plug = await me.add_device(home, "plug")
    now = time.time()
    states = {now - 60 * ago: {"energy": kwh} for ago, kwh in {3: 10, 2: 11, 1: 19}.items()}
    await report_all(await world.connect(plug), states)
    tab = await browse(me, page_of(plug))
    await tab.fill({"Property to chart": "Energy"})
    await tab.press("highest 19 kWh")
    for button, current, used in (("Strike out", 11, 1), ("Restore", 19, 9)) * 2:
        await found(tab).get_by_role("button", name=button).click()
        await expect(stat(tab, "Energy")).to_have_text(f"{current} kWh")
        await expect(stat(tab, "Last 7 days")).to_have_text(f"{used} kWh")


@pytest.mark.parametrize("role", ["viewer", "guest"])
async def test_lesser_roles_see_readings_but_cannot_change_them(
    world, me, home, sensor, browse, role
):
    now = time.time()
    states = {now - 120: {"temperature": 85}, now - 60: {"temperature": 20}}
    await report_all(await world.connect(sensor), states)
    [wrong, _] = await me.items(f"/devices/{sensor['id']}/history", property="temperature")
    reading = {"property": "temperature", "ts": wrong["ts"]}
    await me.post(f"/devices/{sensor['id']}/struck-readings", reading)
    tab = await browse(await join(me, home, role), page_of(sensor))
    await tab.front.get_by_text("1 reading is struck out").click()
    await tab.press("highest 20 °C")
    await expect(found(tab)).to_contain_text("20 °C")
    await expect(tab.page.locator(".readings button")).to_have_count(0)


@pytest.mark.slow
async def test_expired_readings_leave_their_summaries(browse, tmp_path):
    at = (time.time() - 4.25 * DAY) // HOUR * HOUR
    with deployments.embedded(data_dir=tmp_path) as deployment:
        world = World(deployment)
        async with world.cleanup:
            me = await world.register()
            sensor = await me.add_device(await me.add_home(), "climate_sensor")
            states = {at + 60 * n: {"temperature": x} for n, x in enumerate((20, 85, 20))}
            await report_all(await world.connect(sensor), states)
    variables = {"SMARTHOME_HISTORY_DAYS": "1"}
    with deployments.embedded(data_dir=tmp_path, variables=variables) as deployment:
        world = World(deployment)
        async with world.cleanup:
            me = world.visitor(me.token)

            async def has_expired():
                return not await me.history(sensor, "temperature")

            await eventually(has_expired)
            tab = await browse(me, page_of(sensor))
            await choose(tab, "Week", 7 * DAY)
            for _ in range(2):
                await tab.press("Zoom in, or drag across the chart")
            await tab.sees("This shows hourly summaries")
            await tab.press("highest 85 °C")
            await tab.sees("The single readings of that time are no longer kept")
            await tab.check("expired")
            await tab.page.goto("about:blank")


async def test_each_meter_has_its_unit_and_its_guesses_are_explained(world, me, browse, screen):
    await me.post("/device-types", {"key": "solar", "name": "Solar", "properties": METERS})
    home = await me.add_home(timezone=BRISBANE.key)
    solar = await me.add_device(home, "solar", "Solar")
    midnight = midnights_before(datetime.now(BRISBANE))
    by_day = {
        5: [4200, 4201, 0, 4201, 4202],
        4: [4203, 4204, 90000, 90001, 90002],
        3: [90003, 90004, 89990, 89991, 89992],
        2: [89993, 89994, 0.5, 1, 2],
    }
    states = {
        midnight(ago).timestamp() + 12 * HOUR + 10 * MINUTE * index: {"used": used}
        for ago, counts in by_day.items()
        for index, used in enumerate(counts)
    }
    returned = {midnight(100).timestamp() + 60 * n: {"returned": 250 * n} for n in (1, 2, 3)}
    await report_all(await world.connect(solar), returned | states)
    renewed = await me.post(f"/devices/{solar['id']}/token")
    await (await world.connect(renewed)).report({"used": 250}, ts=midnight(1).timestamp() + HOUR)

    tab = await browse(me, page_of(solar), timezone_id="America/Los_Angeles")
    await expect(tab.field("Meter").get_by_role("option")).to_have_text(["Returned", "Used"])
    await expect(stat(tab, "Last 7 days")).to_have_text("about 14 kWh")
    await tab.front.get_by_text("Notes on 5 days").click()
    for ago, text in {
        5: "At 12:20 the meter showed 0 kWh, which does not fit",
        4: "At 12:20 the meter jumped to 90,000 kWh",
        3: "At 12:20 the meter fell back to 89,990 kWh",
        2: "started again from zero",
        1: "At 01:00 the meter showed 250 kWh after the device got new hardware",
    }.items():
        await expect(tab.row(text)).to_contain_text(f"{midnight(ago).day} {midnight(ago):%b}")
    await expect(tab.row("started again from zero")).to_contain_text("silent for over an hour")
    await tab.check("energy-guesses")
    await tab.row("jumped").get_by_role("button").click()
    await expect(found(tab)).to_contain_text("90,000 kWh")
    await tab.press("Close")

    await tab.fill({"Meter": "Returned"})
    await tab.sees("No energy was measured on these days.")
    await tab.role("group", "Days").get_by_role("button", name="Year").click()
    await expect(stat(tab, "Last 12 months")).to_have_text("500 Wh")
    await expect(tab.role("listitem", f"{midnight(100):%B %Y}: 500 Wh")).to_be_visible()
    await tab.check("energy-year")


@pytest.mark.slow
async def test_an_empty_chart_does_not_outlast_the_first_reading(me, home, sensor, world, browse):
    tab = await browse(me, None)
    # Without the chart's own refresh, which would hide the fault.
    await tab.page.add_init_script(
        "const wait = setTimeout; setTimeout = (run, ms) => (ms === 15000 ? 0 : wait(run, ms));"
    )
    await tab.page.goto(f"/homes/{home['id']}/devices/{sensor['id']}")
    await tab.sees("No readings in this period.")
    await (await world.connect(sensor)).report({"temperature": 21})
    await expect(tab.page.get_by_text("No readings in this period.")).to_have_count(0)
