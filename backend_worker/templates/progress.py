"""What the jobs of a template share: who started them, and a result for each home."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import users
from backend_worker.db.tables.homes import homes, memberships
from backend_worker.homes.access import Permission, has_permission
from backend_worker.jobs.steps import Step, cause_of
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.templates.applying import Applying
from backend_worker.templates.contents import Contents, load_template
from smarthome_core.errors import Forbidden
from smarthome_core.messages.base import Cause
from smarthome_core.messages.jobs import JobReport
from smarthome_core.spreadsheets import csv_text

MAKING, UPDATING = "template_homes", "template_update"
# A step's homes are locked, so their reports and commands wait for this much work.
HOMES_PER_STEP = 10
CHANGES_PER_STEP = 40
MAX_PROBLEMS_REPORTED = 20
HOME_COLUMNS = ("home", "result", "message", "home_id")
DEVICE_COLUMNS = ("device", "type", "room", "serial", "device_id", "token")

_ALLOWED = sa.select(memberships.c.home_id).where(
    among(memberships.c.home_id), memberships.c.user_id == sa.bindparam("user_id")
)
_ALLOWED_TO = {each: _ALLOWED.where(has_permission(each)) for each in Permission}


class Outcome(NamedTuple):
    home: str
    result: str
    message: str = ""
    home_id: str = ""


async def homes_allowing(
    work: UnitOfWork, user_id: str, home_ids: Iterable[str], permission: Permission
) -> set[str]:
    query = _ALLOWED_TO[permission]
    found = await work.rows(query, ids=list(home_ids), user_id=user_id, now=work.now)
    return {row.home_id for row in found}


async def begin_step(work: UnitOfWork, job: Row, permission: Permission) -> tuple[Contents, Cause]:
    """The template, and the person in whose name the step acts."""
    template = await work.row(all_where(homes.c.id), id=job.home_id)
    user = await work.row(all_where(users.c.id), id=job.user_id)
    allowed = await homes_allowing(work, job.user_id, [job.home_id], permission)
    if not (template and user and allowed) or user.disabled:
        raise Forbidden("Whoever started this may no longer do it in the building.")
    return await load_template(work, template), cause_of(job, user.name)


class Progress:
    def __init__(self, job: Row, total: int, results: Sequence[str]) -> None:
        self.done: int = job.checkpoint["done"] if job.checkpoint else 0
        first = {"counts": dict.fromkeys(results, 0), "problems": []}
        first["notes"] = job.parameters.get("notes", [])
        self._report = JobReport(**job.report or first)
        self._total = total
        self._changes = 0
        self._lines: list[Sequence[str | None]] = []
        if not self.done:
            self._lines.append((*HOME_COLUMNS, *DEVICE_COLUMNS))

    @property
    def is_step_full(self) -> bool:
        return self._changes >= CHANGES_PER_STEP

    def add(self, outcome: Outcome, applied: Applying | None = None, *, line: int = 0) -> None:
        """A line for each new token, or else one for the home."""
        self.done += 1
        self._report.counts[outcome.result] += 1
        if outcome.result == "failed":
            place = ", ".join(filter(None, (f"Line {line}" if line else "", outcome.home)))
            self._add_problem(": ".join(filter(None, (place, outcome.message))))
        tokens: list[Sequence[str | None]] = []
        if applied:
            plan = applied.plan
            for each in _left_out(applied):  # Without the home's name, so that 40 read as one.
                self._add_problem(each)
            self._changes += sum(bool(each.status.change) for each in plan.intents)
            rooms = {plan.ids.get(each.id): each.name for each in plan.template.of_kind("room")}
            tokens = [
                (d.name, d.type, d.room_id and rooms.get(d.room_id), d.serial, d.id, d.token)
                for d in applied.added
                if d.token
            ]
        self._lines += [(*outcome, *each) for each in tokens or [("",) * len(DEVICE_COLUMNS)]]

    def count(self, result: str) -> int:
        return self._report.counts[result]

    def _add_problem(self, problem: str) -> None:
        problems = self._report.problems
        if len(problems) < MAX_PROBLEMS_REPORTED and problem not in problems:
            problems.append(problem)

    def step(self) -> Step:
        checkpoint = {"done": self.done} if self.done < self._total else None
        share, text = self.done / max(self._total, 1), csv_text(self._lines)
        return Step(share, checkpoint, text, text_is_secret=True, report=self._report)


def left_undone(applied: Applying) -> str:
    empty = ", ".join(each.status.name for each in applied.plan.intents if each.status.empty)
    return " ".join(filter(None, (empty and f"Empty slots: {empty[:200]}.", *_left_out(applied))))


def _left_out(applied: Applying) -> Iterator[str]:
    for status in (each.status for each in applied.plan.intents):
        if status.waiting or status.conflict:
            reason = status.waiting or "The home's own changes cannot be merged safely."
            yield f"“{status.name}” was left {'as it is' if status.own_id else 'out'}. {reason}"
