"""Keeps the owner's rules from doing, in a let home, what the owner's staff may not. No I/O."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from backend_worker.automations.rule_index import Rule
from backend_worker.automations.selection import DeviceView, named_by
from smarthome_core.device_types import Property
from smarthome_core.locks import is_locking
from smarthome_core.messages.rules import ChangeTrigger, Comparison, EventTrigger, Part
from smarthome_core.relative_values import Wanted

_READS = "it reads more than the health of devices"
NO_WEBHOOK = f"While the home is let, it calls no webhook, because {_READS}."
NO_UNLOCKING = "While the home is let, no automation unlocks a lock on the owner's behalf."
NO_HEALTH_VALUES = f"While the home is let, it sets no value that staff see, because {_READS}."
_RESIDENTS_ALONE = f"While the home is let, it notifies only the residents, because {_READS}."

_LOCK_KEY = re.compile(r"(?<![^_])(locked|lock|state)(?![^_])")
_SECURING = ("lock", "close", "stop")


def reads_activity(rule: Rule, view: DeviceView) -> bool:
    """Whether it depends on anything that staff cannot see. The view has all that it selects."""
    return any(_is_activity(part, view) for part in rule.parts.values())


def _is_activity(part: Part, view: DeviceView) -> bool:
    if not isinstance(part, Comparison | ChangeTrigger | EventTrigger):
        return part.type == "changed_by"
    references = part.references().values() if isinstance(part, Comparison) else ()
    read = [(each.device_id, each.property) for each in references]
    if part.property is None:
        return True
    if part.device_id:
        read.append((part.device_id, part.property))
    else:
        selected = (view.properties(device) for device in view.targets(part))
        named = (each for of_one in selected for each in named_by(part, part.property, of_one))
        if not all(each.tells_health for each in named):
            return True
    return not all(
        any(each.key == key and each.tells_health for each in view.properties(view.rows[device_id]))
        for device_id, key in read
        if device_id in view.rows
    )


def reason_to_withhold(
    view: DeviceView, device_id: str, values: Mapping[str, Wanted], *, is_private: bool
) -> str | None:
    """For a command that the owner's staff wrote. A private rule reads activity."""
    device = view.rows.get(device_id)
    for each in view.properties(device) if device else ():
        if each.key in values and unlocks(each, values[each.key]):
            return NO_UNLOCKING
        if each.key in values and is_private and each.tells_health:
            return NO_HEALTH_VALUES
    return None


def unlocks(described: Property, value: Wanted) -> bool:
    if not is_locking(described):
        return False
    if described.kind == "boolean":
        return value is not bool(_LOCK_KEY.search(described.key))
    return value != 0 and str(value).lower() not in _SECURING


def notes_on(
    rule: Rule, view: DeviceView, owners_scenes: Mapping[str, Sequence[Mapping[str, Any]]]
) -> list[str]:
    """What it does otherwise than it is written, while its home is let."""
    kinds = {part.type for part in rule.parts.values()}
    is_private = not rule.household and reads_activity(rule, view)
    withheld = {
        reason_to_withhold(view, device_id, values, is_private=is_private)
        for device_id, values in _owners_commands(rule, view, owners_scenes)
    }
    notes = {
        _RESIDENTS_ALONE: is_private and "notification" in kinds,
        NO_WEBHOOK: is_private and "webhook" in kinds,
        NO_HEALTH_VALUES: NO_HEALTH_VALUES in withheld,
        NO_UNLOCKING: NO_UNLOCKING in withheld,
    }
    return [note for note, applies in notes.items() if applies]


def _owners_commands(
    rule: Rule, view: DeviceView, owners_scenes: Mapping[str, Sequence[Mapping[str, Any]]]
) -> Iterator[tuple[str, Mapping[str, Wanted]]]:
    for part in rule.parts.values():
        if part.type == "command" and not rule.household:
            yield from view.settings(part, part.set).items()
        elif part.type == "scene":
            for each in owners_scenes.get(part.scene_id, ()):
                yield each["device_id"], each["set"]
