import re
from datetime import UTC, datetime, timedelta

from playwright.async_api import expect
from support.people import PASSWORD
from support.seed_data import add_children
from support.sharing import invite


async def test_a_newcomer_is_invited_joins_and_is_removed(world, me, home, lamp, browse, screen):
    owner = await browse(me, f"/homes/{home['id']}/members")
    owner.allow("status of 422")
    await owner.press("Invite")
    await owner.fill(
        {"Whom is it for?": "Cat sitter", "Role": "Guest", "Access ends on": "2001-01-01"}
    )
    await owner.press("Make link")
    await owner.sees("Must be in the future")
    await owner.check("invite")
    next_week = datetime.now(UTC) + timedelta(days=7)
    await owner.submit("Make link", {"Access ends on": f"{next_week:%Y-%m-%d}"})
    link = await owner.front.locator("code").inner_text()
    await owner.press("Done")
    await expect(owner.row("Cat sitter")).to_contain_text("Guest until")

    newcomer = await browse(world.visitor(), link)
    await newcomer.sees("Resident invites you as a guest")
    await newcomer.check("join")
    await newcomer.fill({"Your name": "<b>Sitter", "Email": f"x{me.email}", "Password": PASSWORD})
    await newcomer.press("Create account and join")
    await newcomer.sees("Lamp")
    await expect(owner.row("Cat sitter")).to_have_count(0)

    await owner.press("Change access for <b>Sitter")
    await owner.submit("Save", {"Role": "Member", "Access ends on": ""})
    await newcomer.go("Members")
    await expect(newcomer.row(me.email).first).to_contain_text("Owner")
    await (await world.log_in(f"x{me.email}")).add_device(home, "plug", "Heater")

    newcomer.allow("status of 404")
    await owner.press("Remove <b>Sitter")
    await owner.submit("Remove")
    await newcomer.sees("This is not here")
    await expect(owner.row("Heater")).to_contain_text("Seen by <b>Sitter")
    await owner.check("members")
    await owner.press("New token for Heater")
    await owner.submit("Make new token")
    await owner.press("Done")
    await expect(owner.row("Heater")).to_have_count(0)


async def test_someone_with_an_account_joins_and_leaves(world, me, neighbour, home, browse):
    link = (await invite(me, home, "viewer"))["url"]
    tab = await browse(world.visitor(), link)
    await tab.press("I already have an account")
    await tab.fill({"Email": neighbour.email, "Password": PASSWORD})
    await tab.press("Sign in and join")
    await expect(tab.page).to_have_url(re.compile(f"/homes/{home['id']}$"))
    await tab.go("Members")
    tab.allow("status of 404")
    await tab.press("Leave this home")
    await tab.submit("Leave")
    await tab.sees("Start with a home")

    await tab.page.goto(link)
    await tab.sees("This link does not work")
    await tab.page.goto((await invite(me, home))["url"])
    await tab.sees(f"You are signed in as {neighbour.email}")
    await tab.check("join-signed-in")
    await tab.press("Join")
    await expect(tab.page).to_have_url(re.compile(f"/homes/{home['id']}$"))


async def test_an_invitation_is_withdrawn(me, home, browse):
    await invite(me, home, label="Plumber")
    tab = await browse(me, f"/homes/{home['id']}/members")
    await tab.press("Withdraw Plumber")
    await tab.submit("Withdraw")
    await tab.sees("Choose Invite to make a link")
    assert await me.items(f"/homes/{home['id']}/invitations") == []


async def test_a_type_is_defined_changed_and_deleted(me, browse, screen):
    tab = await browse(me, "/device-types")
    tab.allow("status of 422")

    def field(number, label):
        return tab.role("group", f"Property {number}").get_by_label(label, exact=True)

    await tab.follow("New type")
    await tab.fill({"Type name": "Garden valve", "Type key": "valve", "Key": "unwanted"})
    await tab.press("Add property")
    await field(2, "Key").fill("flow")
    await field(2, "Kind").select_option(label="Number")
    await tab.press("Remove property 1")
    await tab.fill({"Unit": "l/min", "Lowest": "5", "Highest": "1"})
    await tab.press("Save type")
    await tab.sees("Must be at least 5")
    await tab.check("type-editor")
    await tab.fill({"Highest": "20"})
    await tab.press("Save type")

    await tab.follow("Garden valve")
    await tab.press("Add property")
    await field(2, "Key").fill("mode")
    await field(2, "Kind").select_option(label="One of a list")
    await field(2, "Use").select_option(label="Can be set")
    await field(2, "Choices").fill("shut, drip")
    await tab.press("Save type")
    await expect(tab.row("Garden valve")).to_contain_text("Flow, Mode")
    flow, mode = (await me.get("/device-types/valve"))["properties"]
    assert (flow["unit"], flow["min"], flow["max"]) == ("l/min", 5, 20)
    assert (mode["options"], mode["writable"]) == (["shut", "drip"], True)
    await tab.check("types")
    await tab.press("Delete Garden valve")
    await tab.submit("Delete")
    await expect(tab.row("Garden valve")).to_have_count(0)


async def test_a_hubs_child_gets_new_hardware(me, home, browse):
    _, [old, new] = await add_children(me, home, "Hall", "0x00158d")
    tab = await browse(me, f"/homes/{home['id']}/devices/{old['id']}")
    await tab.press("Replace hardware")
    await tab.check("replace-hardware")
    await tab.fill({"New hardware": "0x00158d"})
    await expect(tab.role("list", "What this affects")).to_be_visible()
    await tab.submit("Replace")
    await me.get(f"/devices/{new['id']}", status=404)


async def test_an_account_is_deleted(me, home, browse, screen):
    tab = await browse(me, "/account")
    tab.allow("status of 403")
    await tab.press("Delete account")
    await tab.fill({"Your password": "a guess"})
    await tab.press("Delete for good")
    await tab.sees("That is not your password.")
    await tab.check("delete-account")
    tab.will_lose_session()
    await tab.submit("Delete for good", {"Your password": PASSWORD})
    await expect(tab.role("button", "Sign in")).to_be_visible()
    await me.get("/homes", status=401)
