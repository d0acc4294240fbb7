"""Dead letters on both databases. A patched handler stands in for the bug."""

import asyncio
from dataclasses import replace

import pytest

from backend_worker.jobs import runner
from backend_worker.jobs.steps import JOB_KINDS
from backend_worker.runtime.dead_letters import dead_letter
from backend_worker.runtime.registry import OPERATIONS
from smarthome_core.bus import wire
from smarthome_core.errors import Conflict, NotFound
from smarthome_core.ids import new_id
from smarthome_core.messages.admin import ListDeadLetters, ReplayDeadLetter, ReplayDeadLetters
from smarthome_core.messages.devices import GetDevice
from smarthome_core.messages.history import StartExport
from smarthome_core.messages.homes import DeleteHome
from smarthome_core.messages.jobs import GetJob, RunJob
from smarthome_core.messages.sessions import DeviceIdentity, Report, StoreReports
from smarthome_core.tasks import Tasks

pytestmark = pytest.mark.only_on("embedded", "cluster")


async def crash(*_):
    raise KeyError("planted")


async def letters(harness):
    return (await harness.call(ListDeadLetters(page={}))).items


async def run_job(harness, job):
    """Return its status afterwards."""
    async with Tasks() as tasks:
        wake = wire.Notification("RunJob", wire.body_of(RunJob(job_id=job.id)))
        await runner.JobRunner(harness.workers[0], tasks).take([wake])
    return (await harness.call(GetJob(job_id=job.id))).status


async def bury_report(harness, device, identity, state):
    sender = DeviceIdentity(device_id=device.id, home_id=device.home_id, token_version=1)
    harness.now += 1
    call = StoreReports(
        device=sender, entries=[Report(identity=identity, ts=harness.now, state=state)]
    )
    async with harness.workers[0].work() as work:
        await dead_letter(work, call, KeyError("planted"), source=new_id(), target=None)


async def test_a_job_s_replay_says_whether_its_step_still_fails(harness, monkeypatch):
    job = await harness.call(StartExport(home_id=harness.home.id, period={}))
    with monkeypatch.context() as bug:
        bug.setitem(JOB_KINDS, "export", crash)
        assert await run_job(harness, job) == "failed"
        [letter] = await letters(harness)
        assert (letter.home_name, letter.device_name) == ("Home", None)
        with pytest.raises(Conflict, match=r"still fails.*planted"):
            await harness.call(ReplayDeadLetter(letter_id=letter.id))
        assert await run_job(harness, job) == "failed"
        assert [(each.id, each.tries) for each in await letters(harness)] == [(letter.id, 4)]

    await harness.call(ReplayDeadLetter(letter_id=letter.id))
    assert await run_job(harness, job) == "done"
    assert (await harness.call(GetJob(job_id=job.id))).error is None
    assert await letters(harness) == []


async def test_a_repeated_report_is_one_letter_that_names_its_device(harness):
    lamp = await harness.add_device("light")
    for _ in range(9):
        await bury_report(harness, lamp, "seq boot 1", {"on": True})
    [letter] = await letters(harness)
    assert (letter.home_name, letter.device_name, letter.tries) == ("Home", "light", 27)
    await harness.call(DeleteHome(home_id=harness.home.id))
    assert await letters(harness) == []
    await bury_report(harness, lamp, "seq boot 2", {"on": True})
    assert (await letters(harness))[0].device_id is None


async def test_of_two_replays_at_once_one_finds_the_letter_gone(harness):
    await bury_report(harness, await harness.add_device("light"), "1", {"on": True})
    replay = ReplayDeadLetter(letter_id=(await letters(harness))[0].id)
    ends = await asyncio.gather(harness.call(replay), harness.call(replay), return_exceptions=True)
    assert {type(each) for each in ends} == {type(None), NotFound}


async def test_letters_are_replayed_together_and_each_on_its_own(harness, monkeypatch):
    sensor = await harness.add_device("climate_sensor")
    for number, state in enumerate([{"co2": 1}, {"co2": "high"}, {"co2": 3}]):
        await bury_report(harness, sensor, str(number), state)
    replay_all = ReplayDeadLetters(letters={"ids": [each.id for each in await letters(harness)]})
    with monkeypatch.context() as bug:
        bug.setitem(OPERATIONS, "StoreReports", replace(OPERATIONS["StoreReports"], run=crash))
        assert len((await harness.call(replay_all)).failed) == len(await letters(harness)) == 3

    outcome = await harness.call(replay_all)
    [refused] = await letters(harness)
    assert len(outcome.replayed) == 2 and [each.id for each in outcome.failed] == [refused.id]
    assert "co2" in refused.error.lower()
    assert (await harness.call(GetDevice(device_id=sensor.id))).state == {"co2": 3}
