"""How a feature declares a kind of job, and starts one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from backend_worker.db.schema import Row
from backend_worker.db.tables.jobs import jobs
from backend_worker.homes.access import Access
from backend_worker.runtime.paging import as_model
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.bus import topology
from smarthome_core.errors import TooMany
from smarthome_core.ids import new_id
from smarthome_core.messages.base import Cause
from smarthome_core.messages.jobs import Job, JobReport, RunJob

ANNOUNCE_AGAIN_AFTER_S = 3.0
MAX_UNFINISHED_PER_HOME = 50

present_job = as_model(Job)


@dataclass(frozen=True)
class Step:
    progress: float
    checkpoint: dict[str, Any] | None
    """What the next step finds in `job.checkpoint`. `None` ends the job."""
    text: str = ""
    """Appended to the result."""
    text_is_secret: bool = False
    """Such a result is stored encrypted, and its kind needs `revises_results`."""
    report: JobReport | None = None


StepFunction = Callable[[UnitOfWork, Row], Awaitable[Step]]
JOB_KINDS: dict[str, StepFunction] = {}
Reviser = Callable[[UnitOfWork, Access, str], Awaitable[str]]
REVISERS: dict[str, Reviser] = {}


def runs_jobs(kind: str) -> Callable[[StepFunction], StepFunction]:
    """Do the next short step of a job. What it writes commits with its checkpoint, so once.

    Raising a `PlatformError` fails the job with that message.
    """
    return lambda step: JOB_KINDS.setdefault(kind, step)


def revises_results(kind: str) -> Callable[[Reviser], Reviser]:
    """Bring a secret result up to date each time that it is downloaded."""
    return lambda reviser: REVISERS.setdefault(kind, reviser)


def file_name_for(subject: str, home: Access, now: float, *more: str) -> str:
    moment = datetime.fromtimestamp(now, ZoneInfo(home.row.timezone))
    return "-".join((subject, f"{moment:%Y-%m-%d-%H%M}", *more)) + ".csv"


async def start_job(
    work: UnitOfWork, user: Principal, home: Access, kind: str, parameters: Any, subject: str
) -> Job:
    unfinished = sa.select(sa.func.count()).where(
        jobs.c.home_id == home.home_id, jobs.c.due_at.is_not(None)
    )
    if await work.value(unfinished) >= MAX_UNFINISHED_PER_HOME:
        raise TooMany(f"This home already has {MAX_UNFINISHED_PER_HOME} unfinished jobs.")
    job_id = new_id()
    row = await work.insert(
        jobs,
        id=job_id,
        home_id=home.home_id,
        user_id=user.id,
        cause=user.cause.model_dump(),
        kind=kind,
        parameters=parameters,
        file_name=file_name_for(subject, home, work.now, job_id[-4:]),
        status="queued",
        due_at=work.now + ANNOUNCE_AGAIN_AFTER_S,
        created_at=work.now,
    )
    announce_job(work, row.id)
    return present_job(row)


def cause_of(job: Row, user_name: str) -> Cause:
    """For what a step writes down. A job that an earlier release started has no `cause`."""
    return Cause(**job.cause) if job.cause else Cause(kind="user", id=job.user_id, name=user_name)


def announce_job(work: UnitOfWork, job_id: str) -> None:
    work.notify(topology.JOBS.route, RunJob(job_id=job_id))
