import asyncio

from playwright.async_api import expect
from support.rules import add_rule, add_scene, runs_of
from support.seed_data import distant_schedule


async def test_a_double_click_runs_a_scene_once(me, home, lamp, browse):
    await add_scene(me, home, (lamp, {"on": True}))
    tab = await browse(me, f"/homes/{home['id']}/scenes")
    await tab.role("button", "Run Evening").hover()
    for count in (1, 2):  # The answer comes between the two.
        await tab.page.mouse.down(click_count=count)
        await tab.page.mouse.up(click_count=count)
        await tab.sees("0 of 1 confirmed")
    await tab.page.reload()
    assert len(await me.items(f"/devices/{lamp['id']}/commands")) == 1


async def test_presses_while_the_server_is_slow_run_a_rule_once(me, home, browse):
    rule = await add_rule(me, home, distant_schedule())
    tab = await browse(me, f"/homes/{home['id']}/automations/{rule['id']}")
    may_answer = asyncio.Event()

    async def hold(route):
        await may_answer.wait()
        await route.continue_()

    await tab.page.route("**/runs", hold)
    await tab.press("Run now")
    await tab.press("Run now")
    may_answer.set()
    await expect(tab.row("Run by")).to_have_count(1)
    assert len(await runs_of(me, rule)) == 1

    await tab.press("Run now")
    await expect(tab.row("Run by")).to_have_count(2)
