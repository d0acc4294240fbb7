import asyncio
import csv
import tempfile
from itertools import pairwise

import pytest
from support import deployments
from support.people import World
from support.rules import NOTIFY, add_rule, add_scene, command, runs_become, runs_of, state
from support.sharing import join
from support.waiting import eventually


async def notifications(person, home):
    return await person.items(f"/homes/{home['id']}/notifications")


async def test_a_door_left_open_lights_the_lamp_for_a_while(world, me, home, lamp):
    door = await me.add_device(home, "contact")
    light, contact = await world.connect(lamp), await world.connect(door)
    scene = await add_scene(me, home, (lamp, {"on": False}))
    rule = await add_rule(
        me,
        home,
        state(door, "open", equals=True, for_s=0.2),
        command(lamp, on=True),
        {"type": "delay", "for_s": 0.2},
        {"type": "scene", "scene_id": scene["id"]},
        NOTIFY,
    )
    viewer = await me.watch(home)
    await contact.report({"open": True})
    await viewer.expect(type="automation_run", status="done")
    await me.until(f"/devices/{lamp['id']}", state={"on": False})
    [run] = await runs_of(me, rule)
    assert [each["command"]["status"] for each in run["outcomes"]] == ["confirmed", "confirmed"]
    assert [each["params"]["state"]["on"] for each in light.commands] == [True, False]
    assert [(n["title"], n["message"]) for n in await notifications(me, home)] == [("Rule", "Look")]
    assert (await me.get(f"/automations/{rule['id']}"))["last_run"]["id"] == run["id"]


async def test_each_crossing_runs_once_though_every_report_comes_twice(world, me, home, sensor):
    rule = await add_rule(me, home, state(sensor, "co2", above=1000))
    for _ in range(2):
        device = await world.connect(sensor)
        sent = [
            await device.start("report", state={"co2": value}, boot="b", seq=seq)
            for seq, value in enumerate([900, 1000, 1001, 1200, 999] * 20)
        ]
        for each in sent:
            assert "result" in await device.expect(id=each)
    assert [run["occurrence"]["value"] for run in await runs_of(me, rule)] == [1001] * 20
    assert len(await notifications(me, home)) == 20


async def test_timers_that_both_workers_find_due_fire_once(world, me, home, sensor):
    trigger = state(sensor, "occupancy", equals=True, for_s=0.3)
    delay = {"type": "delay", "for_s": 0.1}
    rules = [await add_rule(me, home, trigger, delay, NOTIFY) for _ in range(10)]
    await (await world.connect(sensor)).report({"occupancy": True})
    for rule in rules:
        await runs_become(me, rule, "done")
    assert len(await notifications(me, home)) == 10


async def test_every_press_of_a_button_counts_and_so_does_going_offline(world, me, home):
    button = await me.add_device(home, "button")
    single = state(button, "action", equals="single")
    rules = [
        await add_rule(me, home, trigger)
        for trigger in (
            single | {"type": "event"},
            single,
            {"type": "offline", "device_id": button["id"]},
        )
    ]
    device = await world.connect(button)
    for action in ("single", "single", "long"):
        await device.report({"action": action})
    assert [len(await runs_of(me, rule)) for rule in rules] == [2, 2, 0]
    await device.close()
    await runs_become(me, rules[2], "done")


async def test_a_failed_action_stops_no_other(me, home, lamp):
    plug = await me.add_device(home, "plug")
    actions = command(plug, on=True), command(lamp, on=True)
    rule = await add_rule(me, home, {"type": "time", "at": "07:00"}, *actions, enabled=False)
    await me.delete(f"/devices/{plug['id']}")
    run = await me.post(f"/automations/{rule['id']}/runs", status=202)
    assert (run["status"], run["reason"]) == ("failed", "Action 1 failed. The device was deleted.")
    assert run["outcomes"][1]["command"]["status"] == "queued"
    assert run["cause"]["id"] == me.id


@pytest.mark.parametrize("reports_first", [False, True])
async def test_rules_that_set_each_other_off_are_stopped_and_reported(
    world, me, home, lamp, reports_first
):
    """Much hardware reports a change before it answers the command."""
    rules = [
        await add_rule(
            me, home, state(lamp, "on", equals=was), command(lamp, on=not was), name=name
        )
        for name, was in (("Off again", True), ("On again", False))
    ]
    device = await world.connect(lamp, auto_confirm=False)
    await device.report({"on": True})
    for turn in range(6):
        answered = [each["id"] for each in device.commands[:turn]]
        asked = await device.expect(lambda m, old=answered: m["id"] not in old, method="set")
        if reports_first:
            await device.report(asked["params"]["state"])
        await device.confirm(asked)
    runs = await runs_become(me, rules[0], "done", "done", "done", "loop")
    assert "“Off again” and “On again” kept setting each other off" in runs[-1]["reason"]
    assert len(await me.items(f"/devices/{lamp['id']}/commands")) == 6
    assert [each["message"] for each in await notifications(me, home)] == [runs[-1]["reason"]]


async def test_a_person_who_keeps_trying_is_no_loop(world, me, home, lamp):
    rule = await add_rule(me, home, state(lamp, "on", equals=True), command(lamp, on=False))
    device = await world.connect(lamp)
    for _ in range(5):
        await device.report({"on": True})
        await me.until(f"/devices/{lamp['id']}", state={"on": False})
    await runs_become(me, rule, *["done"] * 5)


async def test_a_rule_names_only_what_its_own_home_has(me, home, lamp):
    cottage = await me.add_home("Cottage")
    theirs = await me.add_device(cottage)
    scene = await add_scene(me, cottage, (theirs, {"on": True}))
    rule = await add_rule(me, home, state(lamp, "on", equals=True))
    for section, part, field in [
        ("triggers", state(theirs, "on", equals=True), "device_id"),
        ("triggers", {"type": "offline", "device_id": theirs["id"]}, "device_id"),
        ("conditions", state(theirs, "on", equals=True), "device_id"),
        ("actions", command(theirs, on=True), "device_id"),
        ("actions", {"type": "scene", "scene_id": scene["id"]}, "scene_id"),
        ("actions", {"type": "webhook", "webhook_id": "unknown"}, "webhook_id"),
    ]:
        created = await add_rule(me, home, rule["triggers"][0], status=422, **{section: [part]})
        changed = await me.patch(f"/automations/{rule['id']}", {section: [part]}, status=422)
        assert created["errors"][0]["field"] == f"{section}.0.{field}"
        assert changed["errors"] == created["errors"]
    assert await me.items(f"/homes/{home['id']}/automations") == [rule]


async def test_a_rule_that_could_never_work_is_refused_by_its_field(me, home, lamp):
    for trigger, field in [
        ({"type": "moon"}, ".type"),
        ({"type": "time", "at": "24:00"}, ".at"),
        ({"type": "time", "at": "07:00", "days": []}, ".days"),
        ({"type": "sun", "event": "sunset"}, ".type"),
        (state(lamp, "on"), ""),
        (state(lamp, "brightness", above=50, below=40), ""),
        (state(lamp, "colour", equals=1), ".property"),
        (state(lamp, "on", equals=1), ".equals"),
        (state(lamp, "on", above=0), ".above"),
        (state(lamp, "on", equals=True, for_s=-1), ".for_s"),
        (state(lamp, "on", equals=True, for_seconds=1), ".for_seconds"),
        (state(lamp, "on", equals=True) | {"type": "event"}, ".property"),
    ]:
        problem = await add_rule(me, home, trigger, status=422)
        assert [error["field"] for error in problem["errors"]] == [f"triggers.0{field}"]
    assert await me.items(f"/homes/{home['id']}/automations") == []


@pytest.mark.parametrize("ending", ["removed", "demoted"])
async def test_a_former_members_rules_stop_until_someone_adopts_them(world, me, home, lamp, ending):
    member = await join(me, home)
    trigger, delay = state(lamp, "on", equals=True), {"type": "delay", "for_s": 600}
    theirs, mine = await add_rule(member, home, trigger, delay), await add_rule(me, home, trigger)
    device = await world.connect(lamp)
    await device.report({"on": True})
    membership = f"/homes/{home['id']}/members/{member.id}"
    await (
        me.delete(membership) if ending == "removed" else me.patch(membership, {"role": "viewer"})
    )
    await device.report({"on": False})
    await device.report({"on": True})
    await runs_become(me, theirs, "cancelled")
    await runs_become(me, mine, "done", "done")
    path = f"/automations/{theirs['id']}"
    assert "can no longer manage" in (await me.get(path))["disabled_reason"]
    adopted = await me.patch(path, {"enabled": True})
    assert (adopted["author_id"], adopted["disabled_reason"]) == (me.id, None)


async def test_a_recording_gives_as_many_runs_as_it_has_upward_crossings(
    deployment, me, home, sensor, shared_data
):
    file = shared_data / "sensors" / "occupancy_datatraining.csv"
    readings = [float(row["CO2"]) for row in csv.DictReader(file.read_text().splitlines())]
    crossings = [now for before, now in pairwise(readings) if before <= 1000 < now]
    rule = await add_rule(me, home, state(sensor, "co2", above=1000))
    replay = ("simulate", "--url", deployment.url, "--replay", file)
    await asyncio.to_thread(deployments.smarthome, *replay, "--device-token", sensor["token"])
    runs = await runs_become(me, rule, *["done"] * len(crossings))
    assert crossings and [run["occurrence"]["value"] for run in runs] == crossings


@pytest.mark.slow
@pytest.mark.timeout(400)
@pytest.mark.only_on("embedded", "cluster")
async def test_holds_and_delays_outlive_a_restart_of_everything_which_fires_no_rule(deployment):
    start = getattr(deployments, deployment.kind)
    with tempfile.TemporaryDirectory(prefix="smarthome-test-") as folder:
        with start(data_dir=folder) as first:
            # Its sockets stay open while the deployment stops.
            before = World(first)
            me = await before.register()
            home = await me.add_home()
            door = await me.add_device(home, "contact")
            opens = state(door, "open", equals=True)
            held = await add_rule(me, home, opens | {"for_s": 20})
            delayed = await add_rule(me, home, opens, {"type": "delay", "for_s": 20}, NOTIFY)
            gone = await add_rule(me, home, {"type": "offline", "device_id": door["id"]})
            await (await before.connect(door)).report({"open": True})
        await before.cleanup.aclose()
        with start(data_dir=folder) as second:
            after = World(second)
            async with after.cleanup:
                await after.connect(door)
                me = after.visitor(me.token)
                await eventually(lambda: runs_of(me, held), timeout=60)
                await runs_become(me, held, "done")
                await runs_become(me, delayed, "done")
                assert await runs_of(me, gone) == []
                assert len(await notifications(me, home)) == 2
