import re

import pytest
from playwright.async_api import expect
from support.people import PASSWORD

SMALL_PHONE = {"width": 375, "height": 667}


async def test_changing_the_password_revokes_api_tokens_unless_unticked(me, browse):
    program = await me.with_scope("control")
    tab = await browse(me, "/account", viewport=SMALL_PHONE)
    await tab.press("Change password")
    await tab.check("change-password")
    await tab.field("Revoke my API tokens and unused invitation links").uncheck()
    await tab.submit("Change", {"Current password": PASSWORD, "New password": "another secret"})
    await tab.sees("API tokens still work")
    await program.get("/homes", status=200)

    await tab.press("Change password")
    await tab.submit("Change", {"Current password": "another secret", "New password": PASSWORD})
    await expect(tab.row("control")).to_have_count(0)
    await program.get("/homes", status=401)


@pytest.mark.slow
async def test_the_theme_is_kept_and_the_password_is_changed(world, me, home, lamp, browse, screen):
    """Each screen gets the theme that the other journeys do not give it."""
    theme = "Light" if screen == "phone" else "Dark"
    tab = await browse(me, "/account")
    await tab.press(theme)
    await tab.press("Change password")
    await tab.submit("Change", {"Current password": PASSWORD, "New password": "another secret"})
    await world.log_in(me.email, "another secret")

    await tab.page.goto("/")
    await expect(tab.role("switch", "Lamp: Power")).to_be_visible()
    await expect(tab.page.locator("html")).to_have_css("color-scheme", theme.lower())
    await tab.check("other-theme")


@pytest.mark.slow
async def test_a_token_is_limited_and_a_session_ended(world, me, home, lamp, browse, screen):
    shed = await me.add_home("Shed")
    pump = await me.add_device(shed, "plug", "Pump")
    script = world.visitor()
    script.http.headers["User-Agent"] = "curl/8.9.1"
    await script.sign_in("login", me.email, PASSWORD)
    tab = await browse(me, "/account")

    await tab.press("New token")
    await tab.field("Scope").select_option("control")
    await tab.field("Works in").select_option("devices")
    await tab.role("checkbox", "Lamp Home").check()
    await tab.field("List the devices of").select_option(label="Shed")
    await tab.role("checkbox", "Pump Shed").check()
    await tab.field("Expires").select_option("7")
    await tab.check("new-token")
    await tab.submit("Create", {"Name": "Watering"})
    token = await tab.page.get_by_text(re.compile(r"^shu_\w+$")).inner_text()
    await tab.page.keyboard.press("Escape")
    await expect(tab.row("Watering")).to_contain_text("control · only Lamp, Pump · expires")
    await tab.check("account")

    await tab.press("End the session of curl")
    await tab.submit("End session", {})
    await expect(tab.row("curl")).to_have_count(0)
    await script.get("/homes", status=401)

    await world.visitor(token).command(pump, {"on": True})
    await tab.page.goto(f"/homes/{shed['id']}/timeline")
    await tab.sees("Resident (token “Watering”) set Pump")
