import pytest
from playwright.async_api import expect
from support.people import PASSWORD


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
