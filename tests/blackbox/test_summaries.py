"""Summaries weigh time, follow the home's calendar, and leave out what is struck out."""

import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from support.sharing import join
from support.waiting import eventually

HOUR = 3600


def at(ts):
    return datetime.fromtimestamp(ts, UTC).isoformat()


async def steps(me, device, key, start, end=None, **step):
    period = {"from": at(start)} | ({"to": at(end)} if end else {})
    return await me.items(f"/devices/{device['id']}/history", property=key, **period, **step)


async def test_a_value_counts_for_as_long_as_it_held(world, me, home):
    plug, start = await me.add_device(home, "plug"), (time.time() // HOUR - 5) * HOUR
    device = await world.connect(plug)
    await device.report({"power": 0, "on": False}, ts=start - 600)
    for second in range(54 * 60, HOUR, 20):
        await device.report({"power": 2000, "on": True}, ts=start + second)
    await device.report({"power": 0, "on": False}, ts=start + HOUR)
    for step in ({"step": "hour"}, {"step_s": HOUR}):
        for key, means in (("power", [200, 0, 0]), ("on", [0.1, 0, 0])):
            hours = await steps(me, plug, key, start, start + 3 * HOUR - 1, **step)
            assert [each["value"] for each in hours] == means
            assert [each["readings"] for each in hours] == [18, 1, 0]


async def test_a_restored_value_that_differs_ends_the_one_that_held(world, me, lamp):
    device, start = await world.connect(lamp), (time.time() // HOUR - 5) * HOUR
    await device.report({"on": True, "brightness": 9}, ts=start)
    await device.report({"on": False, "brightness": 9}, ts=start + HOUR, restored=True)
    for key, hours in (("on", 1), ("brightness", 3)):
        assert len(await steps(me, lamp, key, start, start + 3 * HOUR - 1, step="hour")) == hours


async def test_a_short_event_shows_and_an_old_setting_holds(world, me, lamp):
    device, now = await world.connect(lamp), time.time()
    await device.report({"on": False, "brightness": 40}, ts=now - 72 * HOUR)
    await device.report({"on": True}, ts=now // HOUR * HOUR - 5 * HOUR + 7)
    await device.report({"on": False}, ts=now // HOUR * HOUR - 5 * HOUR + 9)
    hours = await steps(me, lamp, "on", now - 24 * HOUR, step="hour")
    assert sum(each["max"] for each in hours) == 1
    assert {e["value"] for e in await steps(me, lamp, "brightness", now - HOUR, step_s=60)} == {40}


async def test_nothing_holds_while_a_device_is_offline(world, me, sensor):
    device, start = await world.connect(sensor), time.time()
    await device.report({"co2": 400})
    await device.close()
    await me.until(f"/devices/{sensor['id']}", online=False)
    left_at = time.time()
    await eventually(lambda: time.time() > left_at + 2)
    assert await steps(me, sensor, "co2", left_at, step_s=1) == []
    await world.connect(sensor)
    await me.until(f"/devices/{sensor['id']}", online=True)
    seconds = {
        datetime.fromisoformat(each["ts"]).timestamp()
        for each in await steps(me, sensor, "co2", start, step_s=1)
    }
    assert min(seconds) < left_at < max(seconds) and int(left_at) + 1 not in seconds


async def test_steps_follow_the_homes_calendar(world, me):
    zone = ZoneInfo("Australia/Brisbane")
    sensor = await me.add_device(await me.add_home(timezone=zone.key), "climate_sensor")
    today = datetime.now(zone).replace(hour=0, minute=0, second=0, microsecond=0)
    monday = today - timedelta(days=today.weekday() + 7)
    device, start = await world.connect(sensor), monday.timestamp()
    for hour in range(0, 48, 6):
        await device.report({"temperature": 10 if hour < 24 else 30}, ts=start + hour * HOUR)

    async def summary(**step):
        found = await steps(me, sensor, "temperature", start, start + 48 * HOUR - 1e-3, **step)
        return [(datetime.fromisoformat(each["ts"]), round(each["value"], 3)) for each in found]

    assert await summary(step="day") == [(monday, 10), (monday + timedelta(days=1), 30)]
    assert await summary(step="week") == [(monday, 20)]
    assert (await summary(step="month"))[0][0] == monday.replace(day=1)
    assert [ts.astimezone(UTC).hour for ts, _ in await summary(step_s=24 * HOUR)] == [0, 0, 0]
    for query in ({"step": "year"}, {"step": "day", "step_s": 60}):
        await me.get(f"/devices/{sensor['id']}/history", status=422, property="co2", **query)


@pytest.mark.parametrize(
    ("spreadsheet", "line"),
    [
        (None, '{utc},{id},"\'=1,2",21.5,,,,true,'),
        ("decimal_point", '{local},{id},"\'=1,2",21.5,,,,true,'),
        ("decimal_comma", "{local};{id};'=1,2;21,5;;;;true;"),
    ],
)
async def test_an_export_for_a_spreadsheet(world, me, spreadsheet, line):
    home = await me.add_home(timezone="Asia/Kolkata")
    sensor = await me.add_device(home, "climate_sensor", "=1,2")
    moment = datetime.now(UTC).replace(microsecond=0)
    values = {"temperature": 21.5, "occupancy": True}
    await (await world.connect(sensor)).report(values, ts=moment.timestamp())
    body = {"spreadsheet": spreadsheet} if spreadsheet else None
    job = await me.post(f"/homes/{home['id']}/exports", body)
    await me.until(f"/jobs/{job['id']}", status="done")
    file = (await me.http.get(f"/jobs/{job['id']}/result")).content
    assert file.startswith(b"\xef\xbb\xbftime" if spreadsheet else b"time,")
    local = moment.astimezone(ZoneInfo("Asia/Kolkata"))
    times = {"utc": f"{moment:%FT%TZ}", "local": f"{local:%F %T}"}
    assert file.decode().split("\r\n")[1:] == [line.format(id=sensor["id"], **times), ""]


async def test_a_member_strikes_out_a_wrong_reading_and_restores_it(world, me, home, sensor):
    member, path = await join(me, home, "member"), f"/devices/{sensor['id']}"
    device, start = await world.connect(sensor), time.time() - 60
    await device.report({"temperature": 20, "co2": 400}, ts=start)
    await device.report({"temperature": 85, "co2": 410}, ts=start + 30)
    wrong = (await me.items(f"{path}/history", property="temperature"))[1]
    reading = {"property": "temperature", "ts": wrong["ts"]}

    async def shown():
        hours = await steps(me, sensor, "temperature", start, step="hour")
        return (
            (await me.get(path))["state"]["temperature"],
            max(each["max"] for each in hours),
            await me.history(sensor, "temperature"),
            [(row["temperature"], row["co2"]) for row in await me.export(home)],
        )

    struck = await member.post(f"{path}/struck-readings", reading, status=201)
    assert await shown() == (20, 20, [20], [("20", "400"), ("", "410")])
    assert await member.post(f"{path}/struck-readings", reading) == struck
    assert await me.items(f"{path}/struck-readings") == [struck] and struck["value"] == 85
    await member.post(f"{path}/struck-readings", reading | {"property": "humidity"}, status=422)
    await member.delete(f"/struck-readings/{struck['id']}", status=204)
    assert await shown() == (85, 85, [20, 85], [("20", "400"), ("85", "410")])
