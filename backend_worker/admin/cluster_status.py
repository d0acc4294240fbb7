"""The workers' part of the operator's picture: every process, and the database."""

import time
from typing import Literal

import sqlalchemy as sa

from backend_worker.db.schema import Row
from backend_worker.db.tables.runtime import dead_letters, nodes
from backend_worker.runtime.nodes import ALIVE_FOR_S, alive
from backend_worker.runtime.paging import page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.admin import (
    ClusterStatus,
    DatabaseHealth,
    GetClusterStatus,
    ListNodes,
    NodeHealth,
    NodeStatus,
)
from smarthome_core.messages.base import Page

_STARTS = sa.select(nodes).order_by(nodes.c.seen_at)
_DEAD_LETTERS = sa.select(sa.func.count()).select_from(dead_letters)


@handles(GetClusterStatus)
async def get_cluster_status(work: UnitOfWork, request: Request[GetClusterStatus]) -> ClusterStatus:
    asked_at = time.monotonic()
    starts = await work.rows(_STARTS)
    latency_ms = round(1000 * (time.monotonic() - asked_at), 2)
    # A process that started again takes the place of its earlier self.
    latest = {row.report["name"]: row for row in starts}
    return ClusterStatus(
        nodes=[
            NodeHealth(health=_health(row, work.now), seen_at=row.seen_at, **row.report)
            for _, row in sorted(latest.items())
        ],
        database=DatabaseHealth(
            engine="SQLite" if work.worker.database.is_sqlite else "PostgreSQL",
            latency_ms=latency_ms,
        ),
        dead_letters=await work.value(_DEAD_LETTERS),
    )


def _health(node: Row, now: float) -> Literal["up", "down", "stopped"]:
    if node.stopped:
        return "stopped"
    return "up" if node.seen_at > now - ALIVE_FOR_S else "down"


@handles(ListNodes)
async def list_nodes(work: UnitOfWork, request: Request[ListNodes]) -> Page[NodeStatus]:
    return await page_of(
        work,
        alive(work.now),
        request.call.page,
        lambda row: NodeStatus(seen_at=row.seen_at, **row.report),
    )
