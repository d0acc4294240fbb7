import asyncio
import time
from datetime import datetime
from urllib.parse import parse_qs, urlsplit

from playwright.async_api import expect

FOUNTAIN = [
    {"key": "running", "kind": "boolean", "writable": True},
    {"key": "height", "kind": "number", "unit": "cm", "writable": True, "min": 0, "max": 200},
    {"key": "pulses", "kind": "number", "writable": True},
    {"key": "pattern", "kind": "enum", "options": ["mist", "jet"], "writable": True},
    {"key": "glow", "kind": "color", "writable": True},
    {"key": "greeting", "kind": "text", "writable": True},
    {"key": "water_level", "kind": "number", "unit": "l"},
]


def page_of(device):
    return f"/homes/{device['home_id']}/devices/{device['id']}"


async def test_a_type_that_the_app_never_saw_gets_proper_controls(world, me, home, browse, screen):
    await me.post("/device-types", {"key": "fountain", "name": "Fountain", "properties": FOUNTAIN})
    fountain = await me.add_device(home, "fountain", "Pond")
    tab = await browse(me, page_of(fountain))

    await tab.role("switch", "Pond: Running").click()
    await tab.sees("Waiting for it to connect")
    await tab.press("Withdraw")
    await expect(tab.role("switch", "Pond: Running")).not_to_be_checked()

    device = await world.connect(fountain)
    await device.report({"water_level": 12.5})
    await tab.sees("12.5 l")
    await tab.role("switch", "Pond: Running").click()
    await tab.role("slider", "Pond: Height").fill("120")
    await tab.fill({"Pond: Pattern": "jet", "Pond: Glow": "#ff8800"})
    for label, text in {"Pond: Pulses": "3", "Pond: Greeting": "Hello"}.items():
        await tab.field(label).fill(text)
        await tab.field(label).press("Enter")
    wanted = {"running": True, "height": 120, "pulses": 3, "pattern": "jet", "glow": "#ff8800"}
    await me.until(
        f"/devices/{fountain['id']}", state=wanted | {"greeting": "Hello", "water_level": 12.5}
    )
    await expect(tab.row("Greeting: Hello")).to_contain_text("confirmed")
    await tab.check("device-controls")


async def test_history_shows_its_gaps_and_zooms_and_energy_is_by_day(
    world, me, home, browse, screen
):
    plug = await me.add_device(home, "plug", "Kettle")
    device = await world.connect(plug)
    now = time.time()
    hours_ago = [*range(20, 14, -1), *range(5, -1, -1)]
    await asyncio.gather(
        *(
            device.report({"power": 100 + ago, "energy": 20 - ago}, ts=now - 3600 * ago - 60)
            for ago in hours_ago
        )
    )
    await device.report({"power": None}, ts=now - 14 * 3600)
    tab = await browse(me, page_of(plug))
    await tab.sees("Lowest 100 W · highest 120 W · 1 gap without readings")
    await expect(tab.page.locator("dt:text('Last 7 days') + dd")).to_have_text("20 kWh")
    await tab.check("device-history")

    chart = tab.page.locator(".u-over")
    async with tab.page.expect_request("**/history?*") as asked:
        if screen == "phone":
            await tab.press("Zoom in, or drag across the chart")
        else:
            width = (await chart.bounding_box())["width"]
            start, end = ({"x": width * share, "y": 50} for share in (0.25, 0.75))
            await chart.drag_to(chart, source_position=start, target_position=end)
    query = parse_qs(urlsplit((await asked.value).url).query)
    start, end = (datetime.fromisoformat(query[name][0]).timestamp() for name in ("from", "to"))
    assert abs(now - 18 * 3600 - start) < 600 and abs(now - 6 * 3600 - end) < 600
    await tab.sees("Lowest 115 W")
