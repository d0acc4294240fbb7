"""Takes runs from their occurrence to their end.

A run commits with the report or timer that caused it, under the home's lock. That is all that
"exactly once" needs: a repeated report is no change, and a timer that has fired is gone.
"""

import contextlib
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict, assert_never

import sqlalchemy as sa

from backend_worker.automations import loops
from backend_worker.automations.conditions import failure_reason
from backend_worker.automations.rule_index import Rule
from backend_worker.automations.schedule import Place
from backend_worker.automations.timers import DELAY, Timers
from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.automations import automation_runs
from backend_worker.db.tables.scenes import scenes
from backend_worker.notifications.outbox import call_webhook, notify_home
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.scenes.results import EMPTY_SCENE
from backend_worker.scenes.run_commands import IssuedCommand, RunCommands
from smarthome_core.errors import NotFound, PlatformError
from smarthome_core.fields import State
from smarthome_core.ids import new_id
from smarthome_core.messages.automations import Occurrence, RunChanged, RunStatus
from smarthome_core.messages.rules import (
    CommandAction,
    NotificationAction,
    SceneAction,
    WebhookAction,
)

_SCENES = sa.select(scenes).where(among(scenes.c.id))
_RUNS = sa.select(automation_runs).where(among(automation_runs.c.id))


class StoredStep(TypedDict):
    position: int
    type: str
    ts: float
    error: str | None
    delivery_ids: list[str]


@dataclass
class StoredRun:
    id: str
    home_id: str
    automation_id: str
    name: str
    ts: float
    occurrence: dict[str, Any]
    cause: dict[str, Any] | None
    chain: list[str]
    concerns: dict[str, bool]
    status: RunStatus = "done"
    reason: str | None = None
    stopped_by: dict[str, Any] | None = None
    actions_taken: int = 0
    resumes_at: float | None = None
    orders: list[IssuedCommand] = field(default_factory=list)
    steps: list[StoredStep] = field(default_factory=list)


@contextlib.asynccontextmanager
async def running(
    work: UnitOfWork, home_id: str, rules: Collection[Rule]
) -> AsyncIterator["Runner"]:
    """Load all that these rules of a locked home can touch, and store it at the block's end."""
    timers = await Timers.open(work, rules)
    run_ids = [timer.detail["run_id"] for timer in timers.all() if timer.slot == DELAY]
    waiting = await work.rows(_RUNS, ids=run_ids) if run_ids else []
    scene_ids = {each for rule in rules for each in rule.scene_ids}
    used = await work.rows(_SCENES, ids=scene_ids) if scene_ids else []
    device_ids = {each for rule in rules for each in rule.device_ids}
    device_ids |= {each["device_id"] for scene in used for each in scene.devices}
    orders = await RunCommands.open(work, home_id, device_ids)
    runner = Runner(work, Place.of(work.homes[home_id]), timers, orders, used, waiting)
    yield runner
    await runner.save()


class Runner:
    def __init__(
        self,
        work: UnitOfWork,
        place: Place,
        timers: Timers,
        orders: RunCommands,
        used_scenes: Sequence[Row],
        waiting: Sequence[Row],
    ) -> None:
        self.place = place
        self.timers = timers
        self.devices = orders.devices
        self._work = work
        self._commands = orders
        self._scenes = {scene.id: scene for scene in used_scenes}
        self._waiting = {row.automation_id: StoredRun(**row._asdict()) for row in waiting}
        self._added: dict[str, StoredRun] = {}
        self._changed: dict[str, StoredRun] = {}

    async def fire(
        self,
        rule: Rule,
        occurrence: Occurrence,
        cause: dict[str, Any] | None = None,
        *,
        late_s: float = 0,
        chain: Sequence[str] = (),
        states: Mapping[str, State] | None = None,
    ) -> StoredRun:
        """Record one run for the occurrence, whether or not its actions are taken."""
        run = self.record(rule, occurrence, cause, chain)
        if late_s > rule.catch_up_s:
            run.status = "missed"
            run.reason = (
                f"It could only have run {_span(late_s)} late, "
                f"and it catches up for {_span(rule.catch_up_s)}."
            )
            return run
        by_hand = occurrence.trigger is None
        for condition in () if by_hand else rule.conditions:
            ts = occurrence.ts.timestamp()
            if reason := failure_reason(condition, self.place, ts, self.devices, states or {}):
                run.status, run.reason, run.stopped_by = "skipped", reason, condition.model_dump()
                return run
        if rule.id in self._waiting and rule.mode == "single":
            run.status, run.reason = "skipped", "An earlier run was still waiting in a delay."
        elif loops.is_loop(run.chain):
            run.status, run.reason = "loop", await loops.report(self._work, rule, run.chain)
        else:
            self.cancel(rule, "A newer run took its place.")
            await self._advance(rule, run)
        return run

    def record(
        self, rule: Rule, occurrence: Occurrence, cause: dict[str, Any] | None, chain: Sequence[str]
    ) -> StoredRun:
        in_scenes = [
            each["device_id"]
            for scene_id in rule.scene_ids & self._scenes.keys()
            for each in self._scenes[scene_id].devices
        ]
        run = StoredRun(
            id=new_id(),
            home_id=rule.home_id,
            automation_id=rule.id,
            name=rule.name,
            ts=self._work.now,
            occurrence=occurrence.model_dump(mode="json"),
            cause=cause,
            chain=[*chain, rule.id],
            concerns=dict.fromkeys([*rule.device_ids, *in_scenes], True),
        )
        self._added[run.id] = run
        return run

    async def resume(self, rule: Rule) -> None:
        """However late: a run that has switched a heater on must also switch it off."""
        if run := self._stop_waiting(rule):
            await self._advance(rule, run)

    def cancel(self, rule: Rule, reason: str) -> None:
        if run := self._stop_waiting(rule):
            run.status, run.reason = "cancelled", reason

    async def save(self) -> None:
        changed = [run for run in self._changed.values() if run.id not in self._added]
        await self._work.insert_many(automation_runs, [vars(run) for run in self._added.values()])
        await self._work.update_many(automation_runs, [vars(run) for run in changed])
        for run in [*changed, *self._added.values()]:
            event = RunChanged(automation_id=run.automation_id, run_id=run.id, status=run.status)
            self._work.emit(run.home_id, event)
        await self.timers.save()
        await self._commands.flush()

    def _stop_waiting(self, rule: Rule) -> StoredRun | None:
        self.timers.take(rule, DELAY)
        if run := self._waiting.pop(rule.id, None):
            run.resumes_at = None
            self._changed[run.id] = run
        return run

    async def _advance(self, rule: Rule, run: StoredRun) -> None:
        """An action that fails stops no other: a deleted lamp must not keep the heating off."""
        for action in rule.actions[run.actions_taken :]:
            step = StoredStep(
                position=run.actions_taken,
                type=action.type,
                ts=self._work.now,
                error=None,
                delivery_ids=[],
            )
            run.steps.append(step)
            run.actions_taken += 1
            if action.type == "delay":
                run.status, run.resumes_at = "waiting", self._work.now + action.for_s
                run.chain = loops.after_waiting(run.chain, action.for_s) or [rule.id]
                self.timers.put(rule, DELAY, run.resumes_at, run_id=run.id)
                self._waiting[rule.id] = run
                return
            try:
                given = await self._act(rule, run, action, step)
                for issued in given:
                    issued["step"] = step["position"]
                run.orders += given
                error = next((issued["error"] for issued in given if issued["error"]), None)
            except PlatformError as refusal:
                error = step["error"] = refusal.explanation
            if error and not run.reason:
                run.reason = f"Action {run.actions_taken} failed. {error}"
        run.status = "failed" if run.reason else "done"

    async def _act(
        self,
        rule: Rule,
        run: StoredRun,
        action: CommandAction | SceneAction | NotificationAction | WebhookAction,
        step: StoredStep,
    ) -> list[IssuedCommand]:
        match action.type:
            case "command":
                return [self._commands.issue(action.device_id, action, rule.cause, run.id)]
            case "scene":
                if (scene := self._scenes.get(action.scene_id)) is None:
                    raise NotFound("The scene was deleted.")
                step["error"] = None if scene.devices else EMPTY_SCENE
                return self._commands.issue_scene(scene, rule.cause, run.id)
            case "notification":
                title = action.title or rule.name
                step["delivery_ids"], step["error"] = await notify_home(
                    self._work, rule.home_id, title=title, message=action.message
                )
            case "webhook":
                payload = {
                    "automation": {"id": rule.id, "name": rule.name},
                    "run_id": run.id,
                    "occurrence": run.occurrence,
                }
                step["delivery_ids"] = [
                    await call_webhook(self._work, rule.home_id, action.webhook_id, payload)
                ]
            case _:
                assert_never(action)
        return []


def _span(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min".removeprefix("0 h ").removesuffix(" 0 min")
