"""The app while the server refuses requests, or commits them and gives no answer."""

import pytest
from playwright.async_api import expect


async def refuse(route):
    await fail(route, "overloaded")


async def fail(route, code):
    problem = {"status": 503, "code": code, "detail": "Too busy.", "errors": []}
    await route.fulfill(status=503, json=problem, headers={"Retry-After": "1"})


async def commit_without_answering(route):
    if route.request.method == "GET":
        return await route.continue_()
    await route.fetch()
    return await fail(route, "unavailable")


async def test_a_retried_command_does_not_undo_a_later_one(world, me, home, lamp, browse):
    device = await world.connect(lamp)
    await device.report({"on": False})
    tab = await browse(me, f"/homes/{home['id']}")
    tab.allow("status of 503")
    switch = tab.role("switch", "Lamp: Power")
    await tab.page.route("**/commands", refuse, times=1)

    await switch.click()
    await switch.click()

    await expect(tab.row("Lamp")).to_contain_text("Confirmed")
    newest_first = (await me.get(f"/devices/{lamp['id']}/commands"))["items"]
    assert [each["set"] for each in newest_first] == [{"on": False}, {"on": True}]


async def test_a_command_without_an_answer_is_not_called_undone(me, home, lamp, browse):
    tab = await browse(me, f"/homes/{home['id']}")
    tab.allow("status of 503")
    await tab.page.route("**/commands", lambda route: fail(route, "unavailable"))

    await tab.role("switch", "Lamp: Power").click()

    await expect(tab.row("Lamp")).to_contain_text("may or may not have happened")
    await expect(tab.row("Lamp")).not_to_contain_text("Not done")


async def test_trying_again_as_advised_counts_once(me, home, lamp, browse):
    tab = await browse(me, f"/homes/{home['id']}")
    tab.allow("status of 503")
    await tab.page.route("**/rooms", commit_without_answering)
    await tab.press("Add room")
    await tab.fill({"Name": "Attic"})
    await tab.press("Add")
    await tab.sees("It is safe to try again.")
    await tab.page.unroute_all(behavior="wait")

    await tab.submit("Add")

    rooms = (await me.get(f"/homes/{home['id']}/rooms"))["items"]
    assert [room["name"] for room in rooms] == ["Attic"]


@pytest.mark.slow
async def test_a_page_that_was_refused_loads_by_itself_afterwards(me, home, lamp, browse):
    tab = await browse(me, f"/homes/{home['id']}")
    tab.allow("status of 503")
    await tab.page.route("**/api/v1/**", refuse)
    await tab.page.reload()
    await tab.sees("Too busy.")

    await tab.page.unroute_all(behavior="wait")

    await expect(tab.row("Lamp")).to_be_visible()
