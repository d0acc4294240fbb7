"""A browser tab that notices what a user would: errors, sideways scrolling, and barriers."""

import os
import re
from pathlib import Path

from playwright.async_api import expect

from support.waiting import TIMEOUT_S

WEB = Path(__file__).parents[2] / "frontend_api" / "web"
AXE = WEB / "node_modules" / "axe-core" / "axe.min.js"
PHONE = {"width": 390, "height": 844}
DESKTOP = {"width": 1280, "height": 800}

_SERIOUS_FINDINGS = """async () => {
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
    return violations
        .filter((each) => ["serious", "critical"].includes(each.impact))
        .flatMap((each) => each.nodes.map((node) => `${node.html}: ${node.failureSummary}`));
}"""
_OVERFLOW = """() => [document.documentElement, ...document.querySelectorAll("dialog[open]")]
    .some((box) => box.scrollWidth > box.clientWidth)"""
_TITLE_IS_SQUEEZED = """() => {
    const title = document.querySelector(".page-header h1");
    if (!title) return false;
    const text = document.createRange();
    text.selectNodeContents(title);
    const actions = title.closest("header").lastElementChild.getBoundingClientRect();
    const beside = actions.width > 0 && actions.top < title.getBoundingClientRect().bottom;
    return beside && text.getClientRects().length > 1;
}"""

expect.set_options(timeout=TIMEOUT_S * 1000)


class Tab:
    """`page` is Playwright's. The methods look in the open dialog, if there is one."""

    def __init__(self, page):
        self.page = page
        self.errors = []
        self._allowed = []
        page.set_default_timeout(TIMEOUT_S * 1000)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._on_console)

    def _on_console(self, message):
        error = f"{message.text} ({message.location['url']})"
        if message.type == "error" and not any(re.search(each, error) for each in self._allowed):
            self.errors.append(error)

    def allow(self, pattern):
        """Chromium logs each refused request as an error. A test names those that it provokes."""
        self._allowed.append(pattern)

    def will_lose(self, thing):
        """A page refreshes after each change, so a request for this may cross its deletion."""
        self.allow(f"status of 404.*/{thing['id']}")

    def will_lose_session(self):
        """Likewise, and by its polling, a page may have a request cross its sign-out."""
        self.allow("status of 401")

    @property
    def front(self):
        return self.page.locator("dialog[open], body:not(:has(dialog[open]))")

    def role(self, role, name):
        return self.front.get_by_role(role, name=name, exact=True)

    def field(self, label):
        return self.front.get_by_label(label, exact=True)

    def row(self, text):
        return self.front.get_by_role("listitem").filter(has_text=text)

    async def press(self, name):
        await self.role("button", name).click()

    async def follow(self, name):
        await self.role("link", name).click()

    async def fill(self, values):
        for label, value in values.items():
            field = self.field(label)
            if await field.evaluate("field => field.tagName") == "SELECT":
                await field.select_option(label=value)
            else:
                await field.fill(value)

    async def submit(self, button, values=None):
        """Fill in the dialog, send it, and wait until it has closed or made way for another."""
        await expect(self.page.get_by_role("dialog")).to_be_visible()
        dialog = await self.page.get_by_role("dialog").element_handle()
        await self.fill(values or {})
        await self.press(button)
        await dialog.wait_for_element_state("hidden")

    async def sees(self, text):
        await expect(self.front.get_by_text(text).first).to_be_visible()

    async def go(self, name):
        """Follow a link of the navigation. On a phone it may be behind "More"."""
        navigation = self.page.get_by_role("navigation")
        link = navigation.get_by_role("link", name=name, exact=True)
        more = navigation.get_by_role("button", name="More")
        await expect(self.page.get_by_role("heading", level=1)).to_be_visible()
        # A link may come after the page, and a desk has no "More".
        await expect(link.or_(more).first).to_be_visible()
        if not await link.is_visible():
            await more.click()
        await link.click()

    async def check(self, name):
        """Fail on a console error, sideways scrolling or a serious barrier in the page as it is.

        With SCREENSHOTS=FOLDER in the environment, also save FOLDER/NAME-WIDTH.png.
        """
        await expect(self.page.get_by_text("Loading…")).to_have_count(0)
        if folder := os.environ.get("SCREENSHOTS"):
            path = Path(folder) / f"{name}-{self.page.viewport_size['width']}.png"
            await self.page.screenshot(path=path, full_page=True)
        assert not await self.page.evaluate(_OVERFLOW), f"{name} scrolls sideways"
        assert not await self.page.evaluate(_TITLE_IS_SQUEEZED), f"buttons squeeze {name}'s title"
        if not await self.page.evaluate("'axe' in window"):
            await self.page.evaluate(AXE.read_text())
        assert await self.page.evaluate(_SERIOUS_FINDINGS) == []
        assert self.errors == []
