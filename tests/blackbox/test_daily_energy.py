from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from support.seed_data import METER, pair

# Read once, so that midnight cannot move the days during a test.
TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)


async def add_meter(world, me, readings, zone="UTC"):
    """Return the path of the energy of a new plug that has reported these times and values."""
    plug = await me.add_device(await me.add_home(timezone=zone), "plug")
    device = await world.connect(plug)
    for moment, value in readings:
        last = await device.start("report", state={"energy": value}, ts=moment.timestamp())
    assert "result" in await device.expect(id=last)
    await device.report({"on": True})
    return f"/devices/{plug['id']}/energy"


def days_ago(days, hour=0):
    return TODAY + timedelta(days=-days, hours=hour)


async def test_a_reset_loses_nothing_and_a_gap_is_shared_out(world, me):
    readings = [
        (days_ago(6, 8), 100),
        (days_ago(6, 9), 103),
        (days_ago(6, 10), 0.5),  # reset
        (days_ago(6, 12), 2),
        (days_ago(6, 13), 1.99),  # rounding
        (days_ago(6, 23.75), 4),
        (days_ago(5, 0.25), 1),  # reset across midnight
        (days_ago(5, 12), 3),
        (days_ago(3, 12), 11),
        (days_ago(6, 11), 1),  # arrives late
    ]
    path = await add_meter(world, me, readings)
    days = await me.items(path, limit=3)
    assert [(day["date"], day["value"], day["estimated"]) for day in days] == [
        (f"{days_ago(6):%F}", 3 + 4 + 0.5, False),
        (f"{days_ago(5):%F}", 0.5 + 2 + 2, True),
        (f"{days_ago(4):%F}", 4, True),
        (f"{days_ago(3):%F}", 2, True),
    ]
    assert days[0]["unit"] == "kWh"
    assert await me.items(path, **{"from": days[2]["date"], "to": days[2]["date"]}) == [days[2]]
    for field, value in (("property", "power"), ("from", "9999-12-31"), ("cursor", "x")):
        assert (await me.get(path, status=422, **{field: value}))["errors"][0]["field"] == field


@pytest.mark.parametrize(
    ("zone", "hours"),
    [("Europe/Berlin", 1), ("America/New_York", 1), ("Australia/Lord_Howe", 0.5)],
)
async def test_a_day_is_as_long_as_the_local_clock_makes_it(world, me, zone, hours):
    midnights = [
        days_ago(n).replace(tzinfo=ZoneInfo(zone)).astimezone(UTC) for n in range(375, 3, -1)
    ]
    odd_days = [a for a, b in pairwise(midnights) if b - a != timedelta(days=1)][-2:]
    # One kilowatt, read every five hours around both days on which the clocks changed.
    moments = [day + timedelta(hours=hour) for day in odd_days for hour in range(-7, 35, 5)]
    readings = [(each, (each - moments[0]) / timedelta(hours=1)) for each in moments]
    path = await add_meter(world, me, readings, zone)
    used = []
    for day in odd_days:
        date = f"{day.astimezone(ZoneInfo(zone)):%F}"
        used += [each["value"] for each in await me.items(path, **{"from": date, "to": date})]
    assert sorted(used) == [24 - hours, 24 + hours]


def every_ten_minutes(*values):
    return [(days_ago(2, 8 + n / 6), value) for n, value in enumerate(values)]


async def test_a_glitch_counts_for_nothing_and_is_marked(world, me):
    path = await add_meter(world, me, every_ten_minutes(4200, 4201, 0, 4201, 4202))
    [day] = await me.items(path)
    assert (day["value"], day["estimated"]) == (2, True)
    assert [(each["kind"], each["value"]) for each in day["guesses"]] == [("glitch", 0)]


async def test_a_used_plug_that_takes_over_starts_a_new_baseline(world, me, home):
    plug, start = await me.add_device(home, "plug"), days_ago(3, 8).timestamp()
    old = await world.connect(plug)
    for n, value in enumerate([10, 10.4]):
        await old.report({"energy": value}, ts=start + 600 * n)
    # A day later, when a house could have used the difference.
    new = await world.connect(await me.post(f"/devices/{plug['id']}/token"))
    for n, value in enumerate([250, 250.5]):
        await new.report({"energy": value}, ts=start + 86400 + 600 * n)
    days = await me.items(f"/devices/{plug['id']}/energy")
    assert [day["value"] for day in days] == [0.4, 0.5]
    assert [each["kind"] for each in days[1]["guesses"]] == ["new_hardware"]


async def test_a_hubs_child_that_is_replaced_starts_a_new_baseline(world, me, home):
    hub = await me.add_device(home, "hub")
    socket = await world.connect(hub)
    old, new = [await pair(me, hub, socket, key, [METER]) for key in ("old", "new")]
    for child, value in (("old", 10), ("old", 10.4), ("new", 12)):
        await socket.report({"energy": value}, child=child)
    await me.post(f"/devices/{old['id']}/replacement", {"device_id": new["id"]})
    await socket.report({"energy": 12.5}, child="new")
    days = await me.items(f"/devices/{old['id']}/energy")
    assert sum(day["value"] for day in days) == pytest.approx(0.9)
