import math
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from astral import Observer

from backend_worker.automations.schedule import Place, next_due
from smarthome_core.errors import Conflict
from smarthome_core.messages.homes import UpdateHome
from smarthome_core.messages.rules import SunTrigger, TimeTrigger

# Zone, local time, and its runs in UTC on the day before, the day of and the day after a change.
CLOCK_CHANGES = [
    ("Europe/Berlin", "02:30", "2027-03-27T01:30 2027-03-28T01:00 2027-03-29T00:30"),
    ("Europe/Berlin", "02:30", "2027-10-30T00:30 2027-10-31T00:30 2027-11-01T01:30"),
    ("America/New_York", "02:30", "2027-03-13T07:30 2027-03-14T07:00 2027-03-15T06:30"),
    ("America/New_York", "01:30", "2027-11-06T05:30 2027-11-07T05:30 2027-11-08T06:30"),
    ("Australia/Lord_Howe", "02:15", "2027-10-01T15:45 2027-10-02T15:30 2027-10-03T15:15"),
    ("Australia/Lord_Howe", "01:45", "2027-04-02T14:45 2027-04-03T14:45 2027-04-04T15:15"),
]


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.mark.parametrize(("zone", "at", "runs"), CLOCK_CHANGES)
async def test_a_skipped_or_repeated_time_runs_once_on_two_workers(harness, zone, at, runs):
    expected = [utc(each) for each in runs.split()]
    harness.now = expected[0].timestamp() - 3600
    await harness.create_home(timezone=zone)
    rule = await harness.add_rule({"type": "time", "at": at})
    for moment in expected:
        harness.now = moment.timestamp() - 3600
        await harness.live(hours=3)
        await harness.restart()
    assert [(run.ts, run.status) for run in await harness.runs(rule)] == [
        (moment, "done") for moment in expected
    ]


@pytest.mark.parametrize(("zone", "_", "runs"), CLOCK_CHANGES)
def test_every_time_of_day_is_due_when_the_wall_clock_first_reaches_it(zone, _, runs):
    place, change = Place(ZoneInfo(zone), None), utc(runs.split()[1]).timestamp()
    minutes = [change + 60 * n for n in range(-300, 3000)]
    readings = [(ts, f"{place.local(ts):%F %H:%M}") for ts in minutes]
    day = place.local(change).date()
    for minute in range(0, 1440, 15):
        at = f"{minute // 60:02}:{minute % 60:02}"
        today, tomorrow = (
            next(ts for ts, reading in readings if reading >= f"{each} {at}")
            for each in (day, day + timedelta(days=1))
        )
        trigger = TimeTrigger(type="time", at=at)
        for asked_at in (today - 3600, today - 0.5):
            assert next_due(trigger, place, asked_at) == today, at
        for asked_at in (today, today + 0.5, today + 1500, today + 3000):
            assert next_due(trigger, place, asked_at) == tomorrow, at


async def test_days_are_the_homes_own(harness):
    await harness.create_home(timezone="Pacific/Auckland")  # There it is already Tuesday, 01:00.
    rule = await harness.add_rule({"type": "time", "at": "07:00", "days": ["sun", "tue"]})
    assert rule.next_at == utc("2027-01-04T18:00")
    await harness.wait(6 * 3600)
    assert await harness.next_at(rule) == utc("2027-01-09T18:00")


async def test_downtime_is_caught_up_within_the_window_and_otherwise_recorded(harness):
    rule = await harness.add_rule({"type": "time", "at": "13:00"})
    patient = await harness.add_rule({"type": "time", "at": "13:00"}, catch_up_s=7200)
    await harness.wait(2 * 86400 + 3600 + 899)
    assert await harness.statuses(rule) == ["missed", "missed", "done"]
    await harness.wait(86400 + 2)
    late = (await harness.runs(rule))[-1]
    assert (late.status, late.occurrence.ts) == ("missed", utc("2027-01-07T13:00"))
    assert "15 min" in late.reason
    assert await harness.statuses(patient) == ["missed", "missed", "done", "done"]


async def test_runs_that_are_caught_up_keep_their_order(harness):
    lamp = await harness.add_device("light")
    off, on = [
        await harness.add_rule(
            {"type": "time", "at": at},
            actions=[{"type": "command", "device_id": lamp.id, "set": {"on": value}}],
        )
        for at, value in (("12:10", False), ("12:05", True))
    ]
    await harness.wait(900)
    fates = [(await harness.runs(rule))[0].outcomes[0].command.status for rule in (on, off)]
    assert fates == ["superseded", "queued"]


async def test_timers_wait_until_the_outage_grace_ends(harness):
    rule = await harness.add_rule({"type": "time", "at": "12:01"})
    for worker in harness.workers:
        worker.healthy_between = (harness.now + 100, math.inf)
    await harness.wait(99)
    assert await harness.runs(rule) == []
    await harness.wait(1)
    assert await harness.statuses(rule) == ["done"]


async def test_a_new_zone_moves_a_schedule_and_time_switched_off_is_not_missed(harness):
    rule = await harness.add_rule({"type": "time", "at": "18:00"})
    await harness.call(UpdateHome(home_id=harness.home.id, patch={"timezone": "Europe/Berlin"}))
    assert await harness.next_at(rule) == utc("2027-01-04T17:00")
    assert (await harness.edit(rule, enabled=False)).next_at is None
    await harness.wait(86400)
    assert (await harness.edit(rule, enabled=True)).next_at == utc("2027-01-05T17:00")
    await harness.run_due_timers()
    assert await harness.runs(rule) == []


async def test_time_day_and_sun_conditions_say_what_stopped_the_run(harness):
    await harness.create_home(timezone="Europe/Berlin", latitude=52.52, longitude=13.4)
    button = await harness.add_device("button")
    rule = await harness.add_rule(
        {"type": "event", "device_id": button.id, "property": "action"},
        conditions=[
            {"type": "time", "after": "22:00", "before": "06:00"},
            {"type": "day", "days": ["mon", "tue"]},
            {"type": "sun", "up": False},
        ],
    )
    for moment in ("21T21:59", "21T22:00", "22T00:00", "22T05:59", "22T06:00", "23T01:00"):
        harness.set_clock(f"2027-06-{moment}+02:00")
        await harness.report(button, {"action": "single"})
    assert [run.reason for run in await harness.runs(rule)] == [
        "It was 21:59, not between 22:00 and 06:00.",
        None,
        None,
        "The sun was up.",
        "It was 06:00, not between 22:00 and 06:00.",
        "It was a Wednesday.",
    ]


async def test_half_an_hour_before_sunset_in_los_angeles(harness):
    harness.set_clock("2027-06-21T12:00-07:00")
    await harness.create_home(timezone="America/Los_Angeles", latitude=34.05, longitude=-118.24)
    rule = await harness.add_rule({"type": "sun", "event": "sunset", "offset_s": -1800})
    await harness.live(hours=9)
    [run] = await harness.runs(rule)
    assert run.status == "done"
    assert abs(run.occurrence.ts - utc("2027-06-22T02:38")) < timedelta(minutes=2)


@pytest.mark.parametrize(
    "parts",
    [
        {"triggers": [{"type": "sun", "event": "sunset"}]},
        {"conditions": [{"type": "sun", "up": False}]},
    ],
)
async def test_a_home_keeps_its_location_while_a_rule_needs_it(harness, parts):
    await harness.create_home(latitude=52.52, longitude=13.4)
    rule = await harness.add_rule({"type": "time", "at": "18:00"}, name="At dusk", **parts)
    forget = UpdateHome(home_id=harness.home.id, patch={"longitude": None})
    with pytest.raises(Conflict, match="At dusk"):
        await harness.call(forget)
    assert await harness.next_at(rule) == rule.next_at
    await harness.edit(rule, enabled=False)
    assert (await harness.call(forget)).longitude is None


def test_in_the_polar_night_the_next_sunrise_is_in_january():
    tromso = Place(ZoneInfo("Europe/Oslo"), Observer(69.65, 18.96))
    due = next_due(SunTrigger(type="sun", event="sunrise"), tromso, utc("2027-12-10").timestamp())
    assert date(2028, 1, 14) <= tromso.local(due).date() <= date(2028, 1, 17)


@pytest.mark.parametrize(
    ("zone", "observer"),
    [("Atlantic/Reykjavik", Observer(64.15, -21.94)), ("UTC", Observer(34.05, -100))],
)
def test_a_sunset_that_drifts_across_midnight_comes_once_a_day(zone, observer):
    place, sunsets = Place(ZoneInfo(zone), observer), [utc("2027-01-01").timestamp()]
    for _ in range(366):
        sunsets.append(next_due(SunTrigger(type="sun", event="sunset"), place, sunsets[-1]))
    assert all(abs(later - earlier - 86400) < 300 for earlier, later in pairwise(sunsets[1:]))
