"""Creating, reading, changing and deleting automations."""

import asyncio
import functools
from collections.abc import Sequence

import sqlalchemy as sa

from backend_worker.automations.privacy import notes_on
from backend_worker.automations.problems import Referents
from backend_worker.automations.rule_index import RUN, Rule
from backend_worker.automations.runs import present_runs
from backend_worker.automations.selection import DeviceView
from backend_worker.automations.store import add_rule, change_rule, remove_rule
from backend_worker.automations.timers import Timers
from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.automations import automation_runs, automations
from backend_worker.db.tables.scenes import scenes
from backend_worker.devices.records import load_home_devices
from backend_worker.homes.access import Access, Permission, authorize, authorize_home
from backend_worker.runtime.paging import all_where, joined_page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.automations import (
    Automation,
    CreateAutomation,
    DeleteAutomation,
    GetAutomation,
    ListAutomations,
    UpdateAutomation,
)
from smarthome_core.messages.base import Page

_IN_HOME = all_where(automations.c.home_id)
_OWNERS = _IN_HOME.where(~automations.c.household)
_OWNERS_SCENES = sa.select(scenes).where(among(scenes.c.id), ~scenes.c.household)
_runs = automation_runs.alias()
_NEWEST = sa.select(sa.func.max(_runs.c.id)).where(_runs.c.automation_id == automations.c.id)
_LAST_RUNS = sa.select(automation_runs).where(
    automation_runs.c.id.in_(sa.select(_NEWEST.scalar_subquery()).where(among(automations.c.id)))
)
_WAITING = sa.select(*automation_runs.c["automation_id", "resumes_at"]).where(
    among(automation_runs.c.id)
)


@handles(CreateAutomation)
async def create_automation(work: UnitOfWork, request: Request[CreateAutomation]) -> Automation:
    user, call = request.user, request.call
    access = await authorize_home(work, user, call.home_id, Permission.EDIT, partial=True)
    row = await add_rule(
        work, access.home_id, call.automation, user.cause, user.id, household=access.view.household
    )
    return (await present_automations(access, work, [row]))[0]


@handles(ListAutomations)
async def list_automations(work: UnitOfWork, request: Request[ListAutomations]) -> Page[Automation]:
    user, call = request.user, request.call
    access = await authorize_home(work, user, call.home_id, Permission.VIEW, partial=True)
    if access.view.device_ids is not None:
        return Page(items=[])
    shown = _OWNERS if access.view.health_only else _IN_HOME
    present = functools.partial(present_automations, access)
    return await joined_page_of(work, shown, call.page, present, home_id=access.home_id)


@handles(GetAutomation)
async def get_automation(work: UnitOfWork, request: Request[GetAutomation]) -> Automation:
    user, rule_id = request.user, request.call.automation_id
    access = await authorize(work, user, automations, rule_id, Permission.VIEW, partial=True)
    return (await present_automations(access, work, [access.row]))[0]


@handles(UpdateAutomation)
async def update_automation(work: UnitOfWork, request: Request[UpdateAutomation]) -> Automation:
    user, rule_id = request.user, request.call.automation_id
    access = await authorize(work, user, automations, rule_id, Permission.EDIT, partial=True)
    stored = Automation(next_at=None, last_run=None, **access.row._asdict())
    stored.require_match(request.context.if_match)
    row = await change_rule(work, access.row, request.call.patch, user.cause, user.id)
    return (await present_automations(access, work, [row]))[0]


@handles(DeleteAutomation)
async def delete_automation(work: UnitOfWork, request: Request[DeleteAutomation]) -> None:
    user, rule_id = request.user, request.call.automation_id
    access = await authorize(work, user, automations, rule_id, Permission.EDIT, partial=True)
    await remove_rule(work, access.row, user.cause)


async def present_automations(
    access: Access, work: UnitOfWork, rows: Sequence[Row]
) -> list[Automation]:
    rules = [Rule(**row._asdict()) for row in rows]
    # A last run or a running hold would tell staff what goes on in a let home.
    active = [] if access.view.health_only else rules
    timers, referents, runs, notes = await asyncio.gather(
        Timers.open(work, active),
        Referents.load(work, rules),
        work.rows(_LAST_RUNS, ids=[rule.id for rule in active]),
        _notes(work, access, rules),
    )
    runs = [run for run in runs if run.ts >= access.activity_since]
    last_runs = {run.automation_id: dict(run) for run in await present_runs(work, runs)}
    due = {each.automation_id: each.due_at for each in timers.all()[::-1] if each.slot != RUN}
    run_ids = [each.detail["run_id"] for each in timers.all() if each.slot == RUN]
    waiting = await work.rows(_WAITING, ids=run_ids) if run_ids else []
    resumes_at = {row.automation_id: row.resumes_at for row in waiting}
    return [
        Automation(
            next_at=due.get(rule.id),
            resumes_at=resumes_at.get(rule.id),
            last_run=last_runs.get(rule.id),
            problems=referents.problems_of(rule),
            notes=notes.get(rule.id, []),
            drafted_by=None if rule.enabled else row.cause,
            **row._asdict(),
        )
        for row, rule in zip(rows, rules, strict=True)
    ]


async def _notes(work: UnitOfWork, access: Access, rules: Sequence[Rule]) -> dict[str, list[str]]:
    if access.let_since is None and access.kind != "template":
        return {}
    devices, used = await asyncio.gather(
        load_home_devices(work, access.home_id),
        work.rows(_OWNERS_SCENES, ids={each for rule in rules for each in rule.scene_ids}),
    )
    view = DeviceView(devices, {}).for_side(household=False)
    settings = {scene.id: scene.devices for scene in used}
    return {rule.id: notes_on(rule, view, settings) for rule in rules}
