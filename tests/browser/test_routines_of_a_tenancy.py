import pytest
from playwright.async_api import expect
from support.buildings import add_building, add_flat
from support.receivers import add_webhook, receiving
from support.rules import add_rule, add_scene, command, state
from support.sharing import join
from test_routines import fill_part

pytestmark = pytest.mark.slow


@pytest.fixture
def server():
    with receiving() as receiver:
        yield receiver


@pytest.fixture
async def flat(me, server):
    building = await add_building(me)
    flat = await add_flat(me, building)
    await add_webhook(me, building, server.url, "Desk")
    door = await me.add_device(flat, "contact", "Door")
    lamp = await me.add_device(flat, "light", "Lamp")
    await add_rule(me, flat, state(door, "open", equals=True), command(lamp, on=True), name="Hall")
    await add_scene(me, flat, (lamp, {"on": False}), name="Dark")
    return flat


async def test_a_resident_reads_the_owners_routines_and_makes_their_own(
    me, flat, server, browse, screen
):
    tab = await browse(await join(me, flat, "resident"), f"/homes/{flat['id']}/automations")
    await expect(tab.row("Hall")).to_contain_text("Owner")
    await expect(tab.page.get_by_role("switch")).to_have_count(0)
    await tab.follow("New automation")
    await tab.fill({"Name": "Mine"})
    await expect(tab.page.get_by_role("option", name="Call a webhook")).to_have_count(0)
    await fill_part(tab, "Action 1", {"Kind": "Run a scene"})
    await tab.press("Save")
    await expect(tab.role("button", "Run now")).to_be_visible()
    await tab.go("Automations")
    await expect(tab.page.get_by_role("switch")).to_have_count(1)
    await tab.check("resident-automations")
    await tab.follow("Hall")
    await tab.sees("Has not run in this tenancy")
    await expect(tab.role("link", "Edit")).to_have_count(0)
    await tab.go("Scenes")
    await expect(tab.role("button", "Run Dark")).to_be_visible()
    await expect(tab.role("button", "More for Dark")).to_have_count(0)
    await tab.check("resident-scenes")
    await tab.go("Alerts")
    await tab.sees("What raises an alert")
    await expect(tab.page.get_by_role("switch")).to_have_count(0)
    await tab.follow("Send to ntfy")
    await tab.press("Add a phone")
    await tab.submit("Add", {"Name": "Mine", "Topic address": f"{server.url}/mine"})
    await expect(tab.role("button", "Test Mine")).to_be_visible()
    await tab.check("resident-phones")


async def test_staff_edit_routines_in_a_let_home_with_no_refused_request(me, flat, browse, screen):
    await join(me, flat, "resident")
    tab = await browse(me, f"/homes/{flat['id']}/automations")
    await tab.follow("Hall")
    await tab.sees("you do not see its runs")
    await expect(tab.role("button", "Run now")).to_have_count(0)
    await tab.follow("Edit")
    await tab.press("Add condition")
    await tab.press("Add action")
    await fill_part(tab, "Action 2", {"Kind": "Call a webhook", "Webhook": "Desk (building)"})
    await tab.check("staff-rule-editor")
    await tab.press("Save")
    await tab.sees("While the home is let, it calls no webhook")
    await tab.go("Automations")
    await tab.sees("While the home is let, it calls no webhook")
    await tab.check("staff-automations")
    await tab.go("Scenes")
    await expect(tab.role("button", "Run Dark")).to_have_count(0)
    await tab.press("More for Dark")
    await tab.press("Edit")
    await tab.fill({"Name": "Night"})
    await tab.press("Save")
    await expect(tab.role("heading", "Night")).to_be_visible()
    await tab.go("Alerts")
    await tab.sees("No alerts now")
    await tab.page.goto(f"/homes/{flat['id']}/notifications")
    await tab.sees("This page is its household's")
