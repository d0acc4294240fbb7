"""Schedules, holds and delays. They are rows, so they outlive every process."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import sqlalchemy as sa

from backend_worker.automations.rule_index import Rule
from backend_worker.automations.schedule import Place, Schedule, next_due
from backend_worker.db.dialects import among
from backend_worker.db.tables.automations import automation_timers
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.live import Outdated

DELAY = -1
"""The slot of a rule's one waiting run. Every other slot is a trigger's position."""

_OF_RULES = sa.select(automation_timers).where(among(automation_timers.c.automation_id))
_DELETE = automation_timers.delete().where(
    automation_timers.c.automation_id == sa.bindparam("automation_id"),
    automation_timers.c.slot == sa.bindparam("slot"),
)


@dataclass(frozen=True)
class Timer:
    automation_id: str
    slot: int
    home_id: str
    due_at: float
    cause: dict[str, Any] | None
    detail: dict[str, Any]


class Timers:
    """Those of some rules in a locked home. Change them, then `save`."""

    def __init__(self, work: UnitOfWork, stored: Collection[Timer]) -> None:
        self._work = work
        self._stored = {(each.automation_id, each.slot): each for each in stored}
        self._current = dict(self._stored)

    @classmethod
    async def open(cls, work: UnitOfWork, rules: Collection[Rule]) -> Self:
        rows = await work.rows(_OF_RULES, ids=[rule.id for rule in rules])
        return cls(work, [Timer(**row._asdict()) for row in rows])

    def all(self) -> list[Timer]:
        """Soonest first."""
        return sorted(self._current.values(), key=lambda t: (t.due_at, t.automation_id, t.slot))

    def get(self, rule: Rule, slot: int) -> Timer | None:
        return self._current.get((rule.id, slot))

    def take(self, rule: Rule, slot: int) -> Timer | None:
        return self._current.pop((rule.id, slot), None)

    def put(
        self,
        rule: Rule,
        slot: int,
        due_at: float,
        cause: dict[str, Any] | None = None,
        **detail: Any,
    ) -> None:
        self._current[rule.id, slot] = Timer(rule.id, slot, rule.home_id, due_at, cause, detail)

    def schedule(self, rule: Rule, slot: int, place: Place, after: float) -> None:
        """If that trigger is a schedule, set it to its next occurrence."""
        if isinstance(trigger := rule.triggers[slot], Schedule):
            self.take(rule, slot)
            if (due_at := next_due(trigger, place, after)) is not None:
                self.put(rule, slot, due_at)

    async def save(self) -> None:
        stored, current = self._stored, self._current
        gone = [key for key, timer in stored.items() if current.get(key) != timer]
        new = [vars(timer) for key, timer in current.items() if stored.get(key) != timer]
        await self._work.write_many(_DELETE, [{"automation_id": a, "slot": s} for a, s in gone])
        await self._work.insert_many(automation_timers, new)
        # A hold starts and ends without a run, which would otherwise tell of the change.
        held = [each for each in (*stored.values(), *current.values()) if "began" in each.detail]
        if any(stored.get(key := (t.automation_id, t.slot)) != current.get(key) for t in held):
            self._work.emit(held[0].home_id, Outdated(list="automations"))
