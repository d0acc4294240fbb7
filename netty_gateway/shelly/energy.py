"""A Shelly's `aenergy` counts both directions. What was used is that less `ret_aenergy`."""

from dataclasses import dataclass
from typing import Literal

from netty_gateway.shelly.components import ENERGY, POWER, RETURNED_ENERGY, Component, locate
from smarthome_core.fields import State

# Some models count in whole Wh, and each counter takes its steps at moments of its own.
NOISE_KWH = 0.002
RELATIVE_NOISE = 1e-6  # The counters have single precision.

_Counter = Literal["total", "returned"]


@dataclass(slots=True)
class _Meter:
    """An update may carry one counter alone, and the difference is right only if the other is
    from the same moment. While no power flows back, the last `returned` still is."""

    used: float | None
    total: float | None = None
    returned: float | None = None
    is_returning: bool = False
    is_returned_stale: bool = False
    """Power has flowed back since `returned` was read."""
    lone: _Counter | None = None
    """The counter that last came without the other."""

    def take(self, power: float | None, total: float | None, returned: float | None) -> bool:
        """Return whether there is a new pair of counters."""
        if power is not None:
            self.is_returning = power < 0
        elif total is None and returned and self.returned is not None and returned > self.returned:
            self.is_returning = True
        if self.is_returning and not self.is_returned_stale:
            self.is_returned_stale = True
            if returned is None and self.lone == "total":
                self.lone = None  # That total is from before.
        if returned is not None:
            self.returned, self.is_returned_stale = returned, self.is_returning
        if total is not None:
            self.total = total
        if (total is None) == (returned is None):
            self.lone = self.lone if total is None else None
            return total is not None
        came: _Counter = "returned" if total is None else "total"
        before = self.lone
        self.lone = came if before in (None, came) else None
        if self.lone is None:
            return True
        if before == "total" and not self.is_returning:
            self.is_returned_stale = False  # Had it changed, it would have come by now.
        return came == "total" and not self.is_returned_stale

    def difference(self) -> float | None:
        if self.total is None or self.returned is None:
            return None
        used = round(self.total - self.returned, 6)
        noise = NOISE_KWH + self.total * RELATIVE_NOISE
        # A small fall would look like a reset, and the rise after it like use.
        for floor in (self.used, 0.0):
            if floor is not None and floor - noise <= used < floor:
                used = floor
        self.used = used
        return used


class UsedEnergy:
    def __init__(self, stored: State) -> None:
        self._stored = {key: value for key, value in stored.items() if key.endswith("_energy")}
        self._meters: dict[Component, _Meter] = {}
        self._has_full_status = False

    def separate(self, values: State, *, full: bool) -> State:
        """Return a status's values with each `energy` as used energy, or without if unknown."""
        self._has_full_status |= full
        result = dict(values)
        fields = (POWER, ENERGY, RETURNED_ENERGY)
        located = filter(None, map(locate, values))
        for component in {component for component, field in located if field in fields}:
            key = component.key_of(ENERGY)
            power, total, returned = (_number(values, component.key_of(each)) for each in fields)
            meter = self._meters.setdefault(component, _Meter(_number(self._stored, key)))
            is_new = meter.take(power, total, returned)
            if meter.returned is None and self._has_full_status:
                continue  # This model has one counter.
            if is_new and (used := meter.difference()) is not None:
                result[key] = used
            else:
                result.pop(key, None)
        return result


def _number(values: State, key: str) -> float | None:
    value = values.get(key)
    return None if value is None or isinstance(value, str) else value
