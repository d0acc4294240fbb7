"""What the API says came of a run, a command or a delivery is what did."""

from datetime import datetime

import pytest
from support.receivers import receiving
from support.rules import NOTIFY, add_rule, add_scene, command, runs_of, state
from support.waiting import eventually


async def run_once(me, home, lamp, *actions):
    rule = await add_rule(me, home, state(lamp, "brightness", above=99), *actions)
    await me.post(f"/automations/{rule['id']}/runs")
    return rule


async def result_becomes(me, rule, result):
    """On the rule and on the timeline. Return the run."""

    async def has_it():
        return (await me.get(f"/automations/{rule['id']}"))["last_run"]["result"] == result

    await eventually(has_it)
    run = (await runs_of(me, rule))[-1]
    entries = await me.items(f"/homes/{rule['home_id']}/timeline")
    assert run["result"] == result and run in [each.get("run") for each in entries]
    return run


async def test_a_result_follows_the_commands(world, me, home, lamp):
    expiring = await run_once(me, home, lamp, command(lamp, on=True) | {"ttl_s": 0.2})
    run = await result_becomes(me, expiring, "failed")
    assert run["status"] == "done" and run["result_reason"].startswith("Lamp: Its time ran out")

    device = await world.connect(lamp, auto_confirm=False)
    rule = await run_once(me, home, lamp, command(lamp, on=True))
    await result_becomes(me, rule, "pending")
    await device.send(id=(await device.expect(method="set"))["id"], error={"message": "Too hot."})
    assert (await result_becomes(me, rule, "failed"))["result_reason"] == "Lamp: Too hot."

    device.auto_confirm = True
    await me.post(f"/automations/{rule['id']}/runs")
    assert (await result_becomes(me, rule, "succeeded"))["result_reason"] is None


async def test_a_deleted_devices_command_is_not_called_unsent(world, me, home, lamp):
    await world.connect(spare := await me.add_device(home))
    rule = await run_once(me, home, lamp, command(spare, on=True))
    await result_becomes(me, rule, "succeeded")
    await me.delete(f"/devices/{spare['id']}")
    assert (await result_becomes(me, rule, "unknown"))["outcomes"][0]["record_deleted"]


async def test_a_rule_that_gets_other_commands_withdraws_those_that_wait(me, home, lamp):
    rule = await run_once(me, home, lamp, command(lamp, on=True))
    path = f"/automations/{rule['id']}"
    await me.patch(path, {"actions": [command(lamp, on=True), NOTIFY]})
    await result_becomes(me, rule, "pending")
    await me.patch(path, {"actions": [command(lamp, on=False)]})
    await result_becomes(me, rule, "cancelled")


async def test_each_step_has_its_time_and_result(world, me, home, lamp):
    await world.connect(lamp)
    scene = await add_scene(me, home, (spare := await me.add_device(home), {"on": True}))
    later = [{"type": "delay", "for_s": 0.5}, {"type": "scene", "scene_id": scene["id"]}]
    rule = await add_rule(
        me, home, state(lamp, "brightness", above=99), command(lamp, on=True), *later
    )
    await me.delete(f"/devices/{spare['id']}")
    await me.post(f"/automations/{rule['id']}/runs")
    # The last step fails the run even while the first one's answer is on its way.
    await me.until(f"/devices/{lamp['id']}", state={"on": True})
    run = await result_becomes(me, rule, "failed")
    assert [step["result"] for step in run["steps"]] == ["succeeded", "succeeded", "failed"]
    first, _, last = (datetime.fromisoformat(step["ts"]) for step in run["steps"])
    assert (last - first).total_seconds() >= 0.5 and run["outcomes"][0]["step"] == 0
    assert run["result_reason"] == "The scene has no devices."
    assert (await me.post(f"/scenes/{scene['id']}/runs"))["result"] == "failed"


@pytest.mark.only_on("embedded", "cluster")
@pytest.mark.parametrize("kind", ["webhooks", "ntfy-topics"])
async def test_a_failing_destination_shows_on_itself_and_on_the_run(me, home, lamp, kind):
    with receiving() as receiver:
        receiver.statuses = [410]
        body = {"name": "Phone", "url": f"{receiver.url}/topic"}
        made = await me.post(f"/homes/{home['id']}/{kind}", body)
        path, call = f"/{kind}/{made['id']}", {"type": "webhook", "webhook_id": made["id"]}
        rule = await run_once(me, home, lamp, call if kind == "webhooks" else NOTIFY)
        run = await result_becomes(me, rule, "failed")
        assert run["result_reason"] == "Phone: The server answered 410."
        assert (await me.get(path))["last_error"] == "The server answered 410."
        await me.post(f"/automations/{rule['id']}/runs")
        await result_becomes(me, rule, "succeeded")
        assert (await me.get(path))["last_error"] is None


async def test_a_new_view_knows_of_waiting_and_failed_commands(me, home, lamp):
    other = await me.add_device(home)
    waiting = await me.command(lamp, {"on": True})
    expired = await me.command(other, {"on": True}, ttl_s=0.1, wait_s=4)
    assert (await me.watch(home)).snapshot["commands"] == [waiting, expired]


@pytest.mark.parametrize("how", ["switched off", "deleted"])
async def test_a_rule_that_is_stopped_withdraws_its_commands(world, me, home, lamp, how):
    rule = await run_once(me, home, lamp, command(lamp, on=True))
    path = f"/automations/{rule['id']}"
    assert [each["name"] for each in (await me.get(f"{path}/consequences"))["items"]] == ["Lamp"]
    await (me.delete(path) if how == "deleted" else me.patch(path, {"enabled": False}))
    [withdrawn] = await me.items(f"/devices/{lamp['id']}/commands")
    assert (withdrawn["status"], withdrawn["reason"]) == ("cancelled", f"The automation was {how}.")


async def test_every_view_hears_when_a_hold_ends_or_the_inbox_is_read(world, me, home, lamp):
    rule = await add_rule(me, home, state(lamp, "on", equals=True) | {"for_s": 600})
    device, viewer = await world.connect(lamp), await me.watch(home)
    for is_on in (True, False):
        await device.report({"on": is_on})
        await viewer.expect(type="outdated", list="automations")
    await me.post(f"/automations/{rule['id']}/runs")
    posted = (await viewer.expect(type="notification"))["notification"]
    await me.post("/notifications/read", {"home_id": home["id"], "up_to": posted["id"]})
    await viewer.expect(type="outdated", list="notifications")
