"""Which of a device's settable values are its state. Capture and repair both go by this.

Values that belong together are found by their keys, which differ in one word: `color_l1` goes with
`color_temp_l1`, and `cover_0_move` with `cover_0_position`.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from backend_worker.db.schema import Row
from backend_worker.devices.records import properties_of
from smarthome_core.colors import SRGB, WIDE_RGB, channels_of, white_at
from smarthome_core.device_types import Category, Property, sibling_key
from smarthome_core.fields import Scalar, State
from smarthome_core.locks import is_locking
from smarthome_core.messages.scenes import Reason
from smarthome_core.relative_values import Wanted
from smarthome_core.zigbee.groups import KEY_PREFIX as ZIGBEE_GROUP
from smarthome_core.zigbee.keys import category_of_key

_ZIGBEE_ADDRESS = re.compile(r"0x[0-9a-f]+")
_WHITE_MODES = ("color_temp", "color_temperature", "cct", "ct", "white")
# A stored colour may have come from x and y by either matrix, or from a hue, which has no gamma.
_COLOR_SPACES = (WIDE_RGB, SRGB, replace(WIDE_RGB, has_gamma=False))
SAME_WHITE_WITHIN = 0.015  # in x and y
SAME_REPORT_WITHIN_S = 2.0


class DeviceState:
    def __init__(self, device: Row, state: State | None = None) -> None:
        """`state` takes the place of the reported one."""
        self._device = device
        self._state: State = device.state if state is None else state
        self._properties = {each.key: each for each in properties_of(device) if each.writable}
        key = device.child_key or ""
        self._is_group = key.startswith(ZIGBEE_GROUP)
        self._is_zigbee = self._is_group or bool(_ZIGBEE_ADDRESS.fullmatch(key))

    def capture(self, *, with_locks: bool) -> State:
        """A scene must not open a door just because it was unlocked when the scene was captured."""
        if self._is_group and not with_locks:
            return {}  # Like a lock, only when it is chosen: it would override its members.
        values = {
            key: self._state[key]
            for key, each in self._properties.items()
            if key in self._state and each.kind != "event" and (with_locks or not is_locking(each))
        }
        unwanted = {*self._inactive_color_modes(values, self._shows_white), *self._unlit(values)}
        unwanted |= {key for key in values if _is_tilt_beside_position(key, values)}
        values = {key: value for key, value in values.items() if key not in unwanted}
        problems = self.problems(values)
        return {key: value for key, value in values.items() if key not in problems}

    def problems(self, values: Mapping[str, Wanted]) -> dict[str, Reason]:
        """The values that a scene should not hold, each with its reason.

        The device's state has no say, since running the faulty scene may have brought it about.
        """
        known: State = {
            key: value
            for key, value in values.items()
            if key in self._properties and not isinstance(value, dict)
        }
        reasons = {key: self._reason(self._properties[key], known) for key in known}
        reasons |= dict.fromkeys(self._inactive_color_modes(known, self._looks_white), "overridden")
        for key, value in values.items():
            described = self._properties.get(key)
            if described is None or described.reason_to_reject(value, writing=True):
                reasons[key] = "invalid"
        return {key: reason for key, reason in reasons.items() if reason}

    def _reason(self, described: Property, values: State) -> Reason | None:
        key = described.key
        is_movement = {"open", "close"} <= {each.lower() for each in described.options or ()}
        if is_movement and (position := sibling_key(key, "state|move", "position")):
            if position in values:
                return "overridden"
            return "action" if str(values[key]).lower() == "stop" else None
        if self._is_zigbee and self._is_overridden_in_zigbee(key, values):
            return "overridden"
        category = self._category(described)
        return None if category == "state" else "action" if category == "action" else "config"

    def _is_overridden_in_zigbee(self, key: str, values: State) -> bool:
        # A fan whose modes include `off` has its state made from its mode, and `ON` picks a speed.
        if (mode := sibling_key(key, "fan_state", "fan_mode")) in values:
            return "off" in (self._properties[mode].options or ())
        # A radiator valve moves by itself, and a position would take it off its setpoint.
        if key in ("position", "valve_position"):
            return any(each.endswith("_setpoint") for each in values)
        # Of a position and a tilt in one command, Zigbee2MQTT carries out only one.
        return _is_tilt_beside_position(key, values)

    def _category(self, described: Property) -> Category:
        if described.category is None and self._is_zigbee:
            return category_of_key(described.key)  # An earlier bridge described it.
        return described.category or "state"

    def _unlit(self, values: State) -> Iterator[str]:
        """How a light that is off would look if it were on. To set that can switch it on."""
        for key in values:
            looks = "brightness|color_temperature|color_temp|color|white"
            if any(values.get(sibling_key(key, looks, each)) is False for each in ("on", "state")):
                yield key

    def _inactive_color_modes(
        self, values: State, is_white: Callable[[State, str, str], bool]
    ) -> Iterator[str]:
        for color in (key for key in values if self._properties[key].kind == "color"):
            for word in ("color_temp", "color_temperature"):
                if (white := sibling_key(color, "color", word)) in values:
                    yield color if is_white(values, color, white) else white

    def _shows_white(self, values: State, color: str, white: str) -> bool:
        """By the lamp's own word, or else by which value is the later one."""
        if mode := self._device.state.get(sibling_key(color, "color", "color_mode")):
            return mode in _WHITE_MODES
        times = self._device.state_times
        later_by = times.get(white, 0) - times.get(color, 0)
        if abs(later_by) > SAME_REPORT_WITHIN_S:
            return bool(later_by > 0)
        return self._looks_white(values, color, white)

    def _looks_white(self, values: State, color: str, white: str) -> bool:
        return _is_white(self._properties[color], values[color], values[white])


def _is_tilt_beside_position(key: str, values: State) -> bool:
    return sibling_key(key, "tilt|slat_position", "position") in values


def _is_white(described: Property, color: Scalar, temperature: Scalar) -> bool:
    """Zigbee2MQTT sets the colour of a white lamp to that of its temperature."""
    if described.reason_to_reject(color) or isinstance(temperature, str) or temperature <= 0:
        return False
    channels = channels_of(str(color))
    kelvin = temperature if temperature >= 1000 else 1e6 / temperature  # or else mireds
    return len(set(channels)) == 1 or any(
        math.dist(space.xy_of(channels), white_at(kelvin)) < SAME_WHITE_WITHIN
        for space in _COLOR_SPACES
    )
