"""One bad value does not cost a report its good ones."""

import time

import pytest
from support.rules import add_rule, runs_become, state


async def test_null_is_no_reading_and_hides_no_frost(world, me, home, sensor):
    rule = await add_rule(me, home, state(sensor, "temperature", below=4))
    device = await world.connect(sensor)
    await device.report({"temperature": 9, "humidity": 50})
    await device.report({"temperature": 3, "humidity": None})
    await device.report({"humidity": None})
    await runs_become(me, rule, "done")
    assert (await me.get(f"/devices/{sensor['id']}"))["state"] == {"temperature": 3, "humidity": 50}
    assert await me.history(sensor, "humidity") == [50]
    rows = await me.export(home)
    assert [(row["temperature"], row["humidity"]) for row in rows] == [("9", "50"), ("3", "")]


@pytest.mark.parametrize(
    "bad", [{"rssi": -60}, {"on": "yes"}, {"energy": -1}, {"on": [1]}, {"no key": 1, "on": {}}]
)
async def test_good_values_are_kept_and_the_others_are_named(world, me, home, bad):
    plug = await me.add_device(home, "plug")
    device, ts = await world.connect(plug), time.time()
    for _ in ("sent", "sent again"):
        answer = await device.call("report", state=bad | {"power": 5}, ts=ts)
        data = answer["error"]["data"]
        assert (data["kept"], data["retry"]) == (["power"], False)
        assert sorted(each["field"] for each in data["errors"]) == [f"state.{key}" for key in bad]
    assert (await me.get(f"/devices/{plug['id']}"))["state"] == {"power": 5}
    assert await me.history(plug, "power") == [5]


async def test_an_answer_with_a_bad_value_still_confirms_its_command(world, me, lamp):
    device = await world.connect(lamp, auto_confirm=False)
    command = await me.command(lamp, {"on": True})
    asked = await device.expect(method="set")
    await device.send(id=asked["id"], result={"state": {"on": True, "brightness": None, "x": 1}})
    await me.until(f"/commands/{command['id']}", status="confirmed")
    assert (await me.get(f"/devices/{lamp['id']}"))["state"] == {"on": True}
