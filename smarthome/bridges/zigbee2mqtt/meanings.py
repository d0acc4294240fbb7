"""What a Zigbee device's properties mean, by their kinds, units and the words in their keys."""

import re
from collections.abc import Sequence

from smarthome_core.device_types import Meaning, Property

_HAZARDS = {"smoke", "gas", "leak", "flood", "monoxide", "fire", "sos"}
_ALARM_WORDS = _HAZARDS | {"alarm", "carbon", "co", "co2", "heat", "water"}
_ALARM_WORDS |= {"active", "channel", "detect", "detected", "input"}
_POWER_UNIT = re.compile(r"[km]?w", re.IGNORECASE)
_ENERGY_UNIT = re.compile(r"[kmg]?wh", re.IGNORECASE)
_USE_WORDS = frozenset(["power", "energy", "active", "consumed", "consumption", "wh"])
_TOTAL_WORDS = frozenset(["total", "all", "ab"])
_PART_WORD = re.compile(r"[abcxyz]|phase|ph|(l|p|ch)?\d+")


def meanings_of(named: Sequence[tuple[Property, str]]) -> dict[str, Meaning]:
    """Takes each property with its key less the endpoint, and returns meanings by key."""
    meanings = {each.key: found for each, name in named if (found := _own_meaning(each, name))}
    readings = [(each, name) for each, name in named if each.kind == "number" and not each.writable]
    units: dict[Meaning, re.Pattern[str]] = {"power": _POWER_UNIT, "energy": _ENERGY_UNIT}
    for meaning, unit in units.items():
        # Only what adds up to the device's use: its total, or else each channel or phase.
        levels = {
            each.key: level
            for each, name in readings
            if unit.fullmatch(each.unit or "") and (level := _level(each.key, name)) is not None
        }
        meanings |= {key: meaning for key, level in levels.items() if level == min(levels.values())}
    return meanings


def _own_meaning(described: Property, name: str) -> Meaning | None:
    if (described.kind, described.unit, name) == ("number", "%", "battery"):
        return "battery"
    if described.kind != "boolean":
        return None
    if name.endswith("battery_low"):
        return "battery_low"
    words = {each for each in name.split("_") if not each.isdigit()}
    # An `alarm` that can be set is a siren's switch.
    is_alarm = not described.writable if "alarm" in words else bool(words & _HAZARDS)
    return "alarm" if is_alarm and words <= _ALARM_WORDS else None


def _level(key: str, name: str) -> int | None:
    """0 for a total, 1 for the plain value, 2 for a part; None for another direction or period."""
    others = set(name.lower().split("_")) - _USE_WORDS
    parts = {each for each in others if _PART_WORD.fullmatch(each)}
    if others - parts - _TOTAL_WORDS:
        return None
    return 2 if parts or key != name else 0 if others else 1
