"""What a screen says happened is what happened, in every tab and after a reload."""

import pytest
from playwright.async_api import expect
from support.receivers import add_webhook, receiving
from support.rules import NOTIFY, add_rule, add_scene, command, state


async def test_a_refused_command_fails_its_run_everywhere(world, me, home, lamp, browse, screen):
    device = await world.connect(lamp, auto_confirm=False)
    steps = (NOTIFY, {"type": "delay", "for_s": 0.2}, command(lamp, on=True))
    rule = await add_rule(me, home, state(lamp, "brightness", above=99), *steps)
    tab = await browse(me, f"/homes/{home['id']}/automations")
    await tab.sees("Has not run yet")
    await me.post(f"/automations/{rule['id']}/runs")
    asked = await device.expect(method="set")
    await tab.sees("waiting")
    await device.send(id=asked["id"], error={"message": "Too hot."})
    await tab.sees("Lamp: Too hot.")
    await tab.check("failed-rule-list")
    for name, path in (("rule", f"automations/{rule['id']}"), ("timeline", "timeline")):
        await tab.page.goto(f"/homes/{home['id']}/{path}")
        await expect(tab.row("After the delay").locator(".badge").first).to_have_text("failed")
        await tab.check(f"failed-{name}")

    await me.delete(f"/automations/{rule['id']}")
    await tab.sees("Rule (deleted)")
    await expect(tab.role("link", "Rule")).to_have_count(0)


@pytest.mark.slow
async def test_a_failing_webhook_shows_in_settings_and_on_its_rule(me, home, lamp, browse):
    with receiving() as receiver:
        receiver.statuses = [410]
        hook = await add_webhook(me, home, receiver.url)
        call = {"type": "webhook", "webhook_id": hook["id"]}
        rule = await add_rule(me, home, state(lamp, "on", equals=True), call)
        settings = await browse(me, f"/homes/{home['id']}/settings")
        await settings.sees("Hook")
        tab = await browse(me, f"/homes/{home['id']}/automations/{rule['id']}")
        await tab.press("Run now")
        await tab.sees("The server answered 410.")
        await expect(settings.row("Hook")).to_contain_text("Failing")
        await settings.check("failing-webhook")
        await tab.press("Run now")
        await expect(settings.row("Hook")).not_to_contain_text("Failing")


async def test_a_waiting_command_shows_in_another_tab_and_after_a_reload(me, home, lamp, browse):
    tab = await browse(me, f"/homes/{home['id']}")
    switch = tab.role("switch", "Lamp: Power")
    await tab.sees("Lamp")
    waiting = await me.command(lamp, {"on": True})
    for _ in range(2):
        await tab.sees("Waiting for it to connect, until")
        await expect(switch).to_be_checked()
        await tab.page.reload()
    await me.delete(f"/commands/{waiting['id']}", status=200)
    await expect(switch).not_to_be_checked()
    await me.command(lamp, {"on": True}, ttl_s=0.1)
    for _ in range(2):
        await tab.sees("Not done: Its time ran out")
        await tab.page.reload()


async def test_withdrawing_your_own_command_is_no_error(me, home, lamp, browse):
    tab = await browse(me, f"/homes/{home['id']}/devices/{lamp['id']}")
    await tab.role("switch", "Lamp: Power").click()
    await tab.page.get_by_role("button", name="Withdraw").click()
    await tab.sees("cancelled")
    await expect(tab.role("switch", "Lamp: Power")).not_to_be_checked()
    assert await tab.page.locator(".toast, span.error").all_inner_texts() == []


async def test_a_lost_reply_is_not_called_a_failure(world, me, home, lamp, browse):
    async def lose_reply(route):
        await route.fetch()
        await route.abort()

    await world.connect(lamp)
    tab = await browse(me, f"/homes/{home['id']}")
    tab.allow("ERR_FAILED")
    await tab.page.route("**/commands", lose_reply)
    # The next command leaves only once the first has been given up.
    async with tab.page.expect_request(lambda sent: sent.post_data == '{"set":{"on":false}}'):
        await tab.role("switch", "Lamp: Power").click()
        await tab.sees("Confirmed")
        await tab.role("switch", "Lamp: Power").click()
    await me.until(f"/devices/{lamp['id']}", state={"on": False})
    assert await tab.page.locator(".toast, span.error").all_inner_texts() == []
    await tab.page.unroute_all(behavior="ignoreErrors")


async def test_a_scene_run_from_the_home_view_names_its_devices(world, me, home, lamp, browse):
    await world.connect(lamp)
    await add_scene(me, home, (lamp, {"on": True}))
    tab = await browse(me, f"/homes/{home['id']}")
    await tab.press("Run Evening")
    await expect(tab.row("Lamp: on")).to_contain_text("confirmed")


async def test_another_tab_follows_a_hold_and_the_inbox(world, me, home, lamp, browse):
    rule = await add_rule(me, home, state(lamp, "on", equals=True) | {"for_s": 60})
    device = await world.connect(lamp)
    tab = await browse(me, f"/homes/{home['id']}/automations/{rule['id']}")
    await tab.sees("Has not run yet")
    await device.report({"on": True})
    await tab.sees("in a moment")
    await device.report({"on": False})
    await expect(tab.page.get_by_text("in a moment")).to_have_count(0)

    await tab.press("Run now")
    badge = tab.page.get_by_role("navigation").locator(".badge")
    await expect(badge).to_have_text("1")
    await (await browse(me, f"/homes/{home['id']}/notifications")).press("Mark all as read")
    await expect(badge).to_have_count(0)
