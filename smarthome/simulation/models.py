"""How simulated devices behave. A model takes the time and returns values; it does no I/O."""

import math
import random
import time
from typing import ClassVar, assert_never

from smarthome.client import State, Value
from smarthome.simulation.properties import Properties
from smarthome_core.device_types import Property

HOUR_S = 3600.0


def hour_of_day(now: float) -> float:
    local = time.localtime(now)
    return local.tm_hour + local.tm_min / 60


def daylight(now: float) -> float:
    """0 at night, 1 at one in the afternoon."""
    return max(0.0, math.sin((hour_of_day(now) - 6.5) / 13 * math.pi))


def residents_active(now: float) -> bool:
    hour = hour_of_day(now)
    return 6.5 <= hour < 9 or 17 <= hour < 23


class Model:
    """Any device, going by its property descriptions: readings drift and settings stay put.

    A subclass names the properties that it moves itself in `initial_state`.
    """

    initial_state: ClassVar[State] = {}

    def __init__(self, properties: Properties, state: State, rng: random.Random) -> None:
        self.properties = properties
        self.rng = rng
        guessed = {
            key: value
            for key, described in properties.items()
            if (value := self._first_value(described)) is not None
        }
        # Events are left out: to report one again would be to press the button again.
        self.state: State = {**guessed, **self.initial_state}
        self.state.update({key: value for key, value in state.items() if key in self.state})
        self._last_at: float | None = None

    def read(self, now: float) -> State:
        """Move on to `now` and return a report."""
        elapsed = 0.0 if self._last_at is None else max(0.0, now - self._last_at)
        self._last_at = now
        events: State = {}
        for key, described in self.properties.items():
            if described.writable or key in self.initial_state:
                continue
            if described.kind != "event":
                self._drift(described, elapsed)
            elif described.options and self.happens(elapsed, every_s=1800):
                events[key] = self.rng.choice(described.options)
        self.advance(now, elapsed)
        return self._reportable(self.state) | events

    def apply_command(self, wanted: State, now: float) -> State:
        """Carry out a command; return its values and those that follow from it at once."""
        self.state.update({key: value for key, value in wanted.items() if key in self.state})
        return self._reportable(self.side_effects()) | wanted

    def advance(self, now: float, elapsed: float) -> None:
        """What the device does by itself."""

    def side_effects(self) -> State:
        return {}

    def simulate_residents(self, now: float) -> None:
        """What residents would do. Only made-up history has them: live, a setting stays put."""

    def number(self, key: str) -> float:
        return float(self.state[key])

    def happens(self, elapsed: float, *, every_s: float) -> bool:
        return self.rng.random() < 1 - math.exp(-elapsed / every_s)

    def approach(self, key: str, goal: float, share: float, noise: float) -> None:
        """Move towards `goal`; `share` is the time passed, in time constants."""
        kept = math.exp(-share)
        jitter = self.rng.gauss(0, noise * math.sqrt(1 - kept**2))
        self.state[key] = goal + (self.number(key) - goal) * kept + jitter

    def _first_value(self, described: Property) -> Value | None:
        match described.kind:
            case "boolean":
                return False
            case "number" if described.meaning == "battery":
                return self.rng.randint(60, 100)
            case "number":
                low, high = _span(described)
                step = described.step or 1
                return _clamp(described, low + round((high - low) / 2 / step) * step)
            case "enum" if described.options:
                return described.options[0]
            case "color":
                return "#ffd9a0"
            case "text":
                return "ok"
            case "enum" | "event":
                return None
            case _:
                assert_never(described.kind)

    def _drift(self, described: Property, elapsed: float) -> None:
        key = described.key
        if described.kind == "number" and described.meaning == "battery":
            self.state[key] = max(5.0, self.number(key) - elapsed / (100 * HOUR_S))
        elif described.is_meter:
            self.state[key] = self.number(key) + self.rng.uniform(0, 0.2) * elapsed / HOUR_S
        elif described.kind == "number":
            low, high = _span(described)
            self.approach(key, (low + high) / 2, elapsed / 1800, (high - low) / 10)
        elif described.kind == "boolean" and described.meaning in ("alarm", "battery_low"):
            self.state[key] = False  # A simulator should not wake anyone.
        elif described.kind == "boolean":
            self.state[key] = self.state[key] != self.happens(elapsed, every_s=600)
        elif described.options and self.happens(elapsed, every_s=600):
            self.state[key] = self.rng.choice(described.options)

    def _reportable(self, values: State) -> State:
        report: State = {}
        for key, value in values.items():
            if (described := self.properties.get(key)) is None:
                continue
            if described.kind == "number" and not described.writable:
                value = _clamp(described, round(float(value), _DECIMALS.get(key, 2)))
            report[key] = value
        return report


_DECIMALS = {"energy": 4, "power": 1, "humidity": 1, "co2": 0, "illuminance": 0, "battery": 0}


def _clamp(described: Property, value: float) -> float:
    if described.min is not None:
        value = max(value, described.min)
    return value if described.max is None else min(value, described.max)


def _span(described: Property) -> tuple[float, float]:
    low, high = described.min, described.max
    if low is None:
        low = 0 if high is None or high > 0 else high - 100
    return low, low + 100 if high is None else high


class Light(Model):
    initial_state: ClassVar[State] = {"on": False, "brightness": 80}

    def simulate_residents(self, now: float) -> None:
        wanted = residents_active(now) and daylight(now) < 0.45
        if wanted != self.state["on"] and self.rng.random() < 0.6:
            self.state.update(on=wanted, brightness=self.rng.choice((40, 60, 80, 100)))


class Plug(Model):
    initial_state: ClassVar[State] = {"on": True, "power": 0.0, "energy": 0.0}

    def __init__(self, properties: Properties, state: State, rng: random.Random) -> None:
        super().__init__(properties, state, rng)
        self._watts = rng.choice((45, 80, 120, 350))

    def advance(self, now: float, elapsed: float) -> None:
        kilowatt_hours = self.number("power") / 1000 * elapsed / HOUR_S
        self.state["energy"] = self.number("energy") + kilowatt_hours
        self._draw(1.0 if residents_active(now) else 0.35)

    def apply_command(self, wanted: State, now: float) -> State:
        self.read(now)  # the meter counts the old load up to this moment
        return super().apply_command(wanted, now)

    def side_effects(self) -> State:
        self._draw(1.0)
        return {"power": self.state["power"]}

    def _draw(self, load: float) -> None:
        watts = self._watts * load * self.rng.uniform(0.92, 1.08)
        self.state["power"] = watts if self.state["on"] else 0.0


class Thermostat(Model):
    initial_state: ClassVar[State] = {
        "temperature": 19.5,
        "target_temperature": 21.0,
        "heating": False,
    }

    def advance(self, now: float, elapsed: float) -> None:
        unheated = 16 + 2 * daylight(now)
        goal = max(self.number("target_temperature"), unheated)
        self.approach("temperature", goal, elapsed / 1800, 0.15)
        self.side_effects()

    def side_effects(self) -> State:
        too_cold = self.number("temperature") < self.number("target_temperature") - 0.1
        self.state["heating"] = too_cold
        return {"heating": self.state["heating"]}

    def simulate_residents(self, now: float) -> None:
        self.state["target_temperature"] = 21.0 if 6 <= hour_of_day(now) < 22.5 else 17.5


class ClimateSensor(Model):
    initial_state: ClassVar[State] = {
        "temperature": 20.5,
        "humidity": 46.0,
        "co2": 520.0,
        "illuminance": 0.0,
        "occupancy": False,
    }

    def advance(self, now: float, elapsed: float) -> None:
        if self.happens(elapsed, every_s=900):
            self.state["occupancy"] = self.rng.random() < (0.8 if residents_active(now) else 0.08)
        people, sun = float(self.state["occupancy"]), daylight(now)
        self.approach("temperature", 19.5 + 2.5 * sun + people, elapsed / HOUR_S, 0.25)
        self.approach("humidity", 47 - 6 * sun + 7 * people, elapsed / HOUR_S, 1.2)
        self.approach("co2", 460 + 650 * people, elapsed / 2700, 20)
        self.state["illuminance"] = (520 * sun + 140 * people) * self.rng.uniform(0.93, 1.07)


class Contact(Model):
    initial_state: ClassVar[State] = {"open": False}

    def advance(self, now: float, elapsed: float) -> None:
        if self.state["open"]:
            self.state["open"] = not self.happens(elapsed, every_s=20)
        else:
            every_s = HOUR_S if residents_active(now) else 8 * HOUR_S
            self.state["open"] = self.happens(elapsed, every_s=every_s)


class Lock(Model):
    initial_state: ClassVar[State] = {"locked": True}

    def simulate_residents(self, now: float) -> None:
        self.state["locked"] = not (residents_active(now) and self.rng.random() < 0.2)


MODELS: dict[str, type[Model]] = {
    "light": Light,
    "plug": Plug,
    "thermostat": Thermostat,
    "climate_sensor": ClimateSensor,
    "contact": Contact,
    "lock": Lock,
}


def model_for(device_type: str, properties: Properties, state: State, seed: str) -> Model:
    return MODELS.get(device_type, Model)(properties, state, random.Random(seed))
