"""Which processes are alive, and the level at which each role logs."""

from typing import Any, get_args

import sqlalchemy as sa

from backend_worker.admin.steadiness import record_pulse
from backend_worker.admin.tables import log_levels, nodes
from backend_worker.db.dialects import among
from backend_worker.db.paging import page_of
from backend_worker.runtime.registry import Ask, handles, handles_many, sweeps
from backend_worker.runtime.sweeper import delete_some
from backend_worker.runtime.work import Work
from smarthome_core.messages.admin import (
    Goodbye,
    Heartbeat,
    LevelSetting,
    ListNodes,
    NodeRole,
    NodeStatus,
    Pulse,
    SetLogLevel,
    StoredLevel,
)
from smarthome_core.messages.base import Page
from smarthome_core.node import HEARTBEAT_EVERY_S

ALIVE_FOR_S = 3 * HEARTBEAT_EVERY_S
LEASE_S = 12.0
FORGET_AFTER_S = 3600

_LEVELS = sa.select(log_levels)
_LAST_SEEN = sa.select(nodes.c.id, nodes.c.seen_at).where(among(nodes.c.id))
_ADD = nodes.insert()
_SAVE = nodes.update().where(nodes.c.id == sa.bindparam("node_id"))


@handles_many(Heartbeat)
async def take_heartbeats(work: Work, asks: list[Ask[Heartbeat]]) -> list[Pulse]:
    await record_pulse(work)  # Its row lock also puts the workers' writes to `nodes` in order.
    reports = {ask.call.node.id: ask.call.node for ask in asks}
    seen_at = {row.id: row.seen_at for row in await work.rows(_LAST_SEEN, ids=reports)}
    added, changed = [], []
    for key, report in reports.items():
        values = {"ip": report.ip, "report": report.model_dump(mode="json"), "seen_at": work.now}
        if key in seen_at:
            changed.append({"node_id": key, **values})
        else:
            added.append({"id": key, **values})
    await work.write_many(_ADD, added)
    await work.write_many(_SAVE, changed)
    levels = {row.role: LevelSetting(**row._asdict()) for row in await work.rows(_LEVELS)}
    return [
        Pulse(
            level=levels.get(ask.call.node.role),
            known=seen_at.get(ask.call.node.id, 0) > work.now - LEASE_S / 2,
        )
        for ask in asks
    ]


@handles(Goodbye)
async def take_goodbye(work: Work, ask: Ask[Goodbye]) -> None:
    """Its lease runs on, so that a gateway's devices can move to another one unnoticed."""
    await work.write(_SAVE, node_id=ask.call.node_id, stopped=True)


def alive(now: float) -> sa.Select[*tuple[Any, ...]]:
    successor = nodes.alias("successor")
    return sa.select(nodes).where(
        nodes.c.seen_at > now - ALIVE_FOR_S,
        ~nodes.c.stopped,
        ~sa.exists().where(successor.c.ip == nodes.c.ip, successor.c.seen_at > nodes.c.seen_at),
    )


@handles(ListNodes)
async def list_nodes(work: Work, ask: Ask[ListNodes]) -> Page[NodeStatus]:
    return await page_of(
        work,
        alive(work.now),
        ask.call.page,
        lambda row: NodeStatus(seen_at=row.seen_at, **row.report),
    )


@handles(SetLogLevel)
async def set_log_level(work: Work, ask: Ask[SetLogLevel]) -> StoredLevel:
    """Store the level, for processes that start later or miss the caller's broadcast."""
    change = ask.call.change
    roles: list[NodeRole] = list(get_args(NodeRole)) if change.target == "all" else [change.target]
    await record_pulse(work)  # Its row lock gives two changes at once different versions.
    newest = await work.value(sa.select(sa.func.max(log_levels.c.version)))
    setting = LevelSetting(level=change.level, version=(newest or 0) + 1)
    await work.write(log_levels.delete().where(among(log_levels.c.role)), ids=roles)
    await work.write_many(log_levels.insert(), [{"role": r, **dict(setting)} for r in roles])
    reports = [row.report for row in await work.rows(alive(work.now))]
    expected = [report["name"] for report in reports if report["role"] in roles]
    return StoredLevel(setting=setting, roles=roles, expected=expected)


@sweeps(every_s=600)
async def forget_dead_nodes(work: Work) -> bool:
    return await delete_some(work, nodes, nodes.c.seen_at < work.now - FORGET_AFTER_S)
