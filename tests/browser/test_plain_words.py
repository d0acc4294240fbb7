"""What a screen says is true, and in words that a person can act on."""

import shlex
import subprocess

from playwright.async_api import expect
from support.people import PASSWORD
from support.rules import add_rule, command, state
from support.sharing import invite, join


async def test_a_rule_is_refused_in_the_terms_of_its_editor(me, home, browse):
    hook = await me.post(f"/homes/{home['id']}/webhooks", {"name": "H", "url": "https://a.example"})
    actions = [{"type": "webhook", "webhook_id": hook["id"]}, {"type": "delay", "for_s": 3600}]
    rule = await add_rule(me, home, {"type": "time", "at": "07:00"}, *actions)
    tab = await browse(me, f"/homes/{home['id']}/automations/{rule['id']}/edit")
    tab.allow("status of 422")
    await tab.fill({"Wait for": "200"})
    await tab.press("Save")
    await expect(tab.field("Wait for")).to_have_accessible_description("Must be at most 7 days")
    await me.delete(f"/webhooks/{hook['id']}")
    await tab.fill({"Wait for": "2"})
    await tab.press("Save")
    await tab.sees("This does not exist in this home")
    refusal = await add_rule(me, home, rule["triggers"][0], *actions, status=422)
    assert refusal["detail"] == "The webhook of action 1 does not exist in this home."


async def test_a_deleted_device_is_still_described_in_words(me, home, lamp, browse):
    await add_rule(me, home, state(lamp, "on", equals=True), command(lamp, on=False))
    await me.delete(f"/devices/{lamp['id']}")
    tab = await browse(me, f"/homes/{home['id']}/automations")
    await tab.sees("When a deleted device turns on, turn off a deleted device.")


async def test_a_year_of_five_digits_is_caught_at_its_field(me, home, browse):
    tab = await browse(me, f"/homes/{home['id']}/members")
    await tab.press("Invite")
    await tab.fill({"Access ends on": "20301-01-01"})
    await tab.press("Make link")
    await expect(tab.field("Access ends on")).to_be_focused()
    await expect(tab.front.get_by_role("alert")).to_have_count(0)


async def test_a_link_for_someone_who_is_already_in(world, me, home, browse, screen):
    viewer = await join(me, home, "viewer")
    tab = await browse(world.visitor(), (await invite(me, home, "member"))["url"])
    tab.allow("status of 409")
    await tab.press("I already have an account")
    await tab.fill({"Email": viewer.email, "Password": PASSWORD})
    await tab.press("Sign in and join")
    await tab.sees("Your access: Viewer")
    await tab.sees("This link offers: Member")
    await tab.sees("To change it, ask Resident")
    await tab.check("already-member")


async def test_the_connect_command_runs_as_printed(me, home, browse):
    tab = await browse(me, f"/homes/{home['id']}")
    await tab.press("Add device")
    await tab.submit("Add", {"Name": "Lantern"})
    printed = await tab.front.get_by_text("simulate --url").inner_text()
    await tab.check("connect-command")
    subprocess.run([*shlex.split(printed), "--help"], env={"PATH": ""}, check=True)
    elsewhere = await me.request("GET", "/meta", headers={"Host": "home.example"})
    assert elsewhere["command"] == "smarthome"
