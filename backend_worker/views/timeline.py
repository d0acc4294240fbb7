"""Merges notes, commands and runs into one list. Their ids all sort by time."""

import asyncio
import itertools
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

import sqlalchemy as sa

from backend_worker.automations.runs import present_runs
from backend_worker.db.dialects import among, has_key
from backend_worker.db.schema import Row
from backend_worker.db.tables.automations import automation_runs, automations
from backend_worker.db.tables.commands import commands
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.scenes import scene_runs
from backend_worker.db.tables.timeline import timeline_notes
from backend_worker.devices.commands import present_command
from backend_worker.homes.access import Access, Permission, authorize, authorize_home
from backend_worker.runtime.paging import AFTER_EVERY_ID, Selection, entries_from, fill_page
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.scenes.runs import present_scene_runs
from smarthome_core.ids import id_at
from smarthome_core.messages.base import Cause, PageQuery
from smarthome_core.messages.commands import Command
from smarthome_core.messages.timeline import (
    ChangeEntry,
    CommandEntry,
    GetDeviceTimeline,
    GetTimeline,
    RunEntry,
    SceneEntry,
    Timeline,
)
from smarthome_core.visibility import redacted_cause

_Filters = Sequence[sa.ColumnElement[bool]]

_SOURCES = (timeline_notes, commands, scene_runs, automation_runs)
_RULES = sa.select(automations.c.id).where(among(automations.c.id))


@handles(GetTimeline)
async def get_timeline(work: UnitOfWork, request: Request[GetTimeline]) -> Timeline:
    access = await authorize_home(work, request.user, request.call.home_id, Permission.VIEW)
    query = request.call.query
    filters = {table: _filters(table, query.device_id) for table in _SOURCES}
    return await _merge(work, access, filters, query, query.before)


@handles(GetDeviceTimeline)
async def get_device_timeline(work: UnitOfWork, request: Request[GetDeviceTimeline]) -> Timeline:
    """No runs and no edits, which tell of other devices, and nobody else's name."""
    user, call = request.user, request.call
    access = await authorize(work, user, devices, call.device_id, Permission.VIEW)
    filters = {table: [table.c.device_id == call.device_id] for table in (timeline_notes, commands)}
    timeline = await _merge(work, access, filters, call.page, call.before)
    for entry in timeline.items:
        caused = entry.command if entry.type == "command" else entry
        if isinstance(caused, Command | ChangeEntry):
            caused.cause = Cause(**redacted_cause(caused.cause.model_dump(), user.id))
    return timeline


async def _merge(
    work: UnitOfWork,
    access: Access,
    filters: Mapping[sa.Table, _Filters],
    page: PageQuery,
    before: datetime | None,
) -> Timeline:
    end = page.cursor or (id_at(before.timestamp()) if before else AFTER_EVERY_ID)
    sources: dict[str, sa.Table] = {}

    async def load(cursor: str, limit: int) -> list[Row]:
        queries = [_newest(table, access, cursor).where(*filters[table]) for table in filters]
        found = await asyncio.gather(*(work.rows(each.limit(limit)) for each in queries))
        for table, rows in zip(filters, found, strict=True):
            sources.update((row.id, table) for row in rows)
        return sorted(itertools.chain(*found), key=lambda row: row.id, reverse=True)[:limit]

    entries = entries_from(end, page.limit, load, partial(_present, work, sources))
    filled = await fill_page(entries, page.limit)
    return Timeline(items=filled.items, next=filled.next)


async def _present(
    work: UnitOfWork, sources: Mapping[str, sa.Table], rows: Sequence[Row]
) -> list[Any]:
    notes, sent, scenes_run, rules_run = (
        [row for row in rows if sources[row.id] is table] for table in _SOURCES
    )
    entries: dict[str, Any] = {row.id: row.entry | {"cause": row.cause} for row in notes}
    for row in sent:
        entries[row.id] = CommandEntry(id=row.id, ts=row.created_at, command=present_command(row))
    for scene_run in await present_scene_runs(work, scenes_run):
        entries[scene_run.id] = SceneEntry(id=scene_run.id, ts=scene_run.ts, run=scene_run)
    rule_ids = {row.automation_id for row in rules_run}
    if rule_ids:
        rule_ids -= {row.id for row in await work.rows(_RULES, ids=rule_ids)}
    for run in await present_runs(work, rules_run):
        is_deleted = run.automation_id in rule_ids
        entries[run.id] = RunEntry(id=run.id, ts=run.ts, run=run, automation_deleted=is_deleted)
    return [entries[row.id] for row in rows]


def _newest(table: sa.Table, access: Access, end: str) -> Selection:
    query = sa.select(table).where(table.c.home_id == access.home_id, table.c.id < end)
    if access.activity_since:
        query = query.where(table.c.id >= id_at(access.activity_since))
    return query.order_by(table.c.id.desc())


def _filters(table: sa.Table, device_id: str | None) -> _Filters:
    if table is not commands:
        return [has_key(table.c.concerns, sa.literal(device_id, sa.Text))] if device_id else []
    sender = commands.c.cause["kind"].as_string()
    in_no_run = [sender != "automation", sender != "scene"]
    return [*in_no_run, commands.c.device_id == device_id] if device_id else in_no_run
