"""The import job. Each step adds some rows' devices, and commits them with those rows' results."""

import asyncio
import itertools
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import users
from backend_worker.db.tables.homes import memberships
from backend_worker.devices.records import check_not_a_template
from backend_worker.homes.access import (
    MEMBER_COLUMNS,
    MEMBERS,
    Permission,
    authorize_home,
    has_permission,
    view_of,
)
from backend_worker.imports.device_list import Entry, read_devices
from backend_worker.imports.importer import Importer
from backend_worker.imports.serials import SerialCell, doubt_about_zeros
from backend_worker.jobs.steps import Step, cause_of, runs_jobs, start_job
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Forbidden, printable
from smarthome_core.messages.imports import StartImport
from smarthome_core.messages.jobs import Job, JobReport
from smarthome_core.spreadsheets import csv_text

# The home is locked during a step, so its reports and commands wait for this many rows.
ROWS_PER_STEP = 40
MAX_PROBLEMS_REPORTED = 20
HEADER = ("line", "name", "type", "room", "result", "message", "device_id", "token")

_IMPORTER = (
    sa.select(users.c.name, *MEMBER_COLUMNS)
    .select_from(MEMBERS.join(users, users.c.id == memberships.c.user_id))
    .where(memberships.c.home_id == sa.bindparam("home_id"), users.c.id == sa.bindparam("user_id"))
    .where(has_permission(Permission.MANAGE))
)


@handles(StartImport)
async def start_import(work: UnitOfWork, request: Request[StartImport]) -> Job:
    user, call = request.user, request.call
    # Not yet locked: reading is slow.
    await authorize_home(work, user, call.home_id, Permission.VIEW, partial=True)
    table = await asyncio.to_thread(read_devices, call.devices.csv, call.home_id)
    access = await authorize_home(work, user, call.home_id, Permission.MANAGE, partial=True)
    check_not_a_template(access.kind)
    parameters = {
        "entries": [list(entry) for entry in table.entries],
        "ignored": printable(", ".join(table.ignored_columns), 200),
        "doubt": doubt_about_zeros(SerialCell(e.line, e.type, e.serial) for e in table.entries),
    }
    return await start_job(work, request.user, access, "import", parameters, subject="import")


@runs_jobs("import")
async def import_step(work: UnitOfWork, job: Row) -> Step:
    await work.lock_homes([job.home_id])
    member = await work.row(_IMPORTER, home_id=job.home_id, user_id=job.user_id, now=work.now)
    if member is None:
        raise Forbidden("Whoever started this import may no longer add devices to the home.")
    cause = cause_of(job, member.name)
    importer = await Importer(work, job, cause, view_of(member, work.now)).load()
    entries = job.parameters["entries"]
    done = job.checkpoint["done"] if job.checkpoint else 0
    report = JobReport(**job.report) if job.report else _first_report(job.parameters)
    lines: list[tuple[str | int, ...]] = [] if done else [HEADER]
    for entry in itertools.starmap(Entry, entries[done : done + ROWS_PER_STEP]):
        outcome = await importer.take(entry)
        lines.append((entry.line, entry.name, entry.type, entry.room, *outcome))
        report.counts[outcome.result] = report.counts.get(outcome.result, 0) + 1
        if outcome.message and len(report.problems) < MAX_PROBLEMS_REPORTED:
            report.problems.append(f"Line {entry.line}: {outcome.message}")
        done += 1
    checkpoint = {"done": done} if done < len(entries) else None
    return Step(
        done / len(entries), checkpoint, csv_text(lines), text_is_secret=True, report=report
    )


def _first_report(parameters: Mapping[str, Any]) -> JobReport:
    ignored = parameters["ignored"] and f"These columns were not used: {parameters['ignored']}."
    return JobReport(
        counts={"created": 0, "exists": 0, "failed": 0},
        problems=[each for each in (ignored, parameters.get("doubt")) if each],
    )
