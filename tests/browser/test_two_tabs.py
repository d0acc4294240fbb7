"""A browser's tabs share one session."""

from playwright.async_api import expect
from support.browsers import Tab
from support.people import PASSWORD


async def test_a_tab_follows_a_sign_out_and_a_sign_in_in_another(world, me, browse):
    other = await world.register("Grace")
    first = await browse(me, "/account")
    first.allow("status of 401")
    await first.sees(me.email)
    second = Tab(await first.page.context.new_page())
    await second.page.goto("/account")
    await second.press("Sign out")
    await first.sees("Welcome home")
    await second.fill({"Email": other.email, "Password": PASSWORD})
    await second.press("Sign in")
    await expect(first.role("heading", "Grace")).to_be_visible()


async def test_a_tab_that_has_not_noticed_does_not_act_as_the_new_user(world, me, browse):
    other = await world.register("Grace")
    tab = await browse(me, "/homes")
    tab.allow("status of 401")
    await tab.press("Add home")
    await tab.fill({"Name": "Hut"})
    credentials = {"email": other.email, "password": PASSWORD}
    await tab.page.context.request.post("/api/v1/auth/login", data=credentials)
    await tab.press("Add")
    await tab.sees("You are now signed in as Grace")
    assert await other.items("/homes") == await me.items("/homes") == []
