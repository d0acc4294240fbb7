import json

import pytest
from playwright.async_api import expect
from support.assistants import connected


@pytest.mark.slow
async def test_the_pasted_lines_connect_an_assistant_whose_draft_is_reviewed(
    me, home, lamp, browse, screen
):
    tab = await browse(me, "/account")
    await tab.page.get_by_text("The lines to paste").click()
    await tab.sees("Bearer TOKEN")
    await tab.check("assistants")
    await tab.press("Connect an assistant")
    await tab.submit("Create", {"Name": "Butler <b>"})
    pasted = await tab.page.locator("dialog code", has_text="mcpServers").inner_text()
    await tab.check("assistant-lines")
    await tab.press("Done")
    await expect(tab.role("button", "Revoke Butler <b>")).to_be_visible()

    await tab.page.goto(f"/homes/{home['id']}")
    await tab.sees("Lamp")
    server = json.loads(pasted)["mcpServers"]["smarthome"]
    async with connected(server["url"], server["headers"]) as helper:
        await helper.use("set_device", device="lamp", set={"on": True})
        await helper.use(
            "draft_automation",
            name="Morning light",
            triggers=[{"type": "time", "at": "07:00"}],
            actions=[{"type": "command", "device": "lamp", "set": {"on": True}}],
        )
    await tab.sees("draft waits for review")
    await tab.check("draft-waits")
    await tab.follow("Morning light")
    notice = tab.page.get_by_text("Drafted by the assistant “Butler <b>” for Resident.")
    await expect(notice).to_be_visible()
    await tab.check("draft")
    await tab.role("switch", "Morning light: enabled").click()
    await expect(notice).to_have_count(0)

    await tab.page.goto(f"/homes/{home['id']}/timeline")
    await expect(tab.page.get_by_role("listitem").filter(has_text="Butler <b>")).to_have_count(2)
    await tab.check("assistant-in-timeline")


@pytest.mark.slow
async def test_choosing_all_devices_names_no_lock(me, home, browse, screen):
    for number in range(8):
        await me.add_device(home, "light", f"Lamp {number}")
    await me.add_device(home, "lock", "Front door")
    tab = await browse(me, "/account")
    await tab.press("Connect an assistant")
    await tab.field("Works in").select_option("devices")
    await tab.press("Choose all 8")
    await tab.sees("Devices (8 chosen)")
    await tab.sees("No lock is chosen")
    await tab.sees("Clear all 8")
    await tab.role("checkbox", "Front door Home · lock").check()
    await tab.sees("it can unlock Front door")
    await tab.check("assistant-with-a-lock")
    await tab.press("Clear all 9")
    await tab.sees("Devices (0 chosen)")
