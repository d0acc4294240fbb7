"""Which of a device's properties together make a light, a thermostat, a cover and so on.

They are found by their keys, as scenes find them: `cover_0_move` goes with `cover_0_position`.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from smarthome_core.device_types import Property, sibling_key
from smarthome_core.locks import is_locking

HVAC_MODES = ("off", "auto", "heat", "cool", "dry", "fan_only")
_SETPOINT = "target_temperature|(current_|occupied_)?heating_setpoint"


class Entity(NamedTuple):
    component: str
    main: Property
    """Its key names the entity."""
    parts: dict[str, Property]
    """The others, by their role."""


def has_word(key: str, words: str) -> bool:
    return bool(re.search(rf"(?<![^_])({words})(?![^_])", key))


def option_like(described: Property, word: str) -> str | None:
    return next((each for each in described.options or () if each.lower() == word), None)


class _Free:
    """The properties that no entity has taken yet."""

    def __init__(self, properties: Sequence[Property]) -> None:
        self.by_key = {each.key: each for each in properties}
        self.has_setpoint = any(
            each.writable and has_word(each.key, _SETPOINT) for each in properties
        )

    def beside(
        self, main: Property, words: str, others: str, kind: str, *, writable: bool = True
    ) -> Property | None:
        for other in others.split("|"):
            found = self.by_key.get(sibling_key(main.key, words, other))
            if found and found is not main and (found.kind, found.writable) == (kind, writable):
                return found
        return None


def _entity(component: str, main: Property, **parts: Property | None) -> Entity:
    return Entity(component, main, {role: each for role, each in parts.items() if each})


def _light(main: Property, free: _Free) -> Entity | None:
    if main.kind != "boolean":
        return None
    words = "on|state"
    level = free.beside(main, words, "brightness", "number")
    color = free.beside(main, words, "color", "color")
    white = free.beside(main, words, "color_temperature|color_temp", "number")
    if level and level.category == "config":
        level = None  # It is that of a display or an indicator.
    if not (level or color or white or (has_word(main.key, "light") and has_word(main.key, words))):
        return None
    mode = free.beside(main, words, "color_mode", "enum", writable=False)
    return _entity("light", main, brightness=level, color=color, white=white, mode=mode)


def _fan(main: Property, free: _Free) -> Entity | None:
    if main.kind != "boolean" or not has_word(main.key, "on|state"):
        return None
    speed = free.beside(main, "on|state", "speed|fan_speed", "number")
    if not (speed or has_word(main.key, "fan")):
        return None
    return _entity(
        "fan",
        main,
        speed=speed if speed and (speed.max or 0) >= 2 else None,
        preset=free.beside(main, "on|state", "preset|mode", "enum"),
        oscillating=free.beside(main, "on|state", "oscillating", "boolean"),
    )


def _climate(main: Property, free: _Free) -> Entity | None:
    if main.kind != "number" or not has_word(main.key, _SETPOINT):
        return None
    if has_word(main.key, "low|high|min|max"):
        return None
    mode = free.beside(main, _SETPOINT, "system_mode|hvac_mode|mode", "enum")
    return _entity(
        "climate",
        main,
        current=free.beside(
            main, _SETPOINT, "temperature|local_temperature", "number", writable=False
        ),
        mode=mode if mode and set(mode.options or ()) <= {*HVAC_MODES, "heat_cool"} else None,
        preset=free.beside(main, _SETPOINT, "preset", "enum"),
        fan=free.beside(main, _SETPOINT, "fan_mode", "enum"),
        action=free.beside(main, _SETPOINT, "heating", "boolean", writable=False)
        or free.beside(main, _SETPOINT, "running_state", "enum", writable=False),
    )


def _is_movement(described: Property) -> bool:
    return bool(option_like(described, "open") and option_like(described, "close"))


def _cover(main: Property, free: _Free) -> Entity | None:
    words = "move|state"
    if not (main.kind == "enum" and _is_movement(main) and has_word(main.key, words)):
        return None
    return _entity(
        "cover",
        main,
        move=main,
        position=free.beside(main, words, "position", "number"),
        tilt=free.beside(main, words, "tilt|slat_position", "number"),
        state=free.beside(main, words, "state", "enum", writable=False),
    )


def _positioned_cover(main: Property, free: _Free) -> Entity | None:
    # Beside a setpoint, a position is that of a radiator's valve.
    if main.kind != "number" or not has_word(main.key, "position") or free.has_setpoint:
        return None
    if has_word(main.key, "slat|valve|louver"):
        return None
    tilt = free.beside(main, "position", "tilt|slat_position", "number")
    return _entity("cover", main, position=main, tilt=tilt)


_GROUPS: list[Callable[[Property, _Free], Entity | None]] = [
    _light,
    _fan,
    _climate,
    _cover,
    _positioned_cover,
]


def _component_of(each: Property) -> str:
    if each.kind == "event" and not each.writable:
        return "event"
    if not each.writable:
        return "binary_sensor" if each.kind == "boolean" else "sensor"
    if each.kind == "boolean":
        if is_locking(each) and has_word(each.key, "locked|lock|state"):
            return "lock"
        return "valve" if has_word(each.key, "open") and each.category != "config" else "switch"
    if each.kind == "enum":
        is_button = each.category == "action" and len(each.options or ()) == 1
        return "button" if is_button else "select"
    return "number" if each.kind == "number" else "text"


def entities_of(properties: Sequence[Property], *, with_locks: bool) -> list[Entity]:
    shown = [each for each in properties if with_locks or not (each.writable and is_locking(each))]
    free = _Free(shown)
    controls = [each for each in shown if each.writable and each.category != "config"]
    found = []
    for group in _GROUPS:
        for main in controls:
            if main.key in free.by_key and (entity := group(main, free)):
                found.append(entity)
                # A thermostat's temperature is also a sensor, which gives it statistics.
                taken = (each for role, each in entity.parts.items() if role != "current")
                for each in (main, *taken):
                    free.by_key.pop(each.key, None)
    return found + [Entity(_component_of(each), each, {}) for each in free.by_key.values()]
