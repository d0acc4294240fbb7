"""Whether a condition holds, and if not, why, in words for the timeline. No I/O."""

from collections.abc import Mapping
from typing import assert_never

from backend_worker.automations.schedule import Place
from backend_worker.db.schema import Row
from backend_worker.devices.records import properties_of
from smarthome_core.fields import Scalar, State
from smarthome_core.messages.rules import Condition, StateCondition


def failure_reason(
    condition: Condition,
    place: Place,
    ts: float,
    devices: Mapping[str, Row],
    states: Mapping[str, State],
) -> str | None:
    """`states` overrides what is stored: one batch may hold several reports of a device."""
    match condition.type:
        case "state":
            if (device := devices.get(condition.device_id)) is None:
                return "A device in its conditions was deleted."
            return _state_failure_reason(condition, device, states.get(device.id, device.state))
        case "time":
            now, start, end = f"{place.local(ts):%H:%M}", condition.after, condition.before
            inside = start <= now < end if start < end else not end <= now < start
            return None if inside else f"It was {now}, not between {start} and {end}."
        case "day":
            return None if place.day(ts) in condition.days else f"It was a {place.local(ts):%A}."
        case "sun":
            if (up := place.sun_is_up(ts)) is None:
                return "The home has no location, so the sun's position is unknown."
            return None if up == condition.up else f"The sun was {'up' if up else 'down'}."
        case _:
            assert_never(condition)


def _state_failure_reason(condition: StateCondition, device: Row, state: State) -> str | None:
    value = state.get(condition.property)
    if condition.matches(value):
        return None
    if value is None:
        return f"{device.name} has not reported {condition.property}."
    unit = next((p.unit for p in properties_of(device) if p.key == condition.property), None)
    bounds = {"": condition.equals, "above ": condition.above, "below ": condition.below}
    wanted = " and ".join(
        f"{word}{_text(to, unit)}" for word, to in bounds.items() if to is not None
    )
    return f"{device.name}: {condition.property} was {_text(value, unit)}, not {wanted}."


def _text(value: Scalar, unit: str | None) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else f"{value:.10g} {unit or ''}".strip()
