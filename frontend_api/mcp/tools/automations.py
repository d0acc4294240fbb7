import asyncio
from collections.abc import Sequence
from typing import Any

from pydantic import Field, TypeAdapter, ValidationError

from frontend_api.mcp.lookup import Lookup, require_whole
from frontend_api.mcp.naming import Named, find
from frontend_api.mcp.tools import Answer, InHome, Said, present, tool
from smarthome_core.errors import Invalid
from smarthome_core.fields import Name
from smarthome_core.messages.assistants import DraftAutomation
from smarthome_core.messages.automations import Mode, NewAutomation

MAX_NAMES = 200

_SAID: TypeAdapter[str] = TypeAdapter(Said)

# The rule language's own schema would fill much of a model's context in every conversation.
_TRIGGERS = """Any one starts a run. Each is an object with a `type`:
state: device, property, and either equals or above and/or below; for_s (it must last so long)
change: device, property
event: device, property, equals (a button's press, such as "single")
offline: device, for_s
online: device
time: at ("07:30"), days (["mon", ...], default all)
sun: event ("sunrise" or "sunset"), offset_s (negative is before), days
interval: every_s"""
_CONDITIONS = """All must hold when a trigger fires. Each is an object with a `type`:
state: device, property, and either equals or above and/or below
time: after ("22:00"), before
day: days
sun: up (true or false)
any, all, not: conditions"""
_ACTIONS = """Taken in order. Each is an object with a `type`:
command: device, set (as in set_device)
scene: scene
delay: for_s
notification: message, title
if: conditions, then (actions), else (actions)
wait: conditions, timeout_s
repeat: times, actions"""


class Draft(InHome):
    name: Name
    triggers: list[dict[str, Any]] = Field(description=_TRIGGERS)
    conditions: list[dict[str, Any]] = Field([], description=_CONDITIONS)
    actions: list[dict[str, Any]] = Field(description=_ACTIONS)
    mode: Mode = Field("single", description="A trigger during a delay is skipped, or restarts it.")


@tool("records")
async def draft_automation(lookup: Lookup, given: Draft) -> Answer:
    """Saves an automation switched off. It does nothing until a person switches it on in the app.

    Give each `device`, `room` and `scene` by name. In place of `device`, `select` stands for all
    that fit, such as {"room": "Hall", "type": "light"}. It may read a lock but not set one.
    Example: triggers [{"type": "state", "device": "back door", "property": "open", "equals": true,
    "for_s": 300}], actions [{"type": "notification", "message": "The back door is open."}]
    """
    home = await lookup.home(given.home)
    require_whole("automations", [home])
    devices, rooms, scenes = await asyncio.gather(
        lookup.devices([home]), lookup.rooms(home), lookup.scenes([home])
    )
    names = _Names(
        device=[each.named for each in devices],
        room=[Named(each, each.id, each.name, "room") for each in rooms],
        scene=scenes,
    )
    wanted = NewAutomation.model_validate(names.to_ids(given.model_dump(exclude={"home"})))
    draft = await lookup.call(DraftAutomation(home_id=home.id, automation=wanted))
    return present(
        name=draft.name,
        id=draft.id,
        enabled=draft.enabled,
        meaning="Saved switched off. It does nothing until a person switches it on at `review_at`.",
        review_at=f"{lookup.app_url}/homes/{home.id}/automations/{draft.id}",
        names_taken_for=names.found or None,
        notes=draft.notes or None,
    )


class _Names:
    def __init__(self, **by_noun: Sequence[Named[Any]]) -> None:
        self._by_noun = by_noun
        self.found: dict[str, dict[str, str]] = {}
        """What each name was taken for, so that the assistant can check it."""
        self._left = MAX_NAMES

    def to_ids(self, value: Any) -> Any:
        """Turns each `device` into a `device_id`, and so on. A `set` holds a device's own keys."""
        if isinstance(value, list):
            return [self.to_ids(each) for each in value]
        if not isinstance(value, dict):
            return value
        resolved = {}
        for key, inner in value.items():
            if key in self._by_noun:
                resolved[f"{key}_id"] = self._id_of(key, inner)
            else:
                resolved[key] = inner if key == "set" else self.to_ids(inner)
        return resolved

    def _id_of(self, noun: str, said: Any) -> str:
        self._left -= 1
        if self._left < 0:
            raise Invalid(f"A draft may use at most {MAX_NAMES} names.")
        try:
            name = _SAID.validate_python(said)
        except ValidationError:
            raise Invalid("must be a name or an id, in one line", field=noun) from None
        found = find(noun, name, self._by_noun[noun])
        self.found[f"{noun} {name}"] = found.label
        return found.id
