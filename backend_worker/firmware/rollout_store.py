"""Roll-outs' rows: what their status allows, and showing them."""

from collections.abc import Collection

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.rollouts import firmware_updates, rollouts
from backend_worker.firmware.stages import under_way
from backend_worker.firmware.targets import watched_homes
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict
from smarthome_core.messages.live import Outdated
from smarthome_core.messages.rollouts import Rollout, RolloutChanged, RolloutCounts

IN_PROGRESS = ("running", "paused", "halted")
FIRMWARE_CHANGED = Outdated(list="firmware")

_REVIEW = rollouts.update().where(among(rollouts.c.id))
_ANEW = sa.bindparam("healthy_since", type_=sa.Double) + firmware_updates.c.allowed_s
DEADLINE = sa.case((firmware_updates.c.deadline < _ANEW, _ANEW), else_=firmware_updates.c.deadline)
"""After an outage of ours, every device has its whole time again."""
_TALLY = (
    sa.select(
        firmware_updates.c.status,
        sa.func.count().label("updates"),
        sa.func.min(DEADLINE).label("deadline"),
    )
    .where(firmware_updates.c.rollout_id == sa.bindparam("rollout_id"))
    .group_by(firmware_updates.c.status)
)
# Successes go by their time, since there may be too many to mark in one transaction.
_EXCUSED = _TALLY.where(
    firmware_updates.c.is_excused
    | (
        (firmware_updates.c.status == "succeeded")
        & (firmware_updates.c.ended_at < sa.bindparam("resumed_at"))
    )
)


def is_offering(rollout: Row) -> bool:
    is_possible = rollout.is_latest and rollout.firmware_id is not None
    return is_possible and rollout.status in ("running", "finished")


def is_open(rollout: Row) -> bool:
    """It offers its image, or may do so again."""
    return rollout.status in IN_PROGRESS or is_offering(rollout)


def present_rollout(row: Row) -> Rollout:
    # A device that returns during the soak holds the next stage back for an unknown time.
    is_soaking = row.status == "running" and not under_way(RolloutCounts(**row.counts))
    shown = {
        "takes_latecomers": row.status == "finished" and is_offering(row),
        "next_stage_at": row.next_stage_at if is_soaking else None,
    }
    return Rollout.model_validate(row._asdict() | shown)


async def tally(work: UnitOfWork, rollout: Row) -> tuple[RolloutCounts, dict[str, float]]:
    """The counts of its updates, and by status their earliest deadline."""
    rows = await work.rows(
        _TALLY, rollout_id=rollout.id, healthy_since=work.worker.healthy_between[0]
    )
    counts = RolloutCounts(**{row.status: row.updates for row in rows})
    return counts, {row.status: row.deadline for row in rows}


async def count_excused(work: UnitOfWork, rollout: Row) -> RolloutCounts:
    rows = await work.rows(
        _EXCUSED, rollout_id=rollout.id, healthy_since=0, resumed_at=rollout.resumed_at
    )
    return RolloutCounts(**{row.status: row.updates for row in rows})


async def review_soon(work: UnitOfWork, rollout_ids: Collection[str]) -> None:
    if rollout_ids:
        await work.write(_REVIEW, ids=rollout_ids, due_at=work.now)


async def tell_homes(work: UnitOfWork, hardware_ids: Collection[str]) -> None:
    """That these updates have moved on. A fleet is held, so a busy home is not waited for."""
    await work.emit_when_free(await watched_homes(work, hardware_ids), FIRMWARE_CHANGED)


async def release_image(work: UnitOfWork, image_id: str) -> None:
    """Before it is deleted, in its locked fleet. Its roll-outs stay, as a record."""
    for row in await work.rows(all_where(rollouts.c.firmware_id), firmware_id=image_id):
        if row.status in IN_PROGRESS:
            raise Conflict(
                "This image is being rolled out. Cancel that first.", code="firmware_in_use"
            )
        released = await work.update(rollouts, row.id, firmware_id=None, due_at=work.now)
        work.emit(row.home_id, RolloutChanged(rollout=present_rollout(released)))
