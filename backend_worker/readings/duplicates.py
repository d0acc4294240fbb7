"""Recognises a report that is already stored.

A row has a fingerprint, and a block has none. So compaction leaves the reports that may still be
unacknowledged as rows, and a report old enough to be in a block is known by its numbers, or
failing those by its time and values.
"""

import asyncio
from collections.abc import Awaitable, Collection
from typing import Any

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.history import reading_blocks, readings
from backend_worker.readings import blocks
from backend_worker.readings.blocks import hour_of
from backend_worker.runtime.unit_of_work import UnitOfWork

SETTLED_AFTER_S = 600
"""A device that still reports this long after a report has had its acknowledgement, or resent."""

_KNOWN = sa.select(readings.c.fingerprint).where(among(readings.c.fingerprint))
_COVERING = sa.select(reading_blocks.c.data).where(
    reading_blocks.c.device_id == sa.bindparam("device_id"),
    reading_blocks.c.ts.between(sa.bindparam("hour"), sa.bindparam("last")),
    reading_blocks.c.last_ts >= sa.bindparam("first"),
)


def known_fingerprints(work: UnitOfWork, fingerprints: Collection[str]) -> Awaitable[list[Row]]:
    return work.rows(_KNOWN, ids=fingerprints)


async def compacted_states(
    work: UnitOfWork, moments: Collection[tuple[str, float]]
) -> dict[tuple[str, float], list[dict[str, Any]]]:
    """What blocks hold for these devices and times. Ask after `known_fingerprints`."""
    by_hour: dict[tuple[str, float], set[float]] = {}
    for device_id, ts in moments:
        if ts < work.now - SETTLED_AFTER_S:
            by_hour.setdefault((device_id, hour_of(ts)), set()).add(ts)
    if not by_hour:
        return {}
    found = await asyncio.gather(
        *(
            work.rows(_COVERING, device_id=device_id, hour=hour, first=min(times), last=max(times))
            for (device_id, hour), times in by_hour.items()
        )
    )
    states: dict[tuple[str, float], list[dict[str, Any]]] = {}
    for ((device_id, _), times), rows in zip(by_hour.items(), found, strict=True):
        for ts, _, state in (each for row in rows for each in blocks.decode(row.data)):
            if ts in times:
                values = {key: value for key, value in state.items() if value is not None}
                states.setdefault((device_id, ts), []).append(values)
    return states
