"""A maker rolls firmware out to simulated units, and a buyer has a say."""

import asyncio
from types import SimpleNamespace

import pytest
from playwright.async_api import expect
from support.firmware import upload
from support.fleets import claim, make_batch
from support.simulated_units import simulated_units
from support.waiting import eventually

pytestmark = pytest.mark.slow


async def test_a_bad_image_halts_and_a_good_one_is_approved(
    me, neighbour, browse, screen, tmp_path
):
    async with simulated_units(me, tmp_path, 6) as (units, _):
        home = await neighbour.add_home()
        buyer = await browse(neighbour, f"/homes/{home['id']}/settings")
        await buyer.role("switch", "Ask before updating").click()
        await expect(buyer.role("switch", "Ask before updating")).to_be_checked()
        await buyer.check("firmware-settings")
        plug = await claim(neighbour, home, units[0])
        await buyer.page.goto(f"/homes/{home['id']}/devices/{plug['id']}")
        await expect(buyer.row("Version")).to_contain_text("1.0.0")
        await expect(buyer.role("switch", "Ask before updating")).to_be_checked()

        maker = await browse(me, "/fleet/rollouts")
        await maker.sees("No roll-outs yet")
        await maker.follow("New roll-out")
        await maker.sees("No firmware yet")
        await maker.follow("Upload an image")
        await maker.sees("No images yet")
        bad = await upload(me, "plug", "1.1.0", b"simulate: rollback")
        await upload(me, "plug", "1.1.1", notes="Measures <b>better</b>.\nStarts sooner.")
        await maker.sees("Starts sooner.")
        await maker.page.goto(f"/fleet/rollouts/new?firmware={bad['id']}")
        await maker.fill({"Stages, in percent": "50, 20"})
        await maker.press("Start roll-out")
        await maker.sees("rising percentages")
        await maker.check("rollout-new")
        await maker.fill({"Stages, in percent": "10%, all"})
        await maker.press("Start roll-out")
        await maker.sees("when 1 of 1 updates had failed")
        await maker.sees("It came back on 1.0.0.")
        await maker.check("rollout-halted")
        await maker.go("Alerts")
        await maker.front.locator(".alerts a").click()
        await maker.press("Cancel roll-out")
        await maker.submit("Cancel roll-out")
        await expect(maker.role("button", "Resume")).to_have_count(0)

        await maker.go("Roll-outs")
        await maker.follow("New roll-out")
        await maker.fill({"Stages, in percent": "50, 100", "Wait between stages": "No wait"})
        await maker.press("Start roll-out")
        progress = maker.role("progressbar", "Progress")
        await expect(progress).to_have_attribute("aria-valuetext", "5 of 6 updated")
        await maker.sees("1 device needs its owner's approval. The roll-out keeps running")
        await maker.check("rollout-running")
        await buyer.sees("Version 1.1.1 is available")
        await maker.press("Pause")
        await maker.sees("until you resume")
        await buyer.sees("Its maker has put version 1.1.1 on hold")
        await maker.press("Resume")
        await expect(maker.role("button", "Pause")).to_be_visible()

        await buyer.sees("Version 1.1.1 is available")
        await buyer.sees("Measures <b>better</b>.")
        await buyer.check("device-firmware")
        await buyer.press("Approve")
        await buyer.sees("Updated to version 1.1.1")
        await maker.sees("still get it")
        await maker.check("rollout-finished")
        await maker.press("Stop updating latecomers")
        await maker.submit("Stop updating latecomers")
        await expect(maker.page.get_by_text("still get it")).to_have_count(0)
        await maker.go("Roll-outs")
        await expect(maker.row("1.1.1")).to_contain_text("6 of 6 updated")
        await maker.check("rollouts")


@pytest.fixture
async def download(world, me, home, browse):
    """A plug that is downloading, with its page open."""
    _, [unit] = await make_batch(me)
    plug = await claim(me, home, unit)
    socket, running = await world.connect(unit), {"version": "1.0.0", "boot": "a"}
    await socket.call("firmware", **running)
    image = await upload(me, "plug", "1.1.0")
    rollout = await me.post("/rollouts", {"firmware_id": image["id"]}, status=201)
    offer = (await socket.expect(method="update"))["params"]

    async def tell(state):
        await socket.call("firmware", **running, update={"id": offer["id"], "state": state})

    await tell("downloading")
    tab = await browse(me, f"/homes/{home['id']}/devices/{plug['id']}")
    await tab.sees("Downloading version 1.1.0")
    return SimpleNamespace(tab=tab, socket=socket, tell=tell, rollout=rollout, unit=unit)


async def test_a_device_that_went_offline_is_not_said_to_be_downloading(download):
    tab = download.tab
    await download.socket.close()
    await tab.sees("It went offline while it was downloading version 1.1.0")
    await tab.check("download-cut-off")
    await tab.page.goto(f"/fleet/rollouts/{download.rollout['id']}")
    await expect(tab.row(download.unit["serial"])).to_contain_text("Download started")


async def test_a_restart_to_install_is_not_said_to_have_cut_off_the_download(download):
    tab, may_answer = download.tab, asyncio.Event()

    async def hold(route):
        await may_answer.wait()
        await route.continue_()

    await tab.page.route("**/devices/*/firmware", hold)
    await download.tell("installing")
    await download.socket.close()
    await tab.sees("Offline")
    shown = await tab.front.inner_text()
    may_answer.set()
    await tab.sees("Installing version 1.1.0")
    await tab.page.unroute_all(behavior="wait")
    assert "went offline while" not in shown


async def test_the_maker_is_told_what_becomes_of_a_unit_that_timed_out(world, me, browse):
    _, [unit] = await make_batch(me)

    async def connect():
        socket = await world.connect(unit)
        await socket.call("firmware", version="1.0.0", boot="a")
        return socket

    await connect()
    image = await upload(me, "plug", "1.1.0")
    wanted = {"firmware_id": image["id"], "timeout_s": 2}
    rollout = await me.post("/rollouts", wanted, status=201)
    await me.until(f"/rollouts/{rollout['id']}", status="halted")
    tab = await browse(me, f"/fleet/rollouts/{rollout['id']}")
    await tab.sees("It did not react to the offer in time.")
    await connect()
    await tab.sees("None.")  # The list of failures.
    await tab.page.reload()
    await expect(tab.row(unit["serial"])).to_contain_text("Waits for the resume")
    await tab.check("rollout-held")
    await me.post(f"/rollouts/{rollout['id']}/resume")
    await tab.sees("is tried again when it returns")


async def test_an_open_page_finds_a_rollout_that_no_event_announces(world, me, neighbour, browse):
    _, [unit] = await make_batch(me)
    home = await neighbour.add_home()
    plug = await claim(neighbour, home, unit)
    socket = await world.connect(unit)
    await socket.call("firmware", version="1.0.0", boot="a")
    await socket.close()

    async def is_offline():
        return not (await neighbour.get(f"/devices/{plug['id']}"))["online"]

    await eventually(is_offline)
    image = await upload(me, "plug", "1.1.0")
    tab = await browse(neighbour, f"/homes/{home['id']}/devices/{plug['id']}")
    await expect(tab.row("Version")).to_contain_text("1.0.0")
    await me.post("/rollouts", {"firmware_id": image["id"]}, status=201)
    await tab.sees("Version 1.1.0 will be installed when its turn comes")
