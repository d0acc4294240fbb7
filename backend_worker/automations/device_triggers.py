"""Triggers that watch devices. They see each report inside the transaction that stores it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from backend_worker.automations import loops
from backend_worker.automations.rule_index import DeviceTrigger, Rule, RuleIndex, rule_index_of
from backend_worker.automations.runner import Runner, running
from backend_worker.runtime.events import Events, Phase, on_event
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.timeline.causes import RecentCommands
from smarthome_core.fields import State
from smarthome_core.messages.automations import Occurrence
from smarthome_core.messages.base import Cause, Event
from smarthome_core.messages.devices import PresenceChanged, StateChanged
from smarthome_core.messages.rules import OfflineTrigger, StateTrigger

# A transaction that outgrew its time limit would be tried for ever, holding up other homes.
MAX_RUNS_AT_ONCE = 1000


@dataclass(slots=True)
class _Transition:
    """A trigger's comparison became true (`rises`), or stopped being so."""

    rule: Rule
    slot: int
    trigger: DeviceTrigger
    event: StateChanged | PresenceChanged
    rises: bool
    momentary: bool = False


@on_event(Phase.TRIGGER)
async def fire_device_triggers(work: UnitOfWork, events: Events) -> None:
    for home_id, happened in events.items():
        if work.homes[home_id].rules_stamp is None:
            continue
        rule_index = await rule_index_of(work, home_id)
        transitions = [_transitions(rule_index, event) for event in happened]
        if rules := {
            transition.rule.id: transition.rule for found in transitions for transition in found
        }:
            async with running(work, home_id, rules.values()) as runner:
                await _Batch(work, runner).follow(happened, transitions)


def _transitions(rule_index: RuleIndex, event: Event) -> list[_Transition]:
    transitions = []
    if type(event) is PresenceChanged:
        for rule, slot, trigger in rule_index.watching.get(event.device_id, ()):
            if trigger.type == "offline" and (trigger.for_s or not event.online):
                transitions.append(_Transition(rule, slot, trigger, event, rises=not event.online))
    elif type(event) is StateChanged:
        for rule, slot, trigger in rule_index.watching.get(event.device_id, ()):
            if trigger.type == "offline" or (value := event.state.get(trigger.property)) is None:
                continue
            if trigger.type == "event" or trigger.property in _event_keys(event):
                if trigger.equals in (None, value) and not event.restored:
                    transitions.append(
                        _Transition(rule, slot, trigger, event, rises=True, momentary=True)
                    )
                continue
            matches = trigger.matches(value)
            if matches == trigger.matches(event.previous.get(trigger.property)):
                continue
            if not event.restored if matches else trigger.for_s:
                transitions.append(_Transition(rule, slot, trigger, event, rises=matches))
    return transitions


def _event_keys(event: StateChanged) -> list[str]:
    return [each.key for each in event.properties if each.kind == "event"]


class _Batch:
    """Goes through one home's events in order, so conditions see each moment as it was."""

    def __init__(self, work: UnitOfWork, runner: Runner) -> None:
        self._work = work
        self._runner = runner
        self._states: dict[str, State] = {}
        self._commands = RecentCommands([])
        self._fired = 0
        self._overrun: set[str] = set()

    async def follow(
        self, events: Sequence[Event], transitions: Sequence[Sequence[_Transition]]
    ) -> None:
        for event in events:
            if type(event) is StateChanged:
                self._states.setdefault(event.device_id, event.previous)
        rising = [
            transition.event for found in transitions for transition in found if transition.rises
        ]
        reports = [event for event in rising if type(event) is StateChanged]
        self._commands = await RecentCommands.load_for(self._work, reports)
        for event, found in zip(events, transitions, strict=True):
            for transition in found:
                if not transition.rises:
                    await self._end_hold(transition)
            if type(event) is StateChanged:
                self._states[event.device_id] = event.previous | event.state
            for transition in found:
                if transition.rises:
                    await self._on_rising_edge(transition)

    async def _on_rising_edge(self, transition: _Transition) -> None:
        rule, trigger, event = transition.rule, transition.trigger, transition.event
        device = self._runner.devices.get(event.device_id)
        if device is None:  # Deleted in this very transaction.
            return
        value = command = None
        if isinstance(event, StateChanged) and trigger.type != "offline":
            value = event.state[trigger.property]
            command = self._commands.find_cause(event, trigger.property)
        itself = Cause(kind="device", id=device.id, name=device.name)
        cause = command.cause if command else itself.model_dump()
        ts = event.happened_at if isinstance(event, StateChanged) else event.ts.timestamp()
        occurrence = Occurrence(trigger=trigger, ts=ts, value=value)
        chain = await loops.load_trigger_chain(self._work, command)
        if isinstance(trigger, StateTrigger | OfflineTrigger) and trigger.for_s:
            # From now, not from `ts`: the report that ends it may be next in a device's backlog.
            self._runner.timers.put(
                rule,
                transition.slot,
                self._work.now + trigger.for_s,
                cause,
                began=occurrence.model_dump(mode="json"),
                chain=loops.after_waiting(chain, trigger.for_s),
            )
        else:
            # A late reading may still be true. A button pressed hours ago is only history.
            late_s = self._work.now - ts if transition.momentary else 0
            await self._fire(rule, occurrence, cause, chain, late_s)

    async def _end_hold(self, transition: _Transition) -> None:
        """It may have lasted long enough while no worker was there to see its timer."""
        timer = self._runner.timers.take(transition.rule, transition.slot)
        event, trigger = transition.event, transition.trigger
        # When a device comes back says nothing of the device, if it was we who were away.
        if timer and trigger.type == "state" and type(event) is StateChanged and not event.restored:
            began = Occurrence(**timer.detail["began"])
            complete_at = began.ts.timestamp() + trigger.for_s
            if event.happened_at >= complete_at:
                occurrence = Occurrence(**dict(began) | {"ts": complete_at})
                late_s = self._work.now - timer.due_at
                await self._fire(
                    transition.rule, occurrence, timer.cause, timer.detail["chain"], late_s
                )

    async def _fire(
        self,
        rule: Rule,
        occurrence: Occurrence,
        cause: dict[str, Any] | None,
        chain: list[str],
        late_s: float,
    ) -> None:
        self._fired += 1
        if self._fired <= MAX_RUNS_AT_ONCE:
            await self._runner.fire(
                rule, occurrence, cause, late_s=late_s, chain=chain, states=self._states
            )
        elif rule.id not in self._overrun:
            self._overrun.add(rule.id)
            run = self._runner.record(rule, occurrence, cause, chain)
            run.status = "missed"
            run.reason = f"More than {MAX_RUNS_AT_ONCE} triggers fired in this home at once."
