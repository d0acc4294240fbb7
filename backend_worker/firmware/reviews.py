"""Moves roll-outs on. All is worked out from stored rows, so any worker can take the next step."""

import math
from typing import Any

import sqlalchemy as sa

from backend_worker.alerts.store import HomeAlerts, Subject
from backend_worker.db.dialects import among, is_timeout
from backend_worker.db.schema import Row
from backend_worker.db.tables.rollouts import firmware_updates, rollouts
from backend_worker.firmware import offers, stages
from backend_worker.firmware.outcomes import BEFORE_INSTALLING, failed
from backend_worker.firmware.rollout_store import (
    DEADLINE,
    IN_PROGRESS,
    count_excused,
    is_offering,
    is_open,
    present_rollout,
    review_soon,
    tally,
    tell_homes,
)
from backend_worker.firmware.targets import Census, take_census
from backend_worker.runtime.periodic import delete_some, in_each_home
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork, Worker
from smarthome_core.logs import get_logger
from smarthome_core.messages.rollouts import Rollout, RolloutChanged, RolloutCounts

log = get_logger(__name__)

ROLLOUTS_PER_STEP = 50
# For what nothing announces, such as a device that goes offline or is deleted.
RECOUNT_EVERY_S = 15.0
KEEP_ENDED_S = 365 * 86400

_SILENCES = {
    "offered": "It did not react to the offer in time.",
    "downloading": "It did not finish downloading in time.",
    "installing": "It did not come back in time after installing.",
}
_DUE = sa.select(rollouts).where(rollouts.c.due_at <= sa.bindparam("now"))
_FIRST_DUE = _DUE.order_by(rollouts.c.due_at).limit(ROLLOUTS_PER_STEP)
_DUE_IN_FLEET = _DUE.where(rollouts.c.home_id == sa.bindparam("home_id")).with_for_update(
    key_share=True
)
UPDATES_IN_STATUS = firmware_updates.update().where(
    firmware_updates.c.rollout_id == sa.bindparam("of_rollout"),
    among(firmware_updates.c.status, "statuses"),
)
_END = UPDATES_IN_STATUS.returning(firmware_updates.c.hardware_id)
_END_OVERDUE = _END.where(sa.bindparam("now", type_=sa.Double) >= DEADLINE)


@periodic(every_s=1)
async def review_due_rollouts(work: UnitOfWork) -> None:
    due = {each.id: each for each in await work.rows(_FIRST_DUE, now=work.now)}
    censuses = {key: await _try_census(work.worker, each) for key, each in due.items()}

    async def review_fleet(in_fleet: UnitOfWork, home_id: str) -> bool:
        for rollout in await in_fleet.rows(_DUE_IN_FLEET, home_id=home_id, now=in_fleet.now):
            if rollout.id not in due:
                continue
            await review(in_fleet, rollout, censuses[rollout.id])
            if rollout.due_at != due[rollout.id].due_at:  # There is news that the census missed.
                await review_soon(in_fleet, [rollout.id])
        return True

    await in_each_home(work.worker, {each.home_id for each in due.values()}, review_fleet)


async def _try_census(worker: Worker, rollout: Row) -> Census | None:
    if not is_open(rollout):
        return None
    try:
        async with worker.work() as work:
            return await take_census(work, rollout, offers.wanted_at_once(rollout.per_minute))
    except Exception as error:
        if not is_timeout(error, waiting=False):
            raise
        log.warning("counting a roll-out's devices took too long", rollout_id=rollout.id)
        return None  # The other fleets must have their turn.


async def review(
    work: UnitOfWork, rollout: Row, census: Census | None = None, **changes: Any
) -> Rollout:
    """Make these changes to a roll-out of a locked fleet, do what is due, and announce the news.

    What needs a census is left, without one, to another review that follows at once.
    """
    before = rollout
    if changes:
        rollout = await work.update(rollouts, rollout.id, **changes)
    await _time_out(work, rollout)
    counts, deadlines = await tally(work, rollout)
    if census and census.reached > stages.reached(counts):  # More may wait than it has counted.
        census = None
    if is_offering(rollout) and (step := await _next_step(work, rollout, counts, census)):
        rollout = await work.update(rollouts, rollout.id, **step)
    if is_offering(rollout):
        await offers.repeat_unanswered(work, rollout)
        if census and census.ready_ids:
            rollout = await offers.make_offers(work, rollout, counts, census.ready_ids)
            counts, deadlines = await tally(work, rollout)
    _add_waiting(counts, rollout, census)
    has_room = is_offering(rollout) and stages.room_in_stage(rollout, counts) > 0
    due_at = _next_review(
        work, rollout, deadlines, can_offer=bool(has_room and census and census.ready)
    )
    rollout = await work.update(
        rollouts,
        rollout.id,
        counts=counts.model_dump(),
        has_homes_to_ask=bool(has_room and census and census.unasked),
        due_at=work.now if census is None and is_open(rollout) else due_at,
    )
    if (before.status == "halted") != (rollout.status == "halted"):
        await _tell_of_halt(work, rollout)
    shown = present_rollout(rollout)
    if shown != present_rollout(before):
        work.emit(rollout.home_id, RolloutChanged(rollout=shown))
    return shown


def _add_waiting(counts: RolloutCounts, rollout: Row, census: Census | None) -> None:
    """By the total, which the offers that were made since the last count have not changed."""
    last, reached = RolloutCounts(**rollout.counts), stages.reached(counts)
    if is_open(rollout):
        total = census.reached + census.waiting if census else last.total
        counts.waiting = max(0, total - reached)
        counts.offline = min(counts.waiting, (census or last).offline)
        in_stock = census.waiting - census.in_use if census else last.in_stock
        counts.in_stock = min(counts.offline, in_stock)
        counts.needs_approval = min(counts.waiting, (census or last).needs_approval)
    elif rollout.status == "cancelled":  # Those that it never came to.
        counts.waiting = max(0, min(last.waiting, last.total - reached))
    counts.total = counts.waiting + reached


async def _next_step(
    work: UnitOfWork, rollout: Row, counts: RolloutCounts, census: Census | None
) -> dict[str, Any]:
    """Halting, finishing, or the next stage."""
    now = work.now
    may_be_excused = counts.failed and rollout.resumed_at
    excused = await count_excused(work, rollout) if may_be_excused else RolloutCounts()
    if reason := stages.reason_to_halt(rollout, counts, excused):
        return {"status": "halted", "reason": reason, "ended_at": None, "next_stage_at": None}
    if census is None:
        return {}
    reached, last = stages.reached(counts), len(rollout.stages) - 1
    in_use = census.reached + census.in_use
    sizes = [stages.size_of_stage(each, in_use) for each in rollout.stages[:-1]]
    sizes.append(census.reached + census.waiting)
    stage, next_stage_at = rollout.stage, rollout.next_stage_at
    if rollout.status == "running" and not stages.under_way(counts):
        if not census.waiting:
            ended = {"finished_at": rollout.finished_at or now, "ended_at": now}
            return ended | {"status": "finished", "stage": last, "stage_size": reached}
        if stage < last and reached >= sizes[stage]:
            next_stage_at = next_stage_at or now + rollout.soak_s
        if next_stage_at and next_stage_at <= now:
            next_stage_at = None
            # In a small fleet, a stage may add no device to the one before.
            stage = next((n for n in range(stage + 1, last) if sizes[n] > reached), last)
    size = min(reached, sizes[stage]) if next_stage_at else sizes[stage]
    wanted = {"stage": stage, "stage_size": size, "next_stage_at": next_stage_at}
    return {name: value for name, value in wanted.items() if getattr(rollout, name) != value}


def _timed_statuses(rollout: Row) -> tuple[str, ...]:
    """A device that is held back is not late."""
    return (*BEFORE_INSTALLING, "installing") if is_offering(rollout) else ("installing",)


async def _time_out(work: UnitOfWork, rollout: Row) -> None:
    ended, ending = [], {"of_rollout": rollout.id, "ended_at": work.now}
    if is_open(rollout):
        await offers.take_back_stale(work, rollout)
    else:
        ended += await work.write(_END, statuses=BEFORE_INSTALLING, status="cancelled", **ending)
    for status in _timed_statuses(rollout) if work.healthy else ():
        outcome = failed("timed_out", _SILENCES[status]) | ending
        times = {"now": work.now, "healthy_since": work.worker.healthy_between[0]}
        ended += await work.write(_END_OVERDUE, statuses=[status], **times, **outcome)
    await tell_homes(work, [each.hardware_id for each in ended])


def _next_review(
    work: UnitOfWork, rollout: Row, deadlines: dict[str, float], *, can_offer: bool
) -> float | None:
    times = [deadlines.get(status, math.inf) for status in _timed_statuses(rollout)]
    if rollout.status in IN_PROGRESS:
        times.append(work.now + RECOUNT_EVERY_S)
    if rollout.status == "running" and (rollout.next_stage_at or 0) > work.now:
        times.append(rollout.next_stage_at)
    if is_offering(rollout) and "offered" in deadlines:
        times.append(work.now + offers.RESEND_AFTER_S)
    if can_offer:
        times.append(stages.Pace(rollout, work.now).next_at())
    return min(times) if min(times) < math.inf else None


async def _tell_of_halt(work: UnitOfWork, rollout: Row) -> None:
    alerts = await HomeAlerts.open(work, rollout.home_id)
    subject, is_halted = (
        Subject("rollout_halted", rollout_id=rollout.id),
        rollout.status == "halted",
    )
    ending = "cancelled" if rollout.status == "cancelled" else "resumed"
    alerts.observe(subject, is_so=is_halted, reason=f"The roll-out was {ending}.")
    await alerts.save()


@periodic(every_s=3600)
async def delete_old_rollouts(work: UnitOfWork) -> bool:
    is_old = ~rollouts.c.is_latest & (rollouts.c.ended_at < work.now - KEEP_ENDED_S)
    return await delete_some(work, rollouts, is_old, limit=1)
