import asyncio
import json
import time
from urllib.parse import urljoin

from playwright.async_api import expect
from support.waiting import eventually

MARKUP = "<img src=x onerror=alert(1)>&amp;"
_WATCH_TILES = """() => {
    window.touched = new Set();
    const everything = { subtree: true, childList: true, attributes: true, characterData: true };
    for (const tile of document.querySelectorAll("li.device"))
        new MutationObserver(() => touched.add(tile)).observe(tile, everything);
}"""
_TOTAL_IS = (
    "watts => parseInt(document.querySelector('.status-chips .power').textContent) === watts"
)


async def test_a_command_is_pending_and_then_confirmed_or_failed(
    world, me, home, lamp, browse, screen
):
    device = await world.connect(lamp, auto_confirm=False)
    await device.report({"on": False, "brightness": 40})
    tab = await browse(me, f"/homes/{home['id']}")
    tile, switch = tab.row("Lamp"), tab.role("switch", "Lamp: Power")

    await switch.click()
    await expect(tile).to_contain_text("Sending…")
    await device.confirm(await device.expect(method="set"))
    await expect(tile).to_contain_text("Confirmed")
    await expect(switch).to_be_checked()

    await switch.press("Space")
    command = await device.expect(
        lambda set_: set_["params"]["state"] == {"on": False}, method="set"
    )
    await device.send(id=command["id"], error={"code": -32000, "message": "Relay is stuck"})
    await expect(tile).to_contain_text("Relay is stuck")
    await expect(switch).to_be_checked()
    await tab.check("command-failed")

    await device.report({"on": False})
    await expect(tile).not_to_contain_text("Not done")
    await expect(switch).not_to_be_checked()

    tab.allow("ERR_INTERNET_DISCONNECTED")
    await tab.page.context.set_offline(True)
    await tab.sees("The connection is lost")
    await device.report({"on": True, "brightness": 75})
    await tab.page.context.set_offline(False)
    await expect(tile).to_contain_text("On · 75%")
    await expect(tab.page.get_by_text("The connection is lost")).to_have_count(0)


async def test_a_quiet_socket_is_kept_and_a_silent_one_replaced(world, me, home, lamp, browse):
    relayed, sockets, silenced = [], [], []

    def relay(socket):
        def pass_on(message):
            if socket not in silenced:
                socket.send(message)
                relayed.append(json.loads(message)["type"])

        sockets.append(socket)
        socket.connect_to_server().on_message(pass_on)

    device = await world.connect(lamp)
    await device.report({"on": True, "brightness": 40})
    tab = await browse(me, "/account")
    await tab.page.clock.install()
    await tab.page.route_web_socket("**/live", relay)
    await tab.page.goto(urljoin(tab.page.url, f"/homes/{home['id']}"))
    await expect(tab.row("Lamp")).to_contain_text("On · 40%")

    for pongs in (1, 2):
        await tab.page.clock.fast_forward(15_000)
        await eventually(lambda pongs=pongs: relayed.count("pong") == pongs)
        await tab.page.evaluate("0")  # The page has had the pong by now.
    assert len(sockets) == 1

    silenced += sockets
    await device.report({"brightness": 75})
    await tab.page.clock.fast_forward(15_000)
    await tab.page.clock.fast_forward(5_000)
    await expect(tab.row("Lamp")).to_contain_text("On · 75%")
    assert len(sockets) == 2


async def test_rooms_and_devices_are_edited_and_names_stay_text(me, home, browse, screen):
    room = await me.post(f"/homes/{home['id']}/rooms", {"name": "Attic"})
    await me.add_device(home, "thermostat", "W" * 80, room_id=room["id"])
    tab = await browse(me, f"/homes/{home['id']}")

    await tab.role("button", "Actions for Attic").press("Enter")
    for key in ("Tab", "Tab", "Enter"):
        await tab.page.keyboard.press(key)
    await expect(tab.field("Name")).to_be_focused()
    await tab.submit("Save", {"Name": MARKUP})
    await expect(tab.role("button", f"Actions for {MARKUP}")).to_be_focused()

    await tab.press("Add device")
    await tab.role("radio", "Shelly").check()
    await tab.submit("Add", {"Name": MARKUP, "Room": MARKUP})
    await tab.sees("/shelly?token=")
    await tab.sees("works only on the server itself")
    await tab.press("Done")
    await tab.check("awkward-names")

    await tab.follow(MARKUP)
    await expect(tab.page).to_have_title(f"{MARKUP} · smarthome")
    await tab.page.go_back()
    await tab.sees("0 of 2 devices online")
    await tab.page.go_forward()
    await tab.press("Edit")
    await tab.submit("Save", {"Name": "Relay"})
    await tab.press("More actions")
    await tab.press("Delete")
    await tab.sees("Delete Relay?")
    tab.will_lose({"id": tab.page.url.rpartition("/")[2]})
    await tab.submit("Delete")
    await tab.press(f"Actions for {MARKUP}")
    await tab.press("Delete")
    await tab.submit("Delete")
    await tab.sees("0 of 1 device online")
    assert await me.items(f"/homes/{home['id']}/rooms") == []

    tab.will_lose(home)
    await me.delete(f"/homes/{home['id']}")
    await tab.sees("This is not here")


async def busy_seconds(session):
    """The time that the page's one thread has spent on scripts, styles and layout."""
    metrics = (await session.send("Performance.getMetrics"))["metrics"]
    return next(each["value"] for each in metrics if each["name"] == "TaskDuration")


async def test_a_home_of_300_devices_stays_smooth(world, me, home, browse):
    hub = await world.connect(await me.add_device(home, "hub"))
    properties = [
        {"key": "on", "kind": "boolean", "writable": True},
        {"key": "power", "kind": "number", "unit": "W", "meaning": "power"},
    ]
    names = {f"p{number}": f"Plug {number}" for number in range(300)}
    await asyncio.gather(
        *(hub.call("describe", child=key, name=names[key], properties=properties) for key in names)
    )
    await hub.call("presence", online=list(names))
    tab = await browse(me, f"/homes/{home['id']}")
    await tab.sees("301 of 301 devices online")
    session = await tab.page.context.new_cdp_session(tab.page)
    # The thread's own time, which other programs on the machine do not stretch.
    await session.send("Performance.enable", {"timeDomain": "threadTicks"})

    async def report(number, watts):
        await hub.report({"on": True, "power": watts}, child=f"p{number}", ts=time.time())

    before = await busy_seconds(session)
    await asyncio.gather(*(report(number, 1) for number in range(300)))
    await tab.sees("300 W")
    all_at_once = await busy_seconds(session) - before
    await tab.page.evaluate(_WATCH_TILES)
    for number in range(10):
        await report(number, 2)
        await tab.page.wait_for_function(_TOTAL_IS, arg=301 + number, polling=50)
    one = (await busy_seconds(session) - before - all_at_once) / 10
    print(f"300 changes at once: {all_at_once * 1000:.0f} ms; one change: {one * 1000:.1f} ms")
    assert await tab.page.evaluate("touched.size") == 10, "A change redraws only its own tile."

    await tab.field("Find a device").fill("plug 299")
    await expect(tab.page.get_by_role("switch")).to_have_count(1)
