"""However readings are stored at the moment, they read the same."""

import asyncio
import io
import itertools
import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from whitebox.harness import Harness
from whitebox.stored_history import DAY, HOUR, add_rows, compact_on_both, counts, energy, history

from backend_worker.backup.restoring import restore
from backend_worker.backup.saving import save
from backend_worker.db.database import Database
from backend_worker.db.migrate import migrate
from backend_worker.history import compaction, scanning
from backend_worker.history.maintenance import compact
from backend_worker.readings import blocks
from backend_worker.readings.marks import MARK
from smarthome_core.messages.history import RestoreReading, StrikeReading
from smarthome_core.messages.homes import UpdateHome
from smarthome_core.messages.sessions import DeviceIdentity, Report, StoreReports
from smarthome_core.settings import Settings

pytestmark = pytest.mark.only_on("embedded", "cluster")


def random_entries(rng, start, end):
    entries, ts = [], start
    while (ts := round(ts + rng.choice([0, 0.000001, 7.3, 7.3, 420, 5000, 40_000]), 6)) < end:
        power = rng.choice([None, 0, 2000, rng.uniform(-5, 5), rng.uniform(0, 1e9)])
        choices = [{"power": power}] * 4 + [{"on": rng.random() < 0.5, "power": power}]
        choices += [{"on": True}, {MARK: rng.choice(["online", "offline"])}]
        entries.append((ts, rng.choice(choices)))
    return entries


def expected_steps(entries, key, start, end, step_of):
    """Every quarter of an hour apart, because each step is made of whole ones."""
    quarters = [(ts, {}) for ts in range(int(start // 900 + 1) * 900, int(end) + 1, 900)]
    timeline = sorted([(start, {}), *quarters, *entries, (end, {})], key=lambda each: each[0])
    steps, value, is_online = {}, None, True
    for (ts, state), (until, _) in itertools.pairwise(timeline):
        if key in state:
            value, is_online = state[key], True
        elif MARK in state:
            is_online = state[MARK] == "online"
        is_reading = state.get(key) is not None
        if start <= ts <= end and value is not None and is_online and (is_reading or until > ts):
            held_s = min(until, end) - ts
            if is_reading or held_s:
                steps.setdefault(step_of(ts), []).append((value + 0, held_s, is_reading))
    return [(ts, *summary_of(values)) for ts, values in steps.items()]


def summary_of(weighed):
    values, times, readings = zip(*weighed, strict=True)
    area = sum(value * held_s for value, held_s in zip(values, times, strict=True))
    mean = area / sum(times) if sum(times) else (min(values) + max(values)) / 2
    return pytest.approx(mean, rel=1e-6, abs=1e-6), min(values), max(values), sum(readings)


async def check_against_reference(harness, plug, entries, zone, rng):
    entries = sorted(entries, key=lambda each: each[0])

    def local(**zeroed):
        return lambda ts: datetime.fromtimestamp(ts, zone).replace(**zeroed).timestamp()

    hours = {"minute": 0, "second": 0, "microsecond": 0}
    for key in ("power", "on"):
        raw = await history(harness, plug, key, limit=rng.choice([37, 1000]))
        stored = [(ts, state[key]) for ts, state in entries if state.get(key) is not None]
        assert [(each.ts.timestamp(), repr(each.value)) for each in raw] == [
            (ts, repr(value)) for ts, value in stored
        ]
        for query, step_of in (
            ({"step_s": 2700}, lambda ts: ts // 2700 * 2700),
            ({"step_s": DAY}, lambda ts: ts // DAY * DAY),
            ({"step": "hour"}, local(**hours)),
            ({"step": "day"}, local(hour=0, **hours)),
            ({"step": "month"}, local(day=1, hour=0, **hours)),
        ):
            start = round(harness.now - rng.uniform(8, 22) * DAY, 3)
            end = round(harness.now - rng.uniform(0, 7) * DAY, 3)
            limit = rng.choice([25, 1000])
            found = await history(harness, plug, key, start, end, limit=limit, **query)
            assert [
                (each.ts.timestamp(), each.value, each.min, each.max, each.readings)
                for each in found
            ] == expected_steps(entries, key, start, end, step_of), query


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kathmandu"])
async def test_values_and_summaries_match_a_plain_reference_at_every_stage(
    harness, monkeypatch, zone
):
    # Small, so that hours have several blocks and steps end in the middle of them.
    monkeypatch.setattr(blocks, "MAX_READINGS", 5)
    monkeypatch.setattr(compaction, "VALUES_PER_STEP", 40)
    rng = random.Random(zone)
    await harness.create_home(timezone=zone)
    plug, entries = await harness.add_device("plug"), []
    for _ in ("on time", "late"):
        added = random_entries(rng, harness.now - 20 * DAY, harness.now)
        await add_rows(harness, plug.id, added)
        entries += added
        await check_against_reference(harness, plug, entries, ZoneInfo(zone), rng)
        await compact_on_both(harness)
        rows, in_blocks, _ = await counts(harness)
        assert rows < 30 < in_blocks
        await check_against_reference(harness, plug, entries, ZoneInfo(zone), rng)

    moved_to = "America/St_Johns"
    await harness.call(UpdateHome(home_id=harness.home.id, patch={"timezone": moved_to}))
    await check_against_reference(harness, plug, entries, ZoneInfo(moved_to), rng)


async def test_energy_is_the_same_from_rows_and_from_summaries(harness):
    rng, plug = random.Random(1), await harness.add_device("plug")
    entries, count, used = [], 4200.0, 0.0
    for minute in range(0, 6 * 1440, 2):
        step = rng.choice([0, 0.01, 0.05]) if minute else 0
        used += step
        count = step if minute in (3000, 7000) else count + step
        glitch = {700: 0, 702: 0, 1438: 0, 2000: 9e6, 5000: 65535, 6000: 0}.get(minute)
        ts = harness.now // DAY * DAY - 7 * DAY + 60 * minute
        entries.append((ts, {"energy": round(count, 2) if glitch is None else glitch}))
    await add_rows(harness, plug.id, [*entries, (entries[355][0] + 1, {MARK: "new_token"})])
    from_rows = await energy(harness, plug, limit=2)
    assert sum(day.value for day in from_rows) == pytest.approx(used)
    await compact_on_both(harness)
    assert await energy(harness, plug) == from_rows


async def test_compaction_goes_on_after_a_kill_and_reads_are_whole_meanwhile(harness, monkeypatch):
    monkeypatch.setattr(compaction, "VALUES_PER_STEP", 100)
    plug = await harness.add_device("plug")
    start = harness.now - 3 * DAY
    await add_rows(harness, plug.id, [(start + 60 * n, {"power": n}) for n in range(3000)])
    for left in (2500, 1500):
        task = asyncio.create_task(compact(harness.workers[0]))
        while (await counts(harness))[0] > left:
            assert [each.value for each in await history(harness, plug, "power")] == [*range(3000)]
        task.cancel()
        await asyncio.wait([task])
        await harness.restart()
    await compact_on_both(harness)
    assert (await counts(harness))[0] <= 70
    assert [each.value for each in await history(harness, plug, "power")] == [*range(3000)]
    steps = await history(harness, plug, "power", end=start + 3000 * 60 - 1, step="hour")
    assert [each.value for each in steps] == pytest.approx([60 * n + 29.5 for n in range(50)], 1e-3)


async def test_a_backlog_that_is_sent_again_after_compaction_counts_once(harness):
    plug = await harness.add_device("plug")
    identity = DeviceIdentity(device_id=plug.id, home_id=plug.home_id, token_version=1)
    entries = [
        Report(identity=f"seq a {n}", ts=harness.now - (9 - n) * HOUR, state={"power": n})
        for n in range(10)
    ]
    for _ in range(2):
        assert not any(await harness.call(StoreReports(device=identity, entries=entries)))
        await compact_on_both(harness)
        assert (await counts(harness))[1] == 8
        assert [each.value for each in await history(harness, plug, "power")] == [*range(10)]


async def test_a_reading_in_a_block_is_struck_out_and_restored(harness):
    plug, start = await harness.add_device("plug"), harness.now - DAY
    values = [10, 10, 9000, 10, 10, 10]
    entries = [(start + 600 * n, {"power": value}) for n, value in enumerate(values)]
    await add_rows(harness, plug.id, [*entries, (harness.now, {"power": 10})])
    await compact_on_both(harness)

    async def highest():
        first = [each.max for each in await history(harness, plug, "power", step="month")]
        await compact_on_both(harness)
        assert [each.max for each in await history(harness, plug, "power", step="month")] == first
        return first

    spike = (await history(harness, plug, "power"))[2]
    reading = {"property": "power", "ts": spike.ts.isoformat()}
    struck = await harness.call(StrikeReading(device_id=plug.id, reading=reading))
    assert await highest() == [10]
    await harness.call(RestoreReading(struck_reading_id=struck.id))
    assert await highest() == [9000]


async def test_blocks_and_summaries_pass_through_a_backup(database_url, tmp_path):
    urls = [f"sqlite:///{tmp_path / 'first.db'}", database_url, f"sqlite:///{tmp_path / 'last.db'}"]
    await migrate(Database(urls[0]))

    async def read(harness):
        summary = await history(harness, plug, "power", step="hour")
        return await counts(harness), await history(harness, plug, "power"), summary

    async with Harness(urls[0]).running() as harness:
        plug = await harness.add_device("plug")
        entries = random_entries(random.Random(0), harness.now - 40 * DAY, harness.now)
        await add_rows(harness, plug.id, entries)
        await compact_on_both(harness)
        original = await read(harness)
        assert min(original[0][1:]) > 40
        for source, harness.url in itertools.pairwise(urls):
            file = io.BytesIO()
            await save(Settings(database_url=source, secret_key="key"), file, demo_password=None)
            file.seek(0)
            await restore(Settings(database_url=harness.url, secret_key="key"), file)
            await harness.restart()
            assert await read(harness) == original


async def test_a_new_boot_is_no_repeat_even_if_its_clock_starts_at_the_same_time(harness):
    lamp, start = await harness.add_device("light"), harness.now - DAY
    identity = DeviceIdentity(device_id=lamp.id, home_id=lamp.home_id, token_version=1)
    for boot, seq, hours, is_on in (("a", 1, 0, True), ("a", 2, 2, False), ("b", 1, 0, True)):
        times = {"ts": start + hours * HOUR, "received_at": harness.now}
        entry = Report(identity=f"{boot}{seq}", state={"on": is_on}, boot=boot, seq=seq, **times)
        await harness.call(StoreReports(device=identity, entries=[entry]))
        await compact_on_both(harness)
    assert [each.value for each in await history(harness, lamp, "on")] == [True, False, True]


async def test_a_dead_probe_is_recorded_once(harness):
    plug = await harness.add_device("plug")
    identity = DeviceIdentity(device_id=plug.id, home_id=plug.home_id, token_version=1)
    entries = [
        Report(identity=str(n), ts=harness.now - 60 + n, **values)
        for n, values in enumerate(
            [{"state": {"power": 1}}, *[{"state": {}, "unread": ["power"]}] * 9] * 2
        )
    ]
    await harness.call(StoreReports(device=identity, entries=entries))
    assert (await counts(harness))[0] == 4 + 1  # And a mark: it is not connected.


async def test_a_days_energy_is_the_same_in_every_window(harness, monkeypatch):
    monkeypatch.setattr(scanning, "MAX_WINDOW_BYTES", 1)
    plug, start = await harness.add_device("plug"), harness.now - 12 * DAY
    values = {0: 4200, 1: 4201, 2: 0, 240: 4201, 241: 4202, 270: 4203}
    await add_rows(harness, plug.id, [(start + HOUR * n, {"energy": v}) for n, v in values.items()])
    await compact_on_both(harness)
    days = await energy(harness, plug)
    assert sum(day.value for day in days) == pytest.approx(3)
    assert await energy(harness, plug, limit=1) == days
    assert await energy(harness, plug, **{"from": days[5].date}) == days[5:]
