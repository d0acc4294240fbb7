import asyncio
import csv
import time
from datetime import UTC, datetime

import pytest
from support.deployments import SMARTHOME, smarthome
from support.waiting import eventually


def rfc3339(ts):
    return datetime.fromtimestamp(ts, UTC).isoformat()


@pytest.fixture
async def start(world, sensor):
    """The sensor has reported 0, 1, ... 11, a minute apart, from the returned time on."""
    start = (time.time() // 3600 - 2) * 3600
    device = await world.connect(sensor)
    ids = [await device.start("report", state={"co2": n}, ts=start + 60 * n) for n in range(12)]
    await device.expect(id=ids[-1])
    return start


async def test_history_has_ranges_pages_and_steps(me, sensor, start):
    period = {"from": rfc3339(start + 120), "to": rfc3339(start + 360)}
    assert await me.history(sensor, "co2", limit=2, **period) == [2, 3, 4, 5, 6]
    path = f"/devices/{sensor['id']}/history"
    steps = await me.items(path, property="co2", step_s=300, limit=1, to=rfc3339(start + 1199))
    assert [(s["min"], s["value"], s["max"], s["readings"]) for s in steps] == [
        (0, 2, 4, 5),
        (5, 7, 9, 5),
        (10, pytest.approx(10.8), 11, 2),
        (11, 11, 11, 0),
    ]
    assert datetime.fromisoformat(steps[1]["ts"]).timestamp() == start + 300
    for field, value in (
        ("property", "radon"),
        ("from", "noon"),
        ("from", "2030"),
        ("to", "0.5"),
        ("cursor", "nan_1"),
        ("step_s", 0),
    ):
        problem = await me.get(path, status=422, **{"property": "co2", field: value})
        assert problem["errors"][0]["field"] == field


@pytest.mark.parametrize("limit", [1, 2, 3, 1000])
async def test_steps_are_whole_and_pages_full_across_gaps(world, me, sensor, limit):
    start = (time.time() // 60 - 30_000) * 60
    minutes = [0, 1, 2, 3, 5, 9, 2000, 2001, 29_000]
    device = await world.connect(sensor)
    await device.report({"humidity": 40}, ts=start - 6000)
    for minute in minutes:
        for second, value in ((0, minute), (20, minute + 2), (40, None)):
            await device.report({"co2": value}, ts=start + 60 * minute + second)
    path, query = f"/devices/{sensor['id']}/history", {"property": "co2", "step_s": 60}
    first_page = await me.get(path, limit=limit, **query)
    assert len(first_page["items"]) == min(limit, len(minutes))
    assert await me.history(sensor, "co2", step_s=60, limit=limit) == [m + 1 for m in minutes]


async def test_an_export_is_a_job_that_any_replica_serves(world, me, home, sensor, lamp, start):
    await (await world.connect(lamp)).report({"on": True})
    job = await me.post(f"/homes/{home['id']}/exports", {"from": rfc3339(start + 600)}, status=202)
    assert (job["status"], job["progress"]) == ("queued", 0)
    rows = await me.job_rows(job)
    assert sorted((row["device"], row["co2"], row["on"]) for row in rows) == [
        ("Lamp", "", "true"),
        ("Sensor", "10", ""),
        ("Sensor", "11", ""),
    ]
    assert (await me.get(f"/jobs/{job['id']}"))["progress"] == 1
    downloads = [await me.http.get(f"/jobs/{job['id']}/result") for _ in range(6)]
    assert len({download.text for download in downloads}) == 1
    if world.deployment.kind == "cluster":
        assert len({download.headers["X-Served-By"] for download in downloads}) == 3


async def replay(world, device, file, *flags):
    url, token = world.deployment.url, device["token"]
    arguments = ("simulate", "--replay", file, "--url", url, "--device-token", token, *flags)
    done = await asyncio.to_thread(smarthome, *arguments)
    return done.stdout + done.stderr


async def test_a_replayed_file_ends_now_and_names_what_it_left_out(world, me, sensor, tmp_path):
    file = tmp_path / "log.csv"
    file.write_text(
        "date,Temperature,Lux,Note\n2015-02-04 10:00,20.5,3,a\n2015-02-04 11:00,21,4,b\n"
    )
    assert "Note" in await replay(world, sensor, file, "--map", "Lux=illuminance")
    points = await me.items(f"/devices/{sensor['id']}/history", property="illuminance")
    first, last = (datetime.fromisoformat(point["ts"]).timestamp() for point in points)
    assert last - first == pytest.approx(3600, abs=1) and last == pytest.approx(time.time(), abs=60)
    assert await me.history(sensor, "temperature") == [20.5, 21]


async def test_an_offices_week_comes_back_whole(world, me, home, sensor, shared_data):
    file = shared_data / "sensors" / "occupancy_datatraining.csv"
    with file.open() as lines:
        recorded = list(csv.DictReader(lines))
    await replay(world, sensor, file, "--map", "Light=illuminance")
    exported = await me.export(home)
    assert len(recorded) == len(exported) == 8143
    for column in ("Temperature", "Humidity", "CO2", "Light", "Occupancy"):
        key = "illuminance" if column == "Light" else column.lower()
        expected = [float(row[column]) for row in recorded]
        assert await me.history(sensor, key) == expected
        cells = [{"true": 1, "false": 0}.get(row[key], row[key]) for row in exported]
        assert list(map(float, cells)) == expected


async def test_simulated_devices_connect_report_and_obey(world, me, home):
    flags = ("--url", world.deployment.url, "--token", me.token, "--devices", "6")
    command = [*SMARTHOME, "simulate", *flags, "--duration", "60"]
    process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.DEVNULL)

    async def all_reporting():
        homes = await me.items("/homes")
        devices = [d for h in homes for d in await me.items(f"/homes/{h['id']}/devices")]
        return len(devices) == 6 and all(d["online"] and d["state"] for d in devices) and devices

    try:
        light = next(each for each in await eventually(all_reporting) if each["type"] == "light")
        assert (await me.command(light, {"brightness": 33}, wait_s=4))["status"] == "confirmed"
    finally:
        process.terminate()
        await process.wait()
