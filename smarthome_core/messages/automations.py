"""Automations, and the record of their runs."""

from typing import Annotated, Literal

from pydantic import Field

from smarthome_core.editing import Editable
from smarthome_core.errors import FieldError
from smarthome_core.fields import (
    Flag,
    Id,
    Input,
    Name,
    Number,
    Output,
    Patch,
    Scalar,
    Time,
    omitted,
)
from smarthome_core.messages.base import Cause, Deletion, Event, Page, PageQuery, Read, Write
from smarthome_core.messages.results import HasResult
from smarthome_core.messages.rules import MAX_ACTIONS, Action, Bounded, Condition, Trigger
from smarthome_core.messages.scenes import Outcome

Mode = Literal["single", "restart"]
RunStatus = Literal["waiting", "done", "failed", "skipped", "missed", "cancelled", "loop"]

Triggers = Annotated[list[Trigger], Field(min_length=1, max_length=20)]
Conditions = Annotated[list[Condition], Field(max_length=20), Bounded]
Actions = Annotated[list[Action], Field(min_length=1, max_length=MAX_ACTIONS), Bounded]
CatchUp = Annotated[
    Number,
    Field(ge=60, le=86400, description="How late a run may start. A later one is `missed`."),
]


class NewAutomation(Input):
    name: Name
    triggers: Triggers = Field(description="Any one of them starts a run.")
    conditions: Conditions = Field([], description="All must hold when a trigger fires.")
    actions: Actions = Field(description="Taken in order.")
    mode: Mode = Field(
        "single", description="A trigger while a run waits is skipped, or restarts the run."
    )
    catch_up_s: CatchUp = 900
    enabled: Flag = True


class AutomationPatch(Patch):
    name: Name = omitted()
    triggers: Triggers = omitted()
    conditions: Conditions = omitted()
    actions: Actions = omitted()
    mode: Mode = omitted()
    catch_up_s: CatchUp = omitted()
    enabled: Flag = omitted()


class Occurrence(Output):
    """What started a run."""

    trigger: Trigger | None = Field(description="As it was then. Null: someone ran it by hand.")
    ts: Time = Field(description="When it happened, or was due.")
    value: Scalar | None = Field(None, description="What the device reported.")
    device_id: str | None = Field(None, description="The device that fired it.")
    property: str | None = Field(None, description="The key of `value`.")


class SeenValue(Output):
    device_id: str
    property: str | None = Field(description="Null: `value` is who last changed the device.")
    value: Scalar | None


class Check(Output):
    """Whether one condition held."""

    field: str = Field(description="Its place among the conditions, such as `1.conditions.0`.")
    holds: bool
    seen: list[SeenValue] = Field([], description="With a selector, a few of those that decided.")


class Evaluation(Output):
    conditions: list[Condition]
    holds: bool = Field(description="Whether all of them do.")
    checks: list[Check]


class ConditionsToCheck(Input):
    conditions: Conditions
    automation_id: Id | None = Field(None, description="What `this_automation` stands for.")


StepEnding = Literal["then", "else", "turn", "ended", "met", "timed_out"]


class RunStep(HasResult):
    """One action that a run took."""

    position: int = Field(description="Among the run's steps, from 0.")
    type: str
    ts: Time
    field: str | None = Field(None, description="Its action, such as `actions.1.then.0`.")
    evaluation: Evaluation | None = Field(None, description="Of an `if`, a `wait` or a `repeat`.")
    ending: StepEnding | None = Field(None, description="What followed from that.")
    lasted_s: float | None = Field(None, description="Of a `delay` or a `wait` that has ended.")
    saved: list[SeenValue] = Field([], description="What a `save` kept.")


class RunSummary(HasResult):
    id: str
    ts: Time
    status: RunStatus
    reason: str | None = Field(description="Why it did not end as `done`.")


class AutomationRun(RunSummary):
    """`done` means that every action was taken. What came of them is in `result`."""

    automation_id: str
    name: str
    occurrence: Occurrence
    cause: Cause | None = Field(description="Who or what was behind it. Null for a schedule.")
    stopped_by: Condition | None
    actions_taken: int
    resumes_at: Time | None
    outcomes: list[Outcome]
    steps: list[RunStep] = Field(
        [], description="Of a long repeat, only the latest. A run of the first release has none."
    )
    evaluation: Evaluation | None = Field(None, description="Of the automation's conditions.")


class Automation(Editable):
    editable_fields = ("name", "triggers", "conditions", "actions", "mode", "catch_up_s", "enabled")

    id: str
    home_id: str
    name: str
    triggers: list[Trigger]
    conditions: list[Condition]
    actions: list[Action]
    mode: Mode
    catch_up_s: float
    enabled: bool
    disabled_reason: str | None = Field(description="Set when the platform switched it off.")
    author_id: str | None = Field(description="Who last changed what it does, or switched it on.")
    created_at: Time
    next_at: Time | None = Field(description="When its next schedule or running hold is due.")
    last_run: RunSummary | None = Field(description="Runs are kept for 30 days.")
    resumes_at: Time | None = Field(None, description="When a waiting run goes on, at the latest.")
    problems: list[FieldError] = Field(
        [], description="The parts that no longer work, such as one with a deleted device."
    )
    household: bool = Field(False, description="In a let home: a resident added it.")
    notes: list[str] = Field(
        [], description="In a let home or a template: what it may not do while a home is let."
    )
    drafted_by: Cause | None = Field(
        None, description="Set while it is an assistant's draft that nobody has switched on."
    )


class AutomationChanged(Event):
    """An automation was created, changed or deleted."""

    type: Literal["automation"] = "automation"
    automation_id: str


class RunChanged(Event):
    type: Literal["automation_run"] = "automation_run"
    automation_id: str
    run_id: str
    status: RunStatus


class CreateAutomation(Write[Automation]):
    home_id: Id
    automation: NewAutomation


class ListAutomations(Read[Page[Automation]]):
    home_id: Id
    page: PageQuery


class GetAutomation(Read[Automation]):
    automation_id: Id


class UpdateAutomation(Write[Automation]):
    automation_id: Id
    patch: AutomationPatch


class DeleteAutomation(Deletion[None]):
    lane = "own"
    automation_id: Id


class RunAutomation(Write[AutomationRun]):
    automation_id: Id


class CheckConditions(Read[Evaluation]):
    scope = "admin"
    lane = "slow"
    home_id: Id
    draft: ConditionsToCheck


class ListAutomationRuns(Read[Page[AutomationRun]]):
    lane = "slow"
    automation_id: Id
    page: PageQuery
