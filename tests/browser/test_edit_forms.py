"""A form that has been open for a while undoes nobody's change, and its draft is not lost."""

import re

from playwright.async_api import expect
from support.rules import add_rule, add_scene
from support.sharing import from_now, join

AT_SEVEN = {"type": "time", "at": "07:00"}
VALVE = {"name": "Valve", "properties": [{"key": "open", "kind": "boolean", "category": "state"}]}


async def test_a_new_name_keeps_the_other_changes_to_a_rule_and_a_scene(me, home, lamp, browse):
    rule = await add_rule(me, home, AT_SEVEN)
    scene = await add_scene(me, home, (lamp, {"on": True}))
    tab = await browse(me, None)
    for path, page, change in [
        (f"/automations/{rule['id']}", "/edit", {"triggers": [AT_SEVEN | {"at": "08:00"}]}),
        (f"/scenes/{scene['id']}", "", {"devices": [scene["devices"][0] | {"set": {"on": False}}]}),
    ]:
        await tab.page.goto(f"/homes/{home['id']}{path}{page}")
        await tab.fill({"Name": "Mine"})
        theirs = await me.patch(path, change)
        await tab.press("Save")
        await me.until(path, name="Mine", **{key: theirs[key] for key in change})
        await expect(tab.role("heading", "Mine")).to_be_visible()


async def test_a_conflict_is_refused_until_it_is_saved_again(me, home, browse, screen):
    path = f"/homes/{home['id']}"
    tab = await browse(me, f"{path}/settings")
    await tab.fill({"Name": "Mine"})
    await me.patch(path, {"name": "Theirs", "timezone": "Asia/Tokyo"})
    await tab.press("Save")
    await tab.sees("someone else changed the name to “Theirs”")
    await expect(tab.field("Name")).to_have_value("Mine")
    await tab.check("edit-conflict")
    assert (await me.get(path))["name"] == "Theirs"

    await tab.press("Save")
    await expect(tab.field("Time zone")).to_have_value("Asia/Tokyo")
    await me.until(path, name="Mine", timezone="Asia/Tokyo")
    await tab.go("Members")
    await expect(tab.role("heading", "Members")).to_be_visible()


async def test_a_change_between_the_read_and_the_write_is_noticed(me, home, lamp, browse):
    path = f"/devices/{lamp['id']}"
    room = await me.post(f"/homes/{home['id']}/rooms", {"name": "Hall"})
    tab = await browse(me, f"/homes/{home['id']}{path}")
    tab.allow("status of 412")
    sent = []

    async def come_between(route):
        if route.request.method == "PATCH":
            sent.append(route.request.post_data_json)
            await me.patch(path, {"room_id": room["id"]})
        await route.continue_()

    await tab.page.route(f"**/api/v1{path}", come_between)
    await tab.press("Edit")
    await tab.submit("Save", {"Name": "Mine"})
    await me.until(path, name="Mine", room_id=room["id"])
    assert sent == [{"name": "Mine"}] * 2


async def test_the_dialogs_of_rooms_members_and_topics(me, home, browse):
    path = f"/homes/{home['id']}"
    room = await me.post(f"{path}/rooms", {"name": "Hall"})
    tab = await browse(me, path)
    await tab.press("Actions for Hall")
    await tab.press("Rename")
    await tab.fill({"Name": "Mine"})
    await me.delete(f"/rooms/{room['id']}")
    tab.allow("status of 404")
    await tab.press("Save")
    await tab.sees("This was deleted while you were editing")

    member = f"{path}/members/{(await join(me, home, 'guest')).id}"
    await tab.page.goto(f"{path}/members")
    await tab.press("Change access for Guest")
    later = (await me.patch(member, {"access_until": from_now(days=9)}))["access_until"]
    await tab.submit("Save", {"Role": "Viewer"})
    await me.until(member, role="viewer", access_until=later)

    topic = await me.post(f"{path}/ntfy-topics", {"name": "Phone", "url": "https://a.example/t"})
    await tab.go("Settings")
    await tab.press("More for Phone")
    await tab.press("Edit")
    await tab.fill({"Access token": "secret"})
    await me.patch(f"/ntfy-topics/{topic['id']}", {"url": "https://b.example/t"})
    await tab.press("Save")
    await tab.sees("someone else changed the address to “https://b.example/t”")


async def test_a_type_says_how_many_devices_changed(me, home, browse):
    await me.post("/device-types", VALVE | {"key": "valve"})
    await me.add_device(home, "valve")
    tab = await browse(me, "/device-types/valve")
    await tab.fill({"Label": "Flowing"})
    await me.put("/device-types/valve", VALVE | {"name": "Tap"})
    await tab.press("Save type")
    await tab.sees("1 device changed with it")
    await expect(tab.row("Flowing")).to_contain_text("Tap")

    await me.delete("/device-types/valve")
    await me.post("/device-types", VALVE | {"key": "valve"})
    await tab.follow("Tap")
    await tab.fill({"Label": "Running"})
    await tab.press("Save type")
    await tab.sees("No device changed with it")


async def test_leaving_a_changed_draft_asks_first(me, home, browse, screen):
    rule = await add_rule(me, home, AT_SEVEN)
    tab = await browse(me, f"/homes/{home['id']}/automations/{rule['id']}")
    await tab.follow("Edit")
    await tab.press("Cancel")  # Nothing has changed yet.
    await tab.follow("Edit")
    await tab.press("Mon")

    def back():
        return tab.page.evaluate("history.back()")

    for leave in (lambda: tab.follow("Rule"), lambda: tab.press("Cancel"), back):
        await leave()
        await tab.sees("Discard your changes?")
        await tab.submit("Keep editing")
        await expect(tab.role("button", "Mon")).to_have_attribute("aria-pressed", "false")
        await expect(tab.page).to_have_url(re.compile("/edit$"))

    tab.page.once("dialog", lambda warning: warning.dismiss())
    async with tab.page.expect_event("dialog", lambda warning: warning.type == "beforeunload"):
        await tab.page.evaluate("setTimeout(() => location.reload())")

    await back()
    await tab.sees("Discard your changes?")
    await tab.check("discard-draft")
    await tab.submit("Discard")
    await tab.follow("Edit")
    await tab.fill({"Name": "Dropped"})
    await tab.go("Members")
    await tab.submit("Discard")
    await expect(tab.role("heading", "Members")).to_be_visible()
