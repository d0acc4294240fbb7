"""Following a job, and fetching what it made."""

import sqlalchemy as sa

from backend_worker.db.encryption import ColumnCipher
from backend_worker.db.tables.jobs import job_parts, jobs
from backend_worker.homes.access import Permission, authorize, authorize_home
from backend_worker.jobs.steps import REVISERS, present_job
from backend_worker.runtime.paging import all_where, page_of
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.registry import Request, handles, periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict, Forbidden
from smarthome_core.messages.base import Page
from smarthome_core.messages.jobs import GetJob, GetResultPart, Job, ListJobs, ResultPart

KEEP_FINISHED_S = 7 * 86400

_PART = all_where(job_parts.c.job_id).where(job_parts.c.number == sa.bindparam("number"))
_SECRETS = (
    sa.select(job_parts.c.secret)
    .where(job_parts.c.job_id == sa.bindparam("job_id"))
    .order_by(job_parts.c.number)
)


@handles(GetJob)
async def get_job(work: UnitOfWork, request: Request[GetJob]) -> Job:
    return present_job(
        (
            await authorize(
                work, request.user, jobs, request.call.job_id, Permission.VIEW, partial=True
            )
        ).row
    )


@handles(ListJobs)
async def list_jobs(work: UnitOfWork, request: Request[ListJobs]) -> Page[Job]:
    access = await authorize_home(
        work, request.user, request.call.home_id, Permission.VIEW, partial=True
    )
    if access.view.device_ids is not None:
        return Page(items=[])
    mine = sa.select(jobs).where(
        jobs.c.home_id == access.home_id, jobs.c.user_id == request.user.id
    )
    return await page_of(work, mine, request.call.page, present_job, newest_first=True)


@handles(GetResultPart)
async def get_result_part(work: UnitOfWork, request: Request[GetResultPart]) -> ResultPart:
    access = await authorize(
        work, request.user, jobs, request.call.job_id, Permission.VIEW, partial=True
    )
    job = access.row
    if job.user_id != request.user.id:
        raise Forbidden("Only the person who started a job may download its result.")
    if job.status != "done":
        raise Conflict(f"The job has no result: it is {job.status}.", code="job_not_done")
    part = await work.row(_PART, job_id=job.id, number=request.call.number)
    if part is None or part.secret is None:
        return ResultPart(text=part.text if part else "", **job._asdict())
    require_admin_scope(request.user)
    # As one part, because revising changes its length, which the first part announces.
    text = await REVISERS[job.kind](work, access, await read_secret_result(work, job.id))
    return ResultPart(
        file_name=job.file_name, file_bytes=len(text.encode()), parts=1, text=text, has_tokens=True
    )


async def read_secret_result(work: UnitOfWork, job_id: str) -> str:
    cipher = ColumnCipher.of(work.settings)
    return "".join(cipher.decrypt(part.secret) for part in await work.rows(_SECRETS, job_id=job_id))


def require_admin_scope(user: Principal) -> None:
    if user.scope != "admin":
        reason = "This result holds device tokens, so it needs a token with the scope admin."
        raise Forbidden(reason, code="insufficient_scope")


@periodic(every_s=600)
async def delete_old_jobs(work: UnitOfWork) -> bool:
    return await delete_some(work, jobs, jobs.c.finished_at < work.now - KEEP_FINISHED_S, limit=1)
