import pytest
from playwright.async_api import expect
from support.factors import App, add_app
from support.people import PASSWORD
from support.sharing import invite

AUTHENTICATOR = {
    "protocol": "ctap2",
    "transport": "internal",
    "hasResidentKey": True,
    "hasUserVerification": True,
    "isUserVerified": True,
}


async def plug_in_authenticator(tab):
    devtools = await tab.page.context.new_cdp_session(tab.page)
    await devtools.send("WebAuthn.enable")
    await devtools.send("WebAuthn.addVirtualAuthenticator", {"options": AUTHENTICATOR})


async def sign_in(tab, person, button="Sign in"):
    tab.allow("status of 401")
    await tab.fill({"Email": person.email, "Password": PASSWORD})
    await tab.press(button)


async def set_up_app(tab):
    """Return the app, with the dialog of its recovery codes still open."""
    await tab.press("Set up an authenticator app")
    await tab.submit("Continue", {"Your password": PASSWORD})
    app = App(await tab.front.locator("code").inner_text())
    await tab.check("totp-setup")
    await tab.submit("Turn on", {"Code": app.code()})
    app.recovery_codes = (await tab.front.locator("code").inner_text()).split()
    return app


async def test_a_passkey_is_added_used_both_ways_and_removed(world, me, browse, screen):
    # Browsers make no passkeys for an IP address.
    tab = await browse(me, "/account", url=world.deployment.url.replace("127.0.0.1", "localhost"))
    await plug_in_authenticator(tab)
    await tab.press("Add a passkey")
    await tab.submit("Continue", {"Your password": PASSWORD})
    await tab.submit("Create passkey", {"Name": "<b>Phone"})
    await tab.check("recovery-codes")
    await tab.press("I have saved them")
    await expect(tab.row("<b>Phone")).to_contain_text("not used yet")

    tab.will_lose_session()
    await tab.press("Sign out")
    await expect(tab.role("button", "Use a passkey")).to_be_visible()
    await tab.check("sign-in-with-passkey")
    await tab.press("Use a passkey")
    await expect(tab.row("<b>Phone")).to_contain_text("last used")
    await tab.check("second-factors")
    await tab.press("Sign out")
    await sign_in(tab, me)
    await tab.sees("Enter one of your recovery codes")
    await tab.check("second-step")
    await tab.press("Use a passkey")

    await tab.press("Add a passkey")
    await tab.submit("Continue", {"Your password": PASSWORD})
    await tab.press("Create passkey")
    await tab.sees("already holds a passkey")
    await tab.press("Cancel")
    await tab.press("Remove <b>Phone")
    await tab.submit("Remove", {"Your password": PASSWORD})
    await tab.sees("Your password alone signs you in")
    await tab.press("Sign out")
    await tab.press("Use a passkey")
    await tab.sees("No account here has that passkey")
    await expect(tab.page.get_by_text("could not be loaded")).to_have_count(0)


@pytest.mark.slow
async def test_codes_guard_joining_a_new_password_and_deletion(
    world, me, neighbour, browse, screen
):
    tab = await browse(me, "/account")
    await tab.sees("Passkeys need an https:// address with a name")
    app = await set_up_app(tab)
    async with tab.page.expect_download() as download:
        await tab.follow("Download")
    assert app.recovery_codes[9] in (await (await download.value).path()).read_text()
    await tab.press("I have saved them")
    await expect(tab.row("Recovery codes")).to_contain_text("10 left")

    link = await invite(neighbour, await neighbour.add_home("Next door"))
    phone = await browse(world.visitor(), link["url"])
    await phone.press("I already have an account")
    await sign_in(phone, me, "Sign in and join")
    await phone.fill({"Code": app.wrong_code()})
    await phone.press("Sign in and join")
    await phone.sees("That code is wrong")
    await phone.fill({"Code": app.code()})
    await phone.press("Sign in and join")
    await expect(phone.role("heading", "Next door")).to_be_visible()

    tab.allow("status of 403")
    await tab.press("Change password")
    await tab.submit("Change", {"Current password": PASSWORD, "New password": "a new password"})
    await tab.check("second-step-dialog")
    await tab.submit("Change", {"Code": app.recovery_codes[0]})
    tab.will_lose_session()
    await tab.press("Delete account")
    await tab.submit("Delete for good", {"Your password": "a new password"})
    await tab.submit("Delete for good", {"Code": app.recovery_codes[1]})
    await tab.sees("Your account is deleted")


@pytest.mark.slow
async def test_an_operator_requires_one_and_resets_it(own_server, browse):
    email, password = own_server.deployment.operator
    operator, me = await own_server.log_in(email, password), await own_server.register()
    home = await me.add_home("Cottage")
    tab, console = (
        await browse(me, f"/homes/{home['id']}"),
        await browse(operator, "/console/users"),
    )
    await expect(tab.role("heading", "Cottage")).to_be_visible()
    tab.allow("status of 40[13]")
    console.allow("status of 409")
    await console.press("Change")
    await console.fill({"Required of": "Everyone"})
    await console.press("Save")
    await console.sees("of your own first")
    await add_app(operator, password)
    await console.submit("Save")
    await expect(console.row(me.email)).to_contain_text("no second factor yet")
    await console.check("console-second-factor")

    await tab.sees("Set up a second factor")
    await tab.check("second-factor-required")
    await set_up_app(tab)
    await tab.press("I have saved them")
    await expect(tab.role("heading", "Cottage")).to_be_visible()

    await console.page.reload()
    await console.press(f"Manage {me.email}")
    await console.front.get_by_text("Reset second factor").click()
    await console.submit("Reset")
    await sign_in(tab, me)
    await tab.sees("Set up a second factor")
    await operator.put("/admin/sign-in-policy", {"second_factor_for": "operators"})
    await expect(tab.role("heading", "Cottage")).to_be_visible(timeout=30_000)


@pytest.mark.slow
async def test_a_sign_in_with_a_recovery_code_says_how_many_are_left(world, me, browse):
    *others, last_but_one, last = (await add_app(me)).recovery_codes
    for code in others:
        await world.visitor().post(
            "/auth/login", {"email": me.email, "password": PASSWORD, "code": code}
        )
    for code, told in (
        (last_but_one, "Recovery codes left: 1."),
        (last, "last recovery code"),
    ):
        tab = await browse(world.visitor(), "/")
        await sign_in(tab, me)
        await tab.fill({"Code": code})
        await tab.press("Sign in")
        await tab.sees(told)
