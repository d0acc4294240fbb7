"""Finding things by name, and telling apart those that share one."""

from playwright.async_api import expect
from support.rules import add_rule, add_scene, state


async def test_search_ignores_accents_and_the_order_of_words(me, home, browse):
    names = ["Gerät im Bad", "Straße", *(f"Plug {number}" for number in range(28))]
    body = {"csv": "name,type\n" + "".join(f"{name},plug\n" for name in names)}
    await me.job_rows(await me.post(f"/homes/{home['id']}/imports", body, status=202))
    tab = await browse(me, f"/homes/{home['id']}")
    for search, found in (("gerat", names[0]), ("bad GERÄT", names[0]), ("strasse", names[1])):
        await tab.fill({"Find a device": search})
        await expect(tab.page.locator(".device > a")).to_have_text([found])


async def test_rooms_with_one_name_are_told_apart(me, home, browse, screen):
    for name in ("Hall", "Hall (2)"):
        await me.post(f"/homes/{home['id']}/rooms", {"name": name})
    tab = await browse(me, f"/homes/{home['id']}")
    await tab.press("Add room")
    await tab.fill({"Name": "hall "})
    await tab.sees("Another room is called Hall.")
    await tab.check("room-namesake")
    await tab.submit("Add", {"Name": "Hall"})
    labels = ["Hall", "Hall (2)", "Hall (3)"]
    await expect(tab.page.locator(".room h2")).to_have_text(labels)
    await tab.press("Add device")
    await expect(tab.field("Room").locator("option")).to_have_text(["No room", *labels])
    await tab.press("Cancel")
    await tab.press("Actions for Hall (3)")
    await tab.press("Rename")
    await expect(tab.field("Name")).to_have_value("Hall")


async def test_scenes_with_one_name_are_told_apart(me, home, lamp, browse):
    _, second = [await add_scene(me, home, (lamp, {"on": on})) for on in (True, False)]
    action = {"type": "scene", "scene_id": second["id"]}
    await add_rule(me, home, state(lamp, "on", equals=True), action)
    tab = await browse(me, f"/homes/{home['id']}")
    await expect(tab.page.locator(".scene-button")).to_have_text(["Evening", "Evening (2)"])
    await tab.go("Automations")
    await tab.sees("Evening (2)")
    await tab.go("Scenes")
    await expect(tab.row("Evening (2)")).to_contain_text("Lamp: off")
    await tab.follow("New scene")
    await tab.fill({"Name": "Evening"})
    await tab.sees("Another scene is called Evening.")
