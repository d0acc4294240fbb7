"""Listing runs, and starting one by hand."""

from collections.abc import Sequence

from backend_worker.automations.rule_index import Rule
from backend_worker.automations.runner import running
from backend_worker.db.schema import Row
from backend_worker.db.tables.automations import automation_runs, automations
from backend_worker.homes.access import Permission, authorize
from backend_worker.runtime.paging import all_where, joined_page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.scenes.run_commands import outcomes_of
from smarthome_core.messages.automations import (
    AutomationRun,
    ListAutomationRuns,
    Occurrence,
    RunAutomation,
)
from smarthome_core.messages.base import Page


async def present_runs(work: UnitOfWork, rows: Sequence[Row]) -> list[AutomationRun]:
    outcomes = await outcomes_of(work, rows)
    return [AutomationRun(outcomes=outcomes[row.id], **row._asdict()) for row in rows]


@handles(ListAutomationRuns)
async def list_runs(work: UnitOfWork, request: Request[ListAutomationRuns]) -> Page[AutomationRun]:
    access = await authorize(
        work, request.user, automations, request.call.automation_id, Permission.VIEW
    )
    return await joined_page_of(
        work,
        all_where(automation_runs.c.automation_id),
        request.call.page,
        present_runs,
        newest_first=True,
        automation_id=access.row.id,
    )


@handles(RunAutomation)
async def run_by_hand(work: UnitOfWork, request: Request[RunAutomation]) -> AutomationRun:
    access = await authorize(
        work, request.user, automations, request.call.automation_id, Permission.MANAGE
    )
    rule = Rule(**access.row._asdict())
    async with running(work, rule.home_id, [rule]) as runner:
        run = await runner.fire(
            rule, Occurrence(trigger=None, ts=work.now), request.user.cause.model_dump()
        )
    return (await present_runs(work, await work.rows(all_where(automation_runs.c.id), id=run.id)))[
        0
    ]
