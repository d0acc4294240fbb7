import pytest
from playwright.async_api import expect
from support.fleets import make_batch
from support.rules import add_rule, runs_become, state
from support.seed_data import seed_home

SMALL_PHONE = {"width": 375, "height": 667}

_TOO_SMALL = """() => {
    const front = document.querySelector("dialog[open]") ?? document.body;
    const isInASentence = (link) => getComputedStyle(link).display === "inline"
        && [...link.parentNode.childNodes].some((node) => node.data?.trim());
    const fillsItsCard = (link) => getComputedStyle(link, "::after").position === "absolute";
    return [...front.querySelectorAll("a, button, input, select, textarea, summary")]
        .filter((each) => each.checkVisibility() && !(each.matches("a") && isInASentence(each)))
        .flatMap((each) => {
            const card = each.matches("a") && fillsItsCard(each) && each.offsetParent;
            const target = card || each.closest("label") || each;
            const { width, height } = target.getBoundingClientRect();
            return Math.min(width, height) < 43.9 ? `${width} x ${height}: ${each.outerHTML}` : [];
        });
}"""


@pytest.mark.slow
async def test_every_target_on_a_phone_fits_a_thumb(me, browse):
    seeded = await seed_home(me)
    ids, home = seeded.ids, f"/homes/{seeded.home['id']}"
    batch, [unit] = await make_batch(me)
    pages = [
        *("/claim", f"/claim?home={seeded.home['id']}#{unit['claim_code']}"),
        *("/fleet/batches", f"/fleet/batches/{batch['id']}"),
        *("/homes", "/account", "/device-types", "/new-device-type"),
        *(f"{home}/{page}" for page in ("scenes", "automations", "timeline", "notifications")),
        *(f"{home}/{page}" for page in ("members", "settings", f"devices/{ids['device_id']}")),
        f"{home}/scenes/{ids['scene_id']}",
        f"{home}/automations/{ids['automation_id']}",
        f"{home}/automations/{ids['automation_id']}/edit",
        home,
    ]
    tab = await browse(me, None, viewport=SMALL_PHONE, has_touch=True)
    found = {}
    for path in pages:
        await tab.page.goto(path)
        await expect(tab.page.get_by_role("heading", level=1)).not_to_have_text("Not found")
        await expect(tab.page.get_by_text("Loading…")).to_have_count(0)
        found[path] = await tab.page.evaluate(_TOO_SMALL)
    for button in ("More", f"Actions for {seeded.marker}", "Add a device"):
        await tab.press(button)
        found[button] = await tab.page.evaluate(_TOO_SMALL)
    assert {place: small for place, small in found.items() if small} == {}


async def test_the_sidebar_keeps_a_link_with_a_badge_on_one_line(me, home, lamp, browse):
    for _ in range(10):
        rule = await add_rule(me, home, state(lamp, "on", equals=True))
        await me.post(f"/automations/{rule['id']}/runs")
    await runs_become(me, rule, "done")
    tab = await browse(me, f"/homes/{home['id']}")
    link = tab.page.locator(".nav-link", has_text="9+")
    plain = await tab.role("link", "Scenes").bounding_box()
    assert (await link.bounding_box())["height"] <= plain["height"] + 2
    assert await link.evaluate("link => link.scrollWidth <= link.clientWidth")
    await tab.check("sidebar-badge")
