"""A device's clock does not decide what is true now."""

import time
from datetime import UTC, datetime, timedelta

import pytest
from support.rules import add_rule, runs_become, runs_of, state


async def state_of(me, device):
    return (await me.get(f"/devices/{device['id']}"))["state"]


@pytest.mark.parametrize("slow_s", [5, 1800, 400 * 86400])
async def test_a_leak_counts_after_a_reboot_with_a_slow_clock(world, me, home, slow_s):
    sensor = await me.add_device(home, "leak_sensor")
    rule = await add_rule(me, home, state(sensor, "leak", equals=True))
    await (await world.connect(sensor)).report({"leak": False}, ts=time.time(), boot="a", seq=7)
    rebooted = await world.connect(sensor)
    await rebooted.report({"leak": True}, ts=time.time() - slow_s, boot="b", seq=1)
    assert await state_of(me, sensor) == {"leak": True}
    await runs_become(me, rule, "done")
    await rebooted.report({"leak": False}, ts=time.time() - slow_s, boot="b", seq=2)
    assert await state_of(me, sensor) == {"leak": False}
    assert await me.history(sensor, "leak") == [False, True, False]


async def test_a_clock_that_is_set_back_within_a_boot_hides_nothing(world, me, sensor):
    device = await world.connect(sensor)
    for seq, offset_s in enumerate([200, 0, -3600, -3600, 0]):
        await device.report({"co2": seq}, ts=time.time() + offset_s, boot="a", seq=seq)
        assert await state_of(me, sensor) == {"co2": seq}
    assert await me.history(sensor, "co2") == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("slow_s", [5, 600])
async def test_an_answer_without_a_time_hides_no_later_report(world, me, lamp, slow_s, numbered):
    device = await world.connect(lamp)
    for seq in range(2):
        assert (await me.command(lamp, {"on": True}, wait_s=4))["status"] == "confirmed"
        order = {"boot": "a", "seq": seq} if numbered else {}
        await device.report({"on": False}, ts=time.time() - slow_s, **order)
        assert await state_of(me, lamp) == {"on": False}
    assert await me.history(lamp, "on") == [True, False, True, False]


@pytest.mark.parametrize("slow_s", [20, 1800])
async def test_a_slow_buttons_press_runs_its_rule(world, me, home, slow_s):
    button = await me.add_device(home, "button")
    trigger = {"type": "event", "device_id": button["id"], "property": "action"}
    rule = await add_rule(me, home, trigger)
    device = await world.connect(button)
    await device.report({"battery": 90}, ts=time.time() - slow_s, boot="a", seq=1)
    await device.report({"action": "single"}, ts=time.time() - slow_s, boot="a", seq=2)
    await runs_become(me, rule, "done")


@pytest.mark.parametrize("order", ["none", "same boot", "earlier boot"])
async def test_a_backlog_that_arrives_late_goes_to_history_alone(world, me, home, order):
    sensor = await me.add_device(home, "leak_sensor")
    rule = await add_rule(me, home, state(sensor, "leak", equals=True))
    device, now = await world.connect(sensor), time.time()

    async def report(leak, ago_s, boot, seq):
        boot = boot if order == "earlier boot" else "a"
        numbers = {} if order == "none" else {"boot": boot, "seq": seq}
        await device.report({"leak": leak}, ts=now - ago_s, **numbers)

    await report(False, 7200, "a", 1)
    await report(False, 0, "b", 9)
    await report(True, 3600, "a", 2)
    await report(True, 1800, "a", 3)
    assert await state_of(me, sensor) == {"leak": False}
    assert await me.history(sensor, "leak") == [False, True, True, False]
    assert await runs_of(me, rule) == []


async def test_a_time_condition_goes_by_the_homes_clock(world, me, home):
    door, now = await me.add_device(home, "contact"), datetime.now(UTC)
    window = {"after": f"{now - timedelta(hours=1):%H:%M}"}
    window |= {"type": "time", "before": f"{now + timedelta(hours=1):%H:%M}"}
    rule = await add_rule(me, home, state(door, "open", equals=True), conditions=[window])
    device = await world.connect(door)
    for seq, is_open in enumerate([False, True]):
        await device.report({"open": is_open}, ts=time.time() - 5 * 3600, boot="a", seq=seq)
    await runs_become(me, rule, "done")
