"""Jobs on the same two workers and controlled clock as the automations."""

from backend_worker.jobs import runner
from backend_worker.jobs.steps import JOB_KINDS, Step
from smarthome_core.bus import wire
from smarthome_core.messages.history import StartExport
from smarthome_core.messages.jobs import GetJob, RunJob
from smarthome_core.tasks import Tasks


async def status_after(harness, monkeypatch, step, claims, has_late_calls=lambda: False):
    job = await harness.call(StartExport(home_id=harness.home.id, period={}))
    for kind in JOB_KINDS:
        monkeypatch.setitem(JOB_KINDS, kind, step)
    async with Tasks() as tasks:
        for _ in range(claims):
            jobs = runner.JobRunner(harness.workers[0], tasks, has_late_calls)
            await jobs.take([wire.Notification("RunJob", wire.body_of(RunJob(job_id=job.id)))])
            harness.now += runner.CLAIM_S + 1
    return (await harness.call(GetJob(job_id=job.id))).status


async def test_a_step_that_always_times_out_fails_its_job(harness, monkeypatch):
    async def step(work, job):
        raise TimeoutError

    assert await status_after(harness, monkeypatch, step, runner.MAX_EXPIRED_CLAIMS + 1) == "failed"


async def test_a_job_that_gets_on_between_faults_finishes(harness, monkeypatch):
    steps, attempts = 2 * runner.MAX_EXPIRED_CLAIMS, set()

    async def step(work, job):
        if job.attempt in attempts:
            raise TimeoutError
        attempts.add(job.attempt)
        return Step(0.5, {} if len(attempts) < steps else None)

    assert await status_after(harness, monkeypatch, step, steps) == "done"


async def test_a_job_waits_for_late_calls_to_catch_up(harness, monkeypatch):
    monkeypatch.setattr(runner, "MAX_PAUSE_S", 60)
    late, left_at_step = [False, True, True], []

    async def step(work, job):
        left_at_step.append(len(late))
        return Step(1, None)

    assert await status_after(harness, monkeypatch, step, 1, late.pop) == "done"
    assert left_at_step == [0]


async def test_a_job_finishes_although_calls_are_always_late(harness, monkeypatch):
    async def step(work, job):
        return Step(1, None)

    assert await status_after(harness, monkeypatch, step, 1, lambda: True) == "done"
