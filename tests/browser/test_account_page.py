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
