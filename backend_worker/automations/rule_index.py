"""A home's automations, parsed once and cached under the stamp on its row."""

from collections import OrderedDict
from collections.abc import Iterable
from functools import cached_property

from pydantic import BaseModel

from backend_worker.db.tables.automations import automations
from backend_worker.db.tables.homes import homes
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.ids import new_id
from smarthome_core.messages.automations import Mode
from smarthome_core.messages.base import Cause
from smarthome_core.messages.rules import (
    Action,
    Condition,
    EventTrigger,
    OfflineTrigger,
    StateTrigger,
    Trigger,
)

MAX_CACHED_HOMES = 2000

DeviceTrigger = StateTrigger | EventTrigger | OfflineTrigger


class Rule(BaseModel):
    id: str
    home_id: str
    name: str
    triggers: list[Trigger]
    conditions: list[Condition]
    actions: list[Action]
    mode: Mode
    catch_up_s: float
    enabled: bool
    author_id: str | None

    @cached_property
    def cause(self) -> Cause:
        return Cause(kind="automation", id=self.id, name=self.name)

    @cached_property
    def device_ids(self) -> set[str]:
        parts = [*self.triggers, *self.conditions, *self.actions]
        return {part.device_id for part in parts if hasattr(part, "device_id")}

    @cached_property
    def scene_ids(self) -> set[str]:
        return {action.scene_id for action in self.actions if action.type == "scene"}

    @cached_property
    def webhook_ids(self) -> set[str]:
        return {action.webhook_id for action in self.actions if action.type == "webhook"}

    def parts(self) -> list[tuple[str, Trigger | Condition | Action]]:
        """Each with the name of its field, such as `actions.0`."""
        return [
            (f"{section}.{position}", part)
            for section in ("triggers", "conditions", "actions")
            for position, part in enumerate(getattr(self, section))
        ]


class RuleIndex:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = {rule.id: rule for rule in rules}
        self.enabled = [rule for rule in self.rules.values() if rule.enabled]
        self.watching: dict[str, list[tuple[Rule, int, DeviceTrigger]]] = {}
        """By device id: the triggers that watch it, each with its rule and its position there."""
        for rule in self.enabled:
            for slot, trigger in enumerate(rule.triggers):
                if isinstance(trigger, DeviceTrigger):
                    self.watching.setdefault(trigger.device_id, []).append((rule, slot, trigger))


_EMPTY = RuleIndex([])
_IN_HOME = all_where(automations.c.home_id).order_by(automations.c.id)
# A stamp is random and never reused, so no entry goes stale, even if its transaction rolls back.
_by_stamp: OrderedDict[str, RuleIndex] = OrderedDict()


async def rule_index_of(work: UnitOfWork, home_id: str) -> RuleIndex:
    """The home must be locked."""
    stamp = work.homes[home_id].rules_stamp
    if stamp is None:
        return _EMPTY
    if stamp not in _by_stamp:
        rows = await work.rows(_IN_HOME, home_id=home_id)
        if not rows:  # This transaction has deleted the home, and may yet roll back.
            return _EMPTY
        _by_stamp[stamp] = RuleIndex(Rule(**row._asdict()) for row in rows)
        if len(_by_stamp) > MAX_CACHED_HOMES:
            _by_stamp.popitem(last=False)
    _by_stamp.move_to_end(stamp)
    return _by_stamp[stamp]


async def invalidate_rule_index(work: UnitOfWork, home_id: str) -> None:
    """Call after any change to a locked home's automations."""
    has_some = await work.row(_IN_HOME.limit(1), home_id=home_id)
    stamp = new_id() if has_some else None
    work.homes[home_id] = await work.update(homes, home_id, rules_stamp=stamp)
