from typing import Any

from pydantic import BaseModel, Field

from frontend_api.mcp.lookup import (
    Located,
    Lookup,
    instant,
    lacking,
    local,
    pick_device,
    require_whole,
)
from frontend_api.mcp.naming import Named, pick
from frontend_api.mcp.tools import Answer, DeviceName, InHome, LocalTime, Said, present, tool, who
from smarthome_core.errors import Invalid
from smarthome_core.messages.automations import (
    Automation,
    AutomationRun,
    ListAutomationRuns,
    ListAutomations,
)
from smarthome_core.messages.base import Cursor, PageQuery
from smarthome_core.messages.commands import Command
from smarthome_core.messages.homes import Home
from smarthome_core.messages.scenes import Outcome
from smarthome_core.messages.timeline import (
    GetDeviceTimeline,
    GetTimeline,
    TimelineEntry,
    TimelineQuery,
)

MAX_OUTCOMES = 20
_OTHERS_NAMES = "names of other people, scenes or automations: `by` gives only their `kind`"


class TimelineWanted(InHome):
    device: DeviceName | None = Field(None, description="Only what concerns this device.")
    automation: Said | None = Field(None, description="Only this automation's rule and its runs.")
    before: LocalTime | None = Field(None, description="Such as 2030-01-31T18:00. Default: now.")
    limit: int = Field(20, ge=1, le=100)
    cursor: Cursor | None = Field(None, description="The `next` of an earlier answer.")


@tool("reads")
async def get_timeline(lookup: Lookup, given: TimelineWanted) -> Answer:
    """Explains why something happened, or did not: what went on in a home, newest first.

    It has each change, command, scene and automation run, with who or what was behind it and how
    it ended. A run says what triggered it, and which condition stopped it. A change `by` a device
    was made on the device itself. Sensors' measurements are in `get_history`.
    """
    if given.automation:
        return await _of_automation(lookup, given, given.automation)
    homes = await lookup.homes(given.home) if given.device else [await lookup.home(given.home)]
    devices = await lookup.devices(homes)
    found = pick_device(given.device, devices) if given.device else None
    home = found.home if found else homes[0]
    telling = _Telling(home, devices, found.device.id if found else None)
    before = given.before and instant(given.before, home)
    page = PageQuery(limit=given.limit, cursor=given.cursor)
    if found and (note := lacking(_OTHERS_NAMES, [home])):
        call = GetDeviceTimeline(device_id=found.device.id, page=page, before=before)
        timeline = await lookup.call(call)
    else:
        require_whole("timeline but that of one `device`", [home])
        query = TimelineQuery(device_id=telling.only_device, before=before, **dict(page))
        timeline, note = await lookup.call(GetTimeline(home_id=home.id, query=query)), None
    entries = [telling.entry(each) for each in timeline.items]
    return present(home=home.name, note=note, entries=entries, next=timeline.next)


@tool("reads")
async def list_automations(lookup: Lookup, given: InHome) -> Answer:
    """Lists a home's automations, and what triggers each. `get_timeline` has the whole of one."""
    home = await lookup.home(given.home)
    rules, telling = await _automations_of(lookup, home)
    listed = [
        present(name=it.name, id=it.id, enabled=it.enabled, triggers=telling.part(it.triggers))
        for it in rules
    ]
    return {"home": home.name, "automations": listed}


async def _automations_of(lookup: Lookup, home: Home) -> tuple[list[Automation], "_Telling"]:
    require_whole("automations", [home])
    rules = await lookup.all_of(lambda page: ListAutomations(home_id=home.id, page=page))
    telling = _Telling(home, await lookup.devices([home]), None)
    telling.names |= {each.id: each.name for each in await lookup.scenes([home])}
    telling.names |= {each.id: each.name for each in await lookup.rooms(home)}
    return rules, telling


async def _of_automation(lookup: Lookup, given: TimelineWanted, name: str) -> Answer:
    if given.device or given.before:
        raise Invalid("cannot be given together with device or before", field="automation")
    rules, telling = await _automations_of(lookup, await lookup.home(given.home))
    rule = pick("automation", name, [Named(it, it.id, it.name, "automation") for it in rules])
    page = PageQuery(limit=given.limit, cursor=given.cursor)
    runs = await lookup.call(ListAutomationRuns(automation_id=rule.id, page=page))
    return present(
        automation=rule.name,
        enabled=rule.enabled,
        disabled_reason=rule.disabled_reason,
        drafted_by=who(rule.drafted_by),
        problems=[each.message for each in rule.problems] or None,
        triggers=telling.part(rule.triggers),
        conditions=telling.part(rule.conditions),
        actions=telling.part(rule.actions),
        entries=[telling.run(each) for each in runs.items],
        next=runs.next,
    )


class _Telling:
    """Puts names in place of ids, and leaves out what explains nothing."""

    def __init__(self, home: Home, devices: list[Located], only_device: str | None) -> None:
        self.home = home
        self.only_device = only_device
        self.names = {
            each.device.id: each.device.name + (f" ({each.room})" if each.room else "")
            for each in devices
        }

    def entry(self, entry: TimelineEntry) -> Answer:
        told: Answer = {"type": entry.type, "ts": local(entry.ts, self.home)}
        match entry.type:
            case "change":
                told |= present(
                    device=self._name(entry.device_id), state=entry.state, by=who(entry.cause)
                )
            case "presence":
                told |= {"device": self._name(entry.device_id), "online": entry.online}
            case "command":
                told = self.command(entry.command)
            case "automation_run":
                told = self.run(entry.run)
            case "scene_run":
                told |= present(
                    scene=entry.run.name,
                    by=who(entry.run.cause),
                    result=entry.run.result,
                    reason=entry.run.result_reason,
                    **self._outcomes(entry.run.outcomes),
                )
            case "automation_edit":
                told |= present(
                    automation=entry.name,
                    edit=entry.edit,
                    by=who(entry.cause),
                    reason=entry.reason,
                )
        return told

    def command(self, command: Command) -> Answer:
        return present(
            type="command",
            ts=local(command.created_at, self.home),
            **self._status(command),
            by=who(command.cause),
        )

    def run(self, run: AutomationRun) -> Answer:
        cause = run.occurrence
        return present(
            type="automation_run",
            ts=local(run.ts, self.home),
            automation=run.name,
            trigger=self.part(cause.trigger) or "Someone ran it by hand.",
            fired_by=cause.device_id and self._name(cause.device_id),
            value=cause.value,
            by=who(run.cause),
            status=run.status,
            stopped_by=self.part(run.stopped_by),
            result=run.result,
            reason=run.reason or run.result_reason,
            **self._outcomes(run.outcomes),
        )

    def part(self, value: Any) -> Any:
        """Of a rule, in the form that `draft_automation` takes."""
        if isinstance(value, BaseModel):
            value = value.model_dump(mode="json", exclude_none=True)
        if isinstance(value, list):
            return [self.part(each) for each in value]
        if not isinstance(value, dict):
            return value
        told = {}
        for key, inner in value.items():
            if key in ("device_id", "room_id", "scene_id"):
                told[key.removesuffix("_id")] = self._name(inner)
            else:
                told[key] = inner if key == "set" else self.part(inner)
        return told

    def _outcomes(self, outcomes: list[Outcome]) -> Answer:
        told = [
            self._status(each.command)
            if each.command
            else present(device=self._name(each.device_id), reason=each.error)
            for each in outcomes
            if self.only_device in (None, each.device_id)
        ]
        return {"commands": told[:MAX_OUTCOMES], "more_commands": len(told[MAX_OUTCOMES:]) or None}

    def _status(self, command: Command) -> Answer:
        device = self._name(command.device_id)
        return present(device=device, set=command.set, status=command.status, reason=command.reason)

    def _name(self, thing_id: str) -> str:
        return self.names.get(thing_id, thing_id)
