"""Fires the timers that are due."""

import random

import sqlalchemy as sa

from backend_worker.automations.rule_index import DeviceTrigger, Rule, rule_index_of
from backend_worker.automations.runner import Runner, running
from backend_worker.automations.schedule import Schedule
from backend_worker.automations.timers import DELAY, Timer
from backend_worker.db.dialects import is_transient
from backend_worker.db.schema import Row
from backend_worker.db.tables.automations import automation_timers
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork, Worker
from smarthome_core.logs import get_logger
from smarthome_core.messages.automations import Occurrence

log = get_logger(__name__)

TIMERS_PER_STEP = 500
TIMERS_PER_TRANSACTION = 50

_DUE = (
    sa.select(automation_timers.c.home_id, automation_timers.c.automation_id)
    .where(automation_timers.c.due_at <= sa.bindparam("now"))
    .order_by(automation_timers.c.due_at)
)
_DUE_ANYWHERE = _DUE.limit(TIMERS_PER_STEP)
_DUE_IN_HOME = _DUE.where(automation_timers.c.home_id == sa.bindparam("home_id")).limit(
    TIMERS_PER_TRANSACTION
)


@periodic(every_s=0.5)
async def fire_due_timers(work: UnitOfWork) -> bool:
    """After an outage they wait for the gateways: the report that ends a hold may be there."""
    if not work.healthy:
        return False
    home_ids = list({row.home_id for row in await work.rows(_DUE_ANYWHERE, now=work.now)})
    random.shuffle(home_ids)  # Two workers then share the homes, and seldom wait for each other.
    fired = {each: await _try_home(work.worker, each, skip_locked=True) for each in home_ids}
    if any(fired.values()):
        return True
    # Only with nothing else to do: a home that is nearly always locked must get its turn too.
    busy = next((home_id for home_id, outcome in fired.items() if outcome is None), None)
    return bool(busy and await _try_home(work.worker, busy, skip_locked=False))


async def _try_home(worker: Worker, home_id: str, *, skip_locked: bool) -> bool | None:
    """Return whether a timer fired, or `None` if another transaction has the home."""
    try:
        # A transaction for each home, so that a fault in one stops no other's heating.
        async with worker.work(reserved=skip_locked) as work:
            await work.lock_homes([home_id], skip_locked=skip_locked)
            return await _fire_in_home(work, home_id) if work.homes else None
    except Exception as error:
        if is_transient(error):
            raise
        log.exception("timers crashed", home_id=home_id)
        return False


async def _fire_in_home(work: UnitOfWork, home_id: str) -> bool:
    due = await work.rows(_DUE_IN_HOME, now=work.now, home_id=home_id)
    if not due or not work.healthy:
        return False
    known = (await rule_index_of(work, home_id)).rules
    rules = {row.automation_id: known[row.automation_id] for row in due}
    async with running(work, home_id, rules.values()) as runner:
        # Strictly in order, so that after downtime "on at 7" and "off at 8" leave it off.
        for _ in due:
            timer = next(iter(runner.timers.all()), None)
            if timer and timer.due_at <= work.now:
                await _fire(runner, rules[timer.automation_id], timer, work.now)
    return True


async def _fire(runner: Runner, rule: Rule, timer: Timer, now: float) -> None:
    if timer.slot == DELAY:
        await runner.resume(rule)
    elif isinstance(trigger := rule.triggers[timer.slot], Schedule):
        runner.timers.schedule(rule, timer.slot, runner.place, after=timer.due_at)
        occurrence = Occurrence(trigger=trigger, ts=timer.due_at)
        await runner.fire(rule, occurrence, late_s=now - timer.due_at)
    else:
        runner.timers.take(rule, timer.slot)
        if _still_holds(trigger, runner.devices.get(trigger.device_id)):
            # Never too late: nothing has ended the hold, so it is as true now as when it was due.
            occurrence = Occurrence(**timer.detail["began"] | {"ts": now})
            await runner.fire(rule, occurrence, timer.cause, chain=timer.detail["chain"])


def _still_holds(trigger: DeviceTrigger, device: Row | None) -> bool:
    """New hardware, or a new description, can change a state without any report."""
    if device is None:
        return False
    return trigger.type != "state" or trigger.matches(device.state.get(trigger.property))
