"""A home's timeline: what happened, and who or what was behind it."""

from typing import Annotated, Literal

from pydantic import Field

from smarthome_core.fields import GivenTime, Id, Output, State, Time
from smarthome_core.messages.automations import AutomationRun
from smarthome_core.messages.base import Cause, Page, PageQuery, Read
from smarthome_core.messages.commands import Command
from smarthome_core.messages.scenes import SceneRun

Edit = Literal["created", "changed", "enabled", "disabled", "deleted"]


class _Entry(Output):
    id: str
    ts: Time


class ChangeEntry(_Entry):
    """A setting, a discrete state or an event that no command asked for."""

    type: Literal["change"] = "change"
    device_id: str
    state: State
    cause: Cause = Field(description="The device, or the sender of a command that led to it.")


class PresenceEntry(_Entry):
    type: Literal["presence"] = "presence"
    device_id: str
    online: bool


class CommandEntry(_Entry):
    """A command that someone sent. Those of scenes and automations are inside their runs."""

    type: Literal["command"] = "command"
    command: Command


class SceneEntry(_Entry):
    type: Literal["scene_run"] = "scene_run"
    run: SceneRun


class RunEntry(_Entry):
    type: Literal["automation_run"] = "automation_run"
    run: AutomationRun
    automation_deleted: bool = False


class EditEntry(_Entry):
    type: Literal["automation_edit"] = "automation_edit"
    automation_id: str
    name: str
    edit: Edit
    cause: Cause
    reason: str | None


TimelineEntry = Annotated[
    ChangeEntry | PresenceEntry | CommandEntry | SceneEntry | RunEntry | EditEntry,
    Field(discriminator="type"),
]


class Timeline(Page[TimelineEntry]):
    pass


class TimelineQuery(PageQuery):
    device_id: Id | None = Field(
        None, description="Only this device, and the scenes and automations that name it."
    )
    before: GivenTime | None = None


class GetTimeline(Read[Timeline]):
    lane = "slow"
    home_id: Id
    query: TimelineQuery


class GetDeviceTimeline(Read[Timeline]):
    """All that someone who sees only this device may know: its changes, and every command to it."""

    lane = "slow"
    device_id: Id
    page: PageQuery
    before: GivenTime | None = None
