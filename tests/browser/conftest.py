"""Real Chromium, driven by Playwright. Any error in a tab's console fails its test."""

import os

import pytest
from playwright.async_api import async_playwright
from support import chromium
from support.browsers import AXE, DESKTOP, PHONE, WEB, Tab

# Playwright cannot intercept what a service worker fetches, so a test must "allow" one.
DEFAULTS = {"locale": "en-GB", "service_workers": "block"}
# Between them, the two screens also cover both themes.
SCREENS = {
    "phone": {"viewport": PHONE, "color_scheme": "dark", "has_touch": True},
    "desk": {"viewport": DESKTOP, "color_scheme": "light"},
}


def pytest_itemcollected(item):
    """The app is the same on every deployment, so a journey that wants another must say so."""
    if not item.get_closest_marker("only_on"):
        item.add_marker(pytest.mark.only_on("embedded"))


@pytest.fixture(scope="session")
def chromium_address():
    program = chromium.find()
    if not (program and AXE.exists() and (WEB / "dist").exists()):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("BROWSER TESTS DID NOT RUN: they need Chromium and the app. Run `make setup`.")
    # Playwright's own Node.js needs libatomic, which a minimal system lacks.
    os.environ.setdefault("PLAYWRIGHT_NODEJS_PATH", chromium.find(["node"]) or "")
    with chromium.running(program) as address:
        yield address


@pytest.fixture(params=[pytest.param("phone", marks=pytest.mark.slow), "desk"])
def screen(request):
    """A test that asks for this runs on a desk, and among the slow tests on a phone too."""
    return request.param


@pytest.fixture
async def browse(chromium_address, request):
    """`await browse(person, path)` opens a browser of its own, signed in if the person is."""
    screen = request.getfixturevalue("screen") if "screen" in request.fixturenames else "desk"
    tabs = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.connect_over_cdp(chromium_address)

        async def open_tab(person, path="/", *, url=None, **options):
            url = url or person.world.deployment.url
            signed_in = [{"name": "signed-in", "value": "true"}] if person.token else []
            context = await browser.new_context(
                base_url=url,
                reduced_motion="reduce",
                storage_state={"origins": [{"origin": url, "localStorage": signed_in}]},
                **DEFAULTS | SCREENS[screen] | options,
            )
            if person.token:
                cookie = {"name": "smarthome_session", "value": person.token, "httpOnly": True}
                await context.add_cookies([{**cookie, "url": url}])
            tabs.append(tab := Tab(await context.new_page()))
            if path is not None:
                await tab.page.goto(path)
            return tab

        yield open_tab
        errors = [error for tab in tabs for error in tab.errors]
        for tab in tabs:
            await tab.page.context.close()
    assert errors == []
