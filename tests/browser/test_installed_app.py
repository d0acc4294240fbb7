"""The app on a home screen: without a network, and across an upgrade of the server."""

import fcntl
import re
import struct
import subprocess

import pytest
from playwright.async_api import expect
from support.browsers import WEB, Tab
from support.front import Front
from support.waiting import eventually

_KEPT = """async () => {
    const all = await Promise.all((await caches.keys()).map((name) => caches.open(name)));
    const requests = await Promise.all(all.map((cache) => cache.keys()));
    return requests.flat().map((request) => new URL(request.url).pathname);
}"""
_RUNNING = """() => new URL(document.querySelector("script[type=module]").src).pathname"""
_WAKE = """() => {
    const now = Date.now;
    const show = (hidden) => {
        Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
        document.dispatchEvent(new Event("visibilitychange"));
    };
    Date.now = () => now() - 60_000;
    show(true);
    Date.now = now;
    show(false);
}"""
_IS_GREY_ON_WAKING = f"""async () => {{
    ({_WAKE})();
    await new Promise((resolve) => new MutationObserver(resolve).observe(
        document.querySelector("main"), {{ attributeFilter: ["class"] }}));
    return document.querySelector("main").matches(".stale");
}}"""
_THROWN_AFTER_AN_IMPORT = """() => {
    dispatchEvent(Object.assign(new Event("vite:preloadError"), { payload: new Error("No.") }));
    return new Promise(requestAnimationFrame);
}"""
_A_WORKER_WAITS = "async () => !!(await navigator.serviceWorker.getRegistration()).waiting"
_BUSY_UNTIL_A_WORKER_WAITS = """async () => {
    const registration = await navigator.serviceWorker.getRegistration();
    await registration.update();
    while (registration.installing) await (await fetch("/")).text();
}"""
CUT_OFF = "net::ERR_|WebSocket connection to"
NO_CONNECTION = "There is no connection to the server"
NEW_VERSION = "A new version of the app is ready"


@pytest.fixture
async def front(world):
    async with Front(world.deployment.url) as front:
        yield front


@pytest.fixture(scope="module")
def second_build(tmp_path_factory):
    """The same source without minifying, so its scripts have other names and contents."""
    folder = tmp_path_factory.mktemp("second-build")
    command = ["npm", "run", "build", "--", "--minify", "false", "--outDir", folder]
    # Vite refuses a second build at the same time, so test processes take turns.
    with (WEB / "package.json").open() as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        subprocess.run(command, cwd=WEB, check=True)
    return folder


def files_of(build):
    """Those that its page names."""
    return set(re.findall(r'/assets/[^"]+', (build / "index.html").read_text()))


async def runs(tab, build):
    return await tab.page.evaluate(_RUNNING) in files_of(build) - files_of(WEB / "dist")


async def installed(browse, person, front, path="/"):
    tab = await browse(person, path, url=front.url, service_workers="allow")
    tab.allow(CUT_OFF)
    await takes_over(tab)
    return tab


async def takes_over(tab):
    await eventually(
        lambda: tab.page.evaluate("navigator.serviceWorker.controller?.state === 'activated'")
    )


async def shows_whole_account(tab):
    """Each of these sections is a script of its own, which may still be on its way."""
    for title in ("Assistants", "Notifications", "Message queues"):
        await expect(tab.role("heading", title)).to_be_visible()


async def test_it_installs_and_opens_without_a_network_showing_nothing_old(
    world, me, lamp, browse, front, screen
):
    device = await world.connect(lamp)
    await device.report({"on": True, "brightness": 40})
    tab = await installed(browse, me, front)
    await expect(tab.row("Lamp")).to_contain_text("On · 40%")
    kept = await tab.page.evaluate(_KEPT)
    assert all(path.startswith("/assets/") or path == "/icon.svg" for path in kept)
    assert len(kept) < 10
    assert not [path for path in front.asked if "docs" in path or "Console" in path]

    chromium = await tab.page.context.new_cdp_session(tab.page)
    problems = (await chromium.send("Page.getInstallabilityErrors"))["installabilityErrors"]
    assert {each["errorId"] for each in problems} <= {"in-incognito"}
    manifest = await (await tab.page.request.get("/manifest.webmanifest")).json()
    for icon in manifest["icons"]:
        png = await (await tab.page.request.get(icon["src"])).body()
        assert "{}x{}".format(*struct.unpack(">II", png[16:24])) == icon["sizes"]

    front.cut()
    await tab.sees("The connection is lost. What you see is from")
    await expect(tab.page.locator("main > :has(.device)")).to_have_css("filter", "grayscale(1)")
    await tab.check("connection-lost")
    await device.report({"brightness": 75})
    await chromium.send("Network.clearBrowserCache")
    await tab.page.reload()
    await tab.sees(NO_CONNECTION)
    await expect(tab.page.get_by_text("Lamp")).to_have_count(0)
    await tab.check("offline")

    front.restore()
    await tab.page.evaluate("dispatchEvent(new Event('online'))")
    await expect(tab.row("Lamp")).to_contain_text("On · 75%")
    await expect(tab.page.locator("main.stale, .notice")).to_have_count(0)
    assert await tab.page.evaluate(_KEPT) == kept


@pytest.mark.slow
async def test_a_network_that_never_answers_does_not_keep_it_shut(world, browse, front):
    tab = await installed(browse, world.visitor(), front)
    front.hangs = True
    await tab.page.goto("/account")
    await tab.sees(NO_CONNECTION)
    await tab.check("offline-signed-out")
    front.hangs = False
    await expect(tab.page.get_by_text(NO_CONNECTION)).to_have_count(0)
    tab.allow("404.*favicon.ico")
    assert "paths" in await (await tab.page.goto("/openapi.json")).json()


@pytest.mark.slow
async def test_a_phone_that_wakes_shows_nothing_as_current_until_it_has_heard(
    me, lamp, browse, front
):
    tab = await browse(me, url=front.url)
    await tab.sees("Lamp")
    await expect(tab.page.locator("main.stale")).to_have_count(0)
    front.hangs = True
    await tab.page.evaluate(_WAKE)
    assert await tab.page.locator("main.stale").count() == 1
    tab.allow(CUT_OFF)
    await tab.sees("The connection is lost")
    front.hangs = False
    front.cut()
    front.restore()
    await expect(tab.page.locator("main.stale, .notice")).to_have_count(0)


@pytest.mark.slow
async def test_a_new_release_waits_for_a_draft_and_then_replaces_the_old(
    me, home, lamp, browse, front, second_build
):
    tab = await installed(browse, me, front, f"/homes/{home['id']}/settings")
    other = Tab(await tab.page.context.new_page())
    other.allow(CUT_OFF)
    await other.page.goto(f"/homes/{home['id']}")
    await other.sees("Lamp")
    await tab.fill({"Name": "Half typed"})
    front.serve(second_build)
    front.cut()
    front.restore()
    await tab.sees(NEW_VERSION)
    await tab.check("new-release")
    await tab.go("Members")
    await tab.submit("Keep editing")
    await expect(tab.field("Name")).to_have_value("Half typed")
    await tab.go("Members")
    await tab.press("Discard")
    await expect(tab.role("heading", "Members")).to_be_visible()
    assert await runs(tab, second_build)
    await expect(tab.page.get_by_text(NEW_VERSION)).to_have_count(0)

    # The new worker waits, however busy the tabs are, and their links go on working.
    await other.sees(NEW_VERSION)
    await other.page.evaluate(_BUSY_UNTIL_A_WORKER_WAITS)
    await other.go("Scenes")
    await expect(other.role("heading", "Scenes")).to_be_visible()
    assert await runs(other, second_build)
    assert await other.page.evaluate(_A_WORKER_WAITS)
    assert other.errors == []

    worker = tab.page.context.service_workers[-1]
    await other.page.close()
    await tab.page.goto("about:blank")
    await eventually(lambda: worker.evaluate("serviceWorker.state === 'activated'"))
    kept = set(await worker.evaluate(_KEPT))
    assert kept > files_of(second_build)
    assert all((second_build / path[1:]).exists() for path in kept)
    front.cut()
    await tab.page.goto("/")
    await tab.sees(NO_CONNECTION)
    assert await runs(tab, second_build)


@pytest.mark.slow
async def test_without_a_service_worker_a_page_that_has_gone_leads_to_the_new_release(
    me, browse, front, second_build
):
    tab = await browse(me, "/account", url=front.url)
    await shows_whole_account(tab)
    await tab.page.evaluate(_THROWN_AFTER_AN_IMPORT)
    await expect(tab.page.locator(".notice")).to_have_count(0)
    tab.allow("status of 404")
    front.serve(second_build)
    await tab.go("All homes")
    await tab.sees(NEW_VERSION)
    await tab.press("Reload")
    await expect(tab.role("button", "Add home")).to_be_visible()
    # The browser logs the import that failed.
    assert all("/assets/" in error for error in tab.errors)
    tab.errors.clear()
    assert await runs(tab, second_build)


@pytest.mark.slow
async def test_a_page_without_a_socket_notices_an_outage_and_a_release(
    me, home, browse, front, second_build
):
    tab = await browse(me, None, url=front.url)
    tab.allow("net::ERR_")
    await tab.page.clock.install()
    notices = tab.page.locator(".notice")

    async def soon_says(text):
        await tab.page.clock.fast_forward(15_000)
        await expect(notices).to_contain_text([text])

    await tab.page.goto("/homes")
    await expect(tab.role("link", home["name"])).to_be_visible()
    front.cut()
    await soon_says(NO_CONNECTION)
    # The list asks again only after it has given up once, and has had its chance to say so.
    for _ in range(4):
        await tab.page.wait_for_event("requestfailed", lambda sent: "/overview/homes" in sent.url)
    assert await notices.count() == 1
    front.restore()
    await expect(tab.page.locator("main.stale, .notice")).to_have_count(0)

    await tab.page.goto("/account")
    await shows_whole_account(tab)
    await tab.check("account")
    front.cut()
    await soon_says(NO_CONNECTION)
    await expect(tab.page.locator("main.stale")).to_have_count(1)
    await me.post("/tokens", {"name": "Made meanwhile", "scope": "read"})
    front.restore()
    await tab.sees("Made meanwhile")

    await me.post("/tokens", {"name": "Made while asleep", "scope": "read"})
    assert await tab.page.evaluate(_IS_GREY_ON_WAKING)
    await tab.sees("Made while asleep")
    await expect(tab.page.locator("main.stale, .notice")).to_have_count(0)

    front.serve(second_build)
    await soon_says(NEW_VERSION)


@pytest.mark.slow
async def test_a_file_that_keeps_its_name_is_known_by_its_content(me, browse):
    tab = await browse(me, None)
    for path in ("/", "/sw.js", "/manifest.webmanifest"):
        headers = (await tab.page.request.get(path)).headers
        assert headers["cache-control"] == "no-cache"
        for known, status in (
            ({"If-None-Match": headers["etag"]}, 304),
            ({"If-Modified-Since": headers["last-modified"]}, 200),
        ):
            assert (await tab.page.request.get(path, headers=known)).status == status
