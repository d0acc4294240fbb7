"""A buyer adds a unit by the code on its label, and releases it."""

import re

import pytest
from playwright.async_api import expect
from support.buildings import add_building, add_flat
from support.fleets import claim, make_batch, release
from support.people import PASSWORD
from support.sharing import join


def link_of(unit):
    return f"/claim#{unit['claim_code']}"


async def test_someone_without_an_account_scans_a_label(me, world, browse, screen):
    batch, [unit] = await make_batch(me)
    labels = await me.http.get(f"/batches/{batch['id']}/labels")
    [link] = re.findall(r"<title>(http[^<]+)</title>", labels.text)  # What its QR code holds.
    tab = await browse(world.visitor(), link)
    await tab.sees("Next you choose its home")
    await tab.check("claim-signed-out")
    await tab.press("New here? Create an account")
    email = f"{unit['serial'].lower()}@example.com"
    await tab.fill({"Your name": "Buyer", "Email": email, "Password": PASSWORD})
    await tab.press("Create account")

    await tab.sees(unit["serial"])
    await tab.fill({"Room": "A new room…", "Name of the room": "Hall", "Name of the device": "Fan"})
    await tab.check("claim-first-home")
    await tab.press("Add device")
    await tab.sees("It has not connected yet")
    await tab.sees("Switch it on")
    assert unit["claim_code"] not in tab.page.url
    await world.connect(unit)
    await expect(tab.page.locator(".device-meta")).to_have_text("OnlineHall")
    await tab.check("claimed-device")

    buyer = await world.log_in(email)
    [home] = await buyer.items("/homes")
    [device] = await buyer.items(f"/homes/{home['id']}/devices")
    assert (home["name"], device["name"], device["serial"]) == ("Home", "Fan", unit["serial"])
    await expect(tab.page.get_by_role("link", name="Fleet")).to_have_count(0)


@pytest.mark.slow
async def test_a_typed_code_adds_a_device_until_it_is_released(me, home, neighbour, browse, screen):
    _, [unit] = await make_batch(neighbour)
    await me.add_home("Cabin")
    room = await me.post(f"/homes/{home['id']}/rooms", {"name": "Attic"})
    tab = await browse(me, f"/homes/{home['id']}")
    tab.allow("status of 404.*/claims/preview")
    await tab.press("Add a device to Attic")
    await tab.check("add-device-with-code")
    await tab.follow("It has a claim code")
    await tab.fill({"Claim code": "AAAA-AAAA-AAAA-AAAA"})
    await tab.press("Continue")
    await tab.sees("No device has this code")
    await tab.check("claim-wrong-code")
    await tab.fill({"Claim code": unit["claim_code"].lower().replace("-", " ")})
    await tab.press("Continue")
    await tab.sees(unit["serial"])
    await tab.page.reload()
    await expect(tab.field("Room")).to_have_value(room["id"])
    await tab.press("Add device")

    await tab.press("Edit")
    await expect(tab.field("Serial number")).to_have_count(0)
    await tab.submit("Save", {"Name": "Heater"})
    [device] = await me.items(f"/homes/{home['id']}/devices")
    assert (device["name"], device["room_id"]) == ("Heater", room["id"])
    await expect(tab.role("button", "Replace hardware")).to_have_count(0)

    await tab.page.goto(link_of(unit))
    await tab.sees("You have this device already")
    await tab.follow("Show the device")
    tab.will_lose(device)
    await tab.press("More actions")
    await expect(tab.page.locator(".menu").get_by_role("button")).to_have_text(["Release"])
    await tab.press("Release")
    await tab.sees("its history is erased")
    await tab.check("release")
    await tab.submit("Release")
    await tab.sees("Heater is released")
    await claim(neighbour, await neighbour.add_home(), unit)


@pytest.mark.slow
async def test_a_lost_race_is_told_and_trying_again_makes_no_second_home(me, neighbour, browse):
    _, [unit] = await make_batch(neighbour)
    tab = await browse(me, link_of(unit))
    tab.allow("status of (409|422)")
    await tab.fill({"Name of your home": " ", "Room": "A new room…", "Name of the room": "Hall"})
    await tab.press("Add device")
    await expect(tab.field("Name of your home")).to_have_attribute("aria-invalid", "true")
    await expect(tab.field("Name of the device")).to_have_attribute("aria-invalid", "false")

    theirs = await claim(neighbour, await neighbour.add_home(), unit)
    await tab.fill({"Name of your home": "Flat"})
    await tab.press("Add device")
    await expect(tab.page.get_by_role("alert")).to_have_text(
        re.compile("^This device is in another")
    )
    assert await me.items("/homes") == []
    await release(neighbour, theirs)
    await tab.press("Add device")
    await tab.sees("is now in Flat")
    [home] = await me.items("/homes")
    [room] = await me.items(f"/homes/{home['id']}/rooms")
    [device] = await me.items(f"/homes/{home['id']}/devices")
    assert device["room_id"] == room["id"]


@pytest.mark.slow
async def test_a_second_scan_leads_to_the_device_and_makes_no_second_home(me, neighbour, browse):
    _, [unit] = await make_batch(neighbour)
    tab = await browse(me, link_of(unit))
    await tab.sees("Name of your home")
    await claim(me, await me.add_home(), unit)
    await tab.press("Add device")
    await expect(tab.role("link", "Show the device")).to_be_visible()
    assert len(await me.items("/homes")) == 1


@pytest.mark.slow
async def test_a_label_that_cannot_be_claimed_says_why(me, home, neighbour, browse):
    batch, [taken, unsold] = await make_batch(neighbour, count=2)
    theirs = await claim(neighbour, await neighbour.add_home(), taken)
    tab = await browse(me, None)
    tab.allow("status of (409|422)")
    await tab.page.goto(link_of(taken))
    await tab.sees("Its owner must release it first")
    await tab.check("claim-taken")
    await release(neighbour, theirs)
    await tab.press("Continue")
    await tab.sees(taken["serial"])

    await neighbour.post(f"/batches/{batch['id']}/revoke")
    await tab.page.goto(link_of(unsold))  # A second scan may open in the same tab.
    await tab.sees("Its maker has withdrawn this device")
    await tab.page.goto(f"/claim#{'A' * 600}")
    await tab.sees("This link is damaged")


@pytest.mark.slow
async def test_only_homes_that_take_a_device_are_offered(me, home, browse):
    _, [unit] = await make_batch(me)
    flat = await add_flat(me, await add_building(me), "Flat 7")
    resident = await join(me, flat, "resident")
    invitation = await me.post(f"/homes/{home['id']}/invitations", {"role": "viewer"})
    await resident.post("/invitations/accept", {"token": invitation["token"]})

    owners = await browse(me, link_of(unit))
    await expect(owners.field("Home")).to_have_value("")
    await owners.fill({"Home": "Flat 7"})
    await owners.sees("The device will be the owner's")

    tab = await browse(resident, link_of(unit))
    await expect(tab.field("Home").locator("option")).to_have_text(["Flat 7", "A new home…"])
    await expect(tab.field("Room").locator("option")).to_have_text(["No room"])
    await tab.press("Add device")
    await tab.sees("is now in Flat 7")
    [device] = await resident.items(f"/homes/{flat['id']}/devices")
    assert device["household"]


@pytest.mark.slow
async def test_after_many_wrong_codes_the_page_says_to_wait(me, home, neighbour, browse):
    _, [unit] = await make_batch(neighbour)
    for _ in range(10):
        await claim(me, home, {"claim_code": "wrong"}, status=404)
    tab = await browse(me, None)
    tab.allow("status of 429")
    await tab.page.goto(link_of(unit))
    await tab.sees("Too many wrong codes")
    await expect(tab.role("heading", "Add your device")).to_be_visible()
    await tab.check("claim-throttled")


@pytest.mark.slow
async def test_signing_in_keeps_the_code(me, home, neighbour, world, browse, screen):
    _, [unit] = await make_batch(neighbour)
    tab = await browse(world.visitor(), link_of(unit))
    await tab.fill({"Email": me.email, "Password": PASSWORD})
    await tab.press("Sign in")
    await expect(tab.field("Home")).to_have_value(home["id"])
    await tab.check("claim-home")
    await tab.press("Add device")
    await tab.sees(f"Plug is now in {home['name']}")
