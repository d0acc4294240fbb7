import pytest

from backend_worker.automations.device_triggers import MAX_RUNS_AT_ONCE
from smarthome_core.messages.devices import DeleteDevice, ListDevices, PresenceChanged, StateChanged
from smarthome_core.messages.replacement import ReplaceHardware
from smarthome_core.messages.sessions import Description, DeviceIdentity, StoreDeclarations

OPEN, SHUT = {"open": True}, {"open": False}


@pytest.fixture
async def door(harness):
    return await harness.add_device("contact")


def opens(door, **more):
    return {"type": "state", "device_id": door.id, "property": "open", "equals": True, **more}


async def lit_for_a_while(harness, door, **more):
    lamp = await harness.add_device("light")
    on, off = ({"type": "command", "device_id": lamp.id, "set": {"on": to}} for to in (True, False))
    delay = {"type": "delay", "for_s": 300}
    return await harness.add_rule(opens(door), actions=[on, delay, off], **more)


async def test_a_hold_survives_a_restart_and_an_edit_and_fires_once(harness, door):
    rule = await harness.add_rule(opens(door, for_s=120))
    await harness.report(door, OPEN)
    await harness.wait(60)
    await harness.report(door, OPEN)
    await harness.restart()
    await harness.edit(rule, triggers=[{"type": "time", "at": "03:00"}, opens(door, for_s=120)])
    await harness.wait(59)
    assert await harness.runs(rule) == []
    await harness.wait(1)
    await harness.report(door, OPEN)
    await harness.wait(1000)
    await harness.report(door, SHUT)
    assert await harness.statuses(rule) == ["done"]


async def test_an_interrupted_hold_starts_again(harness, door):
    rule = await harness.add_rule(opens(door, for_s=120))
    await harness.report(door, OPEN)
    await harness.wait(100)
    await harness.report(door, SHUT, OPEN)
    await harness.wait(119)
    assert await harness.runs(rule) == []
    await harness.wait(1)
    assert await harness.statuses(rule) == ["done"]


@pytest.mark.parametrize(
    ("open_s", "down_s", "statuses"),
    [(5, 600, []), (200, 600, ["done"]), (200, 7200, ["missed"]), (None, 7200, ["done"])],
)
async def test_a_hold_during_downtime_is_judged_by_the_devices_own_times(
    harness, door, open_s, down_s, statuses
):
    rule = await harness.add_rule(opens(door, for_s=120))
    await harness.report(door, OPEN)
    harness.now += down_s
    if open_s:
        await harness.report(door, SHUT, ago_s=down_s - open_s)
    await harness.run_due_timers()
    assert await harness.statuses(rule) == statuses


async def test_a_backlog_in_two_batches_does_not_look_like_a_long_hold(harness, door):
    rule = await harness.add_rule(opens(door, for_s=120))
    await harness.report(door, OPEN, ago_s=600)
    await harness.wait(1)
    await harness.report(door, SHUT, ago_s=595)
    await harness.wait(600)
    assert await harness.runs(rule) == []


async def test_a_delay_survives_a_restart_and_ends_however_late(harness, door):
    rule = await lit_for_a_while(harness, door)
    await harness.report(door, OPEN)
    await harness.restart()
    await harness.edit(rule, name="Renamed")
    await harness.wait(299)
    assert await harness.statuses(rule) == ["waiting"]
    await harness.wait(86400)
    [run] = await harness.runs(rule)
    assert run.status == "done"
    assert [each.command.set for each in run.outcomes] == [{"on": True}, {"on": False}]


@pytest.mark.parametrize(
    ("mode", "at_first_end", "in_the_end"),
    [
        ("single", ["done", "skipped"], ["done", "skipped"]),
        ("restart", ["cancelled", "waiting"], ["cancelled", "done"]),
    ],
)
async def test_a_trigger_during_a_delay(harness, door, mode, at_first_end, in_the_end):
    rule = await lit_for_a_while(harness, door, mode=mode)
    await harness.report(door, OPEN)
    await harness.wait(200)
    await harness.report(door, SHUT, OPEN)
    await harness.wait(100)
    assert await harness.statuses(rule) == at_first_end
    await harness.wait(200)
    assert await harness.statuses(rule) == in_the_end


@pytest.mark.parametrize(
    "patch", [{"enabled": False}, {"actions": [{"type": "delay", "for_s": 1}]}]
)
async def test_switching_off_or_new_actions_cancel_a_waiting_run(harness, door, patch):
    rule = await lit_for_a_while(harness, door)
    await harness.report(door, OPEN)
    await harness.edit(rule, **patch)
    await harness.wait(600)
    [run] = await harness.runs(rule)
    assert (run.status, len(run.outcomes)) == ("cancelled", 1)


async def test_a_deleted_device_ends_its_hold_but_not_a_run_that_it_began(harness, door):
    held, begun = (
        await harness.add_rule(opens(door, for_s=120)),
        await lit_for_a_while(harness, door),
    )
    await harness.report(door, OPEN)
    await harness.call(DeleteDevice(device_id=door.id))
    await harness.wait(300)
    assert (await harness.statuses(held), await harness.statuses(begun)) == ([], ["done"])


@pytest.mark.parametrize(("new_state", "runs"), [(SHUT, []), (OPEN, ["done"])])
async def test_a_hold_outlasts_new_hardware_only_if_its_state_does(harness, new_state, runs):
    hub, properties = await harness.add_device("hub"), [{"key": "open", "kind": "boolean"}]
    sender = DeviceIdentity(device_id=hub.id, home_id=hub.home_id, token_version=1)
    children = [Description(child=key, properties=properties) for key in ("old", "new")]
    await harness.call(StoreDeclarations(device=sender, session_id="s", number=1, entries=children))
    named = {
        d.name: d for d in (await harness.call(ListDevices(home_id=hub.home_id, page={}))).items
    }
    rule = await harness.add_rule(opens(named["old"], for_s=120))
    await harness.report(hub, OPEN, child="old")
    await harness.report(hub, new_state, child="new")
    replacement = {"device_id": named["new"].id}
    await harness.call(ReplaceHardware(device_id=named["old"].id, replacement=replacement))
    await harness.wait(120)
    assert await harness.statuses(rule) == runs


async def test_a_device_that_returns_after_our_downtime_was_not_offline_for_long(harness, door):
    rule = await harness.add_rule({"type": "offline", "device_id": door.id, "for_s": 60})
    await harness.emit(PresenceChanged(device_id=door.id, online=False, ts=harness.now))
    harness.now += 600
    await harness.emit(PresenceChanged(device_id=door.id, online=True, ts=harness.now))
    await harness.run_due_timers()
    assert await harness.runs(rule) == []
    await harness.emit(PresenceChanged(device_id=door.id, online=False, ts=harness.now))
    await harness.wait(60)
    assert await harness.statuses(rule) == ["done"]


async def test_restored_values_fire_nothing_yet_end_a_hold(harness, door):
    async def restore(device, state, previous):
        known = {"previous": previous, "properties": device.properties}
        await harness.emit(
            StateChanged(device_id=device.id, state=state, ts=harness.now, restored=True, **known)
        )

    button = await harness.add_device("button")
    pressed = {"type": "event", "device_id": button.id, "property": "action"}
    at_once, held = (
        await harness.add_rule(opens(door), pressed),
        await harness.add_rule(opens(door, for_s=9)),
    )
    await restore(door, OPEN, SHUT)
    await restore(button, {"action": "single"}, {})
    assert await harness.runs(at_once) == []
    await harness.report(door, OPEN)
    harness.now += 60
    await restore(door, SHUT, OPEN)
    await harness.run_due_timers()
    assert await harness.runs(held) == []


async def test_a_button_press_that_arrives_hours_late_is_missed(harness):
    button = await harness.add_device("button")
    rule = await harness.add_rule({"type": "event", "device_id": button.id, "property": "action"})
    await harness.report(button, {"action": "single"}, ago_s=7200)
    await harness.report(button, {"action": "single"}, ago_s=60)
    assert await harness.statuses(rule) == ["missed", "done"]


async def test_conditions_see_each_report_of_a_batch_as_it_was(harness):
    air = await harness.add_device("climate_sensor")
    rule = await harness.add_rule(
        {"type": "state", "device_id": air.id, "property": "co2", "above": 1000, "below": 2000},
        conditions=[{"type": "state", "device_id": air.id, "property": "humidity", "below": 50}],
    )
    await harness.report(
        air,
        *({"co2": 1001}, {"co2": 1000, "humidity": 40}, {"co2": 1500}),
        *({"co2": 2000}, {"co2": 1999, "humidity": 60}, {"humidity": 10}),
    )
    assert [run.reason for run in await harness.runs(rule)] == [
        "climate_sensor has not reported humidity.",
        None,
        "climate_sensor: humidity was 60 %, not below 50 %.",
    ]


async def test_a_storm_of_triggers_is_cut_off_and_says_so(harness, door):
    rule = await harness.add_rule(*[opens(door)] * 20, actions=[{"type": "delay", "for_s": 1}])
    await harness.report(door, *[OPEN, SHUT] * (MAX_RUNS_AT_ONCE // 10))
    last = (await harness.runs(rule))[-1]
    assert last.status == "missed" and "at once" in last.reason
