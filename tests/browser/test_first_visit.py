"""From no account to a working lamp, over plain HTTP under a name that is not localhost."""

import secrets

from playwright.async_api import expect
from support.chromium import LAN_NAME
from support.people import PASSWORD


async def test_a_newcomer_gets_from_nothing_to_a_working_lamp(world, browse, screen):
    tab = await browse(world.visitor(), url=world.deployment.url.replace("127.0.0.1", LAN_NAME))
    assert not await tab.page.evaluate("isSecureContext")
    await tab.sees("Welcome home")
    await tab.check("sign-in")

    await tab.press("New here? Create an account")
    email = f"{secrets.token_hex(8)}@example.com"
    await tab.fill({"Your name": "Ada", "Email": email, "Password": "short"})
    tab.allow("status of 422")
    await tab.press("Create account")
    await expect(tab.field("Password")).to_have_attribute("aria-invalid", "true")
    await expect(tab.field("Password")).to_be_focused()
    await tab.fill({"Password": PASSWORD})
    await tab.press("Create account")

    await tab.press("Add home")
    await tab.submit("Add", {"Name": "Cottage"})
    await tab.sees("Nothing here yet")
    await tab.press("Add room")
    await tab.submit("Add", {"Name": "Porch"})
    await tab.press("Add a device to Porch")
    await expect(tab.role("radio", "Light")).to_be_checked()
    await tab.check("add-device")
    await tab.submit("Add", {"Name": "Lantern"})

    await tab.sees(f"smarthome simulate --url ws://{LAN_NAME}")
    await tab.sees("Waiting for it to connect")
    await expect(tab.front.get_by_text("works only on the server")).to_have_count(0)
    await tab.check("connect-device")
    await tab.press("Copy: Token")
    await expect(tab.page.get_by_text("Copied")).to_be_visible()
    lantern = await world.connect({"token": await tab.page.evaluate("String(getSelection())")})
    await expect(tab.front.get_by_text("Connected", exact=True)).to_be_visible()
    await tab.press("Done")

    await tab.role("switch", "Lantern: Power").click()
    assert (await lantern.expect(method="set"))["params"]["state"] == {"on": True}
    await tab.page.reload()
    await expect(tab.role("switch", "Lantern: Power")).to_be_checked()
    [cookie] = await tab.page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"], cookie["secure"]) == (True, "Lax", False)

    await tab.go("Account")
    await tab.press("New token")
    await tab.submit("Create", {"Name": "Script"})
    await tab.press("Copy: Token")
    script = world.visitor(await tab.page.evaluate("String(getSelection())"))
    assert [home["name"] for home in await script.items("/homes")] == ["Cottage"]
    await tab.press("Done")
    await tab.check("account")
    await tab.press("Revoke Script")
    await tab.submit("Revoke")
    await script.get("/homes", status=401)

    tab.will_lose_session()
    await tab.press("Sign out")
    await tab.fill({"Email": email, "Password": PASSWORD})
    await tab.press("Sign in")
    await tab.sees(email)
