"""Jobs on the same two workers and controlled clock as the automations."""

from unittest.mock import AsyncMock

from backend_worker.jobs import runner
from backend_worker.jobs.steps import JOB_KINDS, Step
from smarthome_core.bus import wire
from smarthome_core.messages.history import StartExport
from smarthome_core.messages.jobs import GetJob, RunJob
from smarthome_core.tasks import Tasks


async def status_after(harness, monkeypatch, step, claims, yield_to_calls=None):
    job = await harness.call(StartExport(home_id=harness.home.id, period={}))
    for kind in JOB_KINDS:
        monkeypatch.setitem(JOB_KINDS, kind, step)
    async with Tasks() as tasks:
        for _ in range(claims):
            harness.workers[0].yield_to_calls = yield_to_calls or AsyncMock()
            jobs = runner.JobRunner(harness.workers[0], tasks)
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


async def test_a_job_yields_to_calls_before_each_step(harness, monkeypatch):
    yield_to_calls, yields_at_step = AsyncMock(), []

    async def step(work, job):
        yields_at_step.append(yield_to_calls.await_count)
        return Step(0.5, {} if len(yields_at_step) < 3 else None)

    assert await status_after(harness, monkeypatch, step, 1, yield_to_calls) == "done"
    assert yields_at_step == [1, 2, 3]
