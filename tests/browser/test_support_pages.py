"""The connection log on a device's page, and a maker's overview and look-up."""

import time

import pytest
from playwright.async_api import expect
from support.fleets import claim, make_batch

pytestmark = pytest.mark.slow


async def test_a_devices_page_tells_of_a_takeover_and_a_refused_value(
    world, me, home, lamp, browse, screen
):
    for _ in range(3):
        await (await world.connect(lamp)).close()
    first, second = await world.connect(lamp), await world.connect(lamp)
    await first.closed()
    await second.call("report", state={"on": "<b>yes</b>"}, ts=time.time() + 7300)

    tab = await browse(me, f"/homes/{home['id']}/devices/{lamp['id']}")
    await expect(tab.row("Taken over")).to_contain_text("may share the token")
    await expect(tab.row("must be true or false")).to_contain_text('It sent "<b>yes</b>"')
    await tab.sees("Its clock is about 2 hours ahead.")
    rows = tab.role("list", "Connections").get_by_role("listitem")
    await expect(rows).to_have_count(3)
    await tab.press("Show all 5 connections")
    await expect(rows).to_have_count(5)
    await tab.check("connection-log")

    second.socket.transport.abort()
    await expect(rows.first).to_contain_text("Lost")


async def test_a_maker_counts_their_fleet_and_looks_a_unit_up(world, me, neighbour, browse, screen):
    tab = await browse(me, "/fleet")
    await tab.sees("No units yet")
    await tab.check("fleet-empty")

    _, (sold, tested, *_) = await make_batch(me, "plug", 25)
    await claim(neighbour, await neighbour.add_home(), sold)
    for unit, version in ((sold, "1.1.0"), (tested, "<i>1.0</i>")):
        socket = await world.connect(unit)
        await socket.call("firmware", version=version, boot="a")
        await socket.call("report", state={"on": 7})
    await tab.page.reload()
    rows = tab.page.locator(".unit-list li")
    await expect(rows).to_have_count(20)
    await tab.press("Next")
    await expect(rows).to_have_count(5)
    await tab.check("fleet")
    await tab.follow("<i>1.0</i>")
    await expect(rows).to_have_count(1)
    await tab.follow(tested["serial"])
    await expect(tab.role("link", "Test it")).to_be_visible()

    await tab.page.goto("/fleet")
    await tab.field("Serial number").fill(sold["serial"].lower())
    await tab.field("Serial number").press("Enter")
    await expect(tab.role("heading", sold["serial"])).to_be_visible()
    await expect(tab.row("must be true or false")).not_to_contain_text("It sent")
    await expect(tab.role("link", "Test it")).to_have_count(0)
    await tab.check("unit")
    label = await tab.page.request.get(
        await tab.role("link", "Print its label").get_attribute("href")
    )
    assert sold["claim_code"] in await label.text()

    tab.allow("status of 404.*/units/")
    await tab.page.goto("/fleet/units/NOTHING")
    await tab.sees("No such unit")
