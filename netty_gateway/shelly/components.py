"""Shelly's components as properties, and commands as its RPC calls.

The table goes by component and field, so a model that nobody has seen yet needs no entry. It is
also the allow-list: a method that it does not name cannot be sent.
"""

import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from smarthome_core.device_types import Property
from smarthome_core.errors import Invalid
from smarthome_core.fields import MAX_NUMBER, Scalar, State, as_name

Document = Mapping[str, Any]
Setter = Callable[[Any], tuple[str, dict[str, Any]]]
"""From a value to the verb of a method, such as `Set`, and its parameters."""

MAX_COMPONENTS = 256
BUTTON_EVENTS = ["btn_down", "btn_up", "single_push", "double_push", "triple_push", "long_push"]
COVER_STATES = ["open", "closed", "opening", "closing", "stopped", "calibrating"]

_COMPONENT = re.compile(r"([a-z0-9]+):(0|[1-9][0-9]{0,3})")
_KEY = re.compile(r"([a-z0-9]+)_([0-9]{1,4})_(.+)")
_ABSENT = object()
_MODES = {"rgb": "rgb", "ct": "cct"}


@dataclass(frozen=True, eq=False)
class Field:
    template: Property
    path: str | None
    """Where the status has its value, with dots between the levels."""
    read: Callable[[Any], Any] = lambda raw: raw
    setter: Setter | None = None
    is_present: Callable[[Document], bool] = lambda status: False
    """Whether a component has it even though its status gives no value."""
    is_gradual: bool = False
    """A call only starts the change, so its success says nothing about the value."""

    def raw_in(self, status: Document) -> Any:
        found: Any = status if self.path else None
        for step in (self.path or "").split("."):
            found = found.get(step) if isinstance(found, dict) else None
        return found

    def is_unread(self, status: Document) -> bool:
        """Whether it is a sensor that is there, but has failed to measure."""
        is_sensor = self.template.kind == "number" and not self.template.writable
        return is_sensor and self.is_present(status) and self.raw_in(status) is None

    def value_of(self, raw: Any) -> Scalar | None:
        """None if it is not a value of this property."""
        value = self.read(raw)
        if not (isinstance(value, str) or _is_number(value) or isinstance(value, bool)):
            return None
        return None if self.template.reason_to_reject(value) else value


def _is_number(raw: Any) -> bool:
    return type(raw) in (int, float) and abs(raw) <= MAX_NUMBER


def _kilo(raw: Any) -> float | None:
    return round(raw / 1000, 6) if _is_number(raw) else None


def _hex(raw: Any) -> str | None:
    if isinstance(raw, list) and len(raw) == 3 and all(_is_number(n) and 0 <= n < 256 for n in raw):
        return "#" + bytes(map(int, raw)).hex()
    return None


def _sets(verb: str, parameter: str, convert: Callable[[Any], Any] = round) -> Setter:
    return lambda value: (verb, {parameter: convert(value)})


def _number(key: str, path: str, unit: str | None, **more: Any) -> Field:
    return Field(Property(key=key, kind="number", unit=unit, **more), path)


def _energy(key: str, path: str, **more: Any) -> Field:
    return Field(Property(key=key, kind="number", unit="kWh", **more), path, _kilo)


def _flag(key: str, path: str, **more: Any) -> Field:
    return Field(Property(key=key, kind="boolean", **more), path)


def _sensor(key: str, path: str, unit: str) -> Field:
    """A faulty sensor reads null, and keeps its property."""
    template = Property(key=key, kind="number", unit=unit)
    return Field(template, path, is_present=lambda status: path in status)


def _level(key: str, high: int, unit: str | None, **more: Any) -> Property:
    return Property(
        key=key, kind="number", unit=unit, writable=True, min=0, max=high, step=1, **more
    )


def _electricity(prefix: str = "") -> list[Field]:
    return [
        _number(f"{prefix}voltage", f"{prefix}voltage", "V"),
        _number(f"{prefix}current", f"{prefix}current", "A"),
        _number(f"{prefix}apparent_power", f"{prefix}aprt_power", "VA"),
        _number(f"{prefix}power_factor", f"{prefix}pf", None),
        _number(f"{prefix}frequency", f"{prefix}freq", "Hz"),
    ]


POWER = _number("power", "apower", "W", meaning="power")
ENERGY = _energy("energy", "aenergy.total", meaning="energy")
RETURNED_ENERGY = _energy("returned_energy", "ret_aenergy.total")
_METER = [
    POWER,
    ENERGY,
    RETURNED_ENERGY,
    *_electricity(),
    _number("device_temperature", "temperature.tC", "°C"),
]
_ON = Field(
    Property(key="on", kind="boolean", writable=True), "output", setter=_sets("Set", "on", bool)
)
_LIGHT = [
    _ON,
    Field(_level("brightness", 100, "%"), "brightness", setter=_sets("Set", "brightness")),
    Field(
        Property(key="color", kind="color", writable=True),
        "rgb",
        _hex,
        _sets("Set", "rgb", lambda color: list(bytes.fromhex(color[1:]))),
    ),
    Field(_level("white", 255, None), "white", setter=_sets("Set", "white")),
    Field(
        Property(key="color_temperature", kind="number", unit="K", writable=True, step=50),
        "ct",
        setter=_sets("Set", "ct"),
    ),
    *_METER,
]
COLOR_MODE = Field(
    Property(key="color_mode", kind="enum", options=list(_MODES.values()), category="diagnostic"),
    "mode",
)
_MOVES = {"open": "Open", "close": "Close", "stop": "Stop"}
_COVER = [
    Field(
        _level("position", 100, "%"),
        "current_pos",
        setter=_sets("GoToPosition", "pos"),
        is_present=lambda status: status.get("pos_control") is True,
        is_gradual=True,
    ),
    Field(
        Property(key="move", kind="enum", writable=True, options=list(_MOVES), category="action"),
        None,
        setter=lambda move: (_MOVES[move], {}),
        is_present=lambda status: "state" in status,
        is_gradual=True,
    ),
    Field(Property(key="state", kind="enum", options=COVER_STATES), "state"),
    Field(
        _level("slat_position", 100, "%"),
        "slat_pos",
        setter=_sets("GoToPosition", "slat_pos"),
        is_gradual=True,
    ),
    *_METER,
]
EVENT = Field(
    Property(key="event", kind="event", options=BUTTON_EVENTS),
    None,
    is_present=lambda status: status.get("state", _ABSENT) is None,  # A button has no state.
)
_ALARM = [_flag("alarm", "alarm", meaning="alarm"), _flag("muted", "mute")]
_PHASES = ("a_", "b_", "c_")


@dataclass(frozen=True)
class ComponentType:
    label: str
    fields: list[Field]
    namespace: str | None = None
    """Of its methods. Without one it is only read."""


# In the order in which a device's properties are listed. Of a meter's phases only the total has a
# `meaning`, so that it is the default meter.
COMPONENT_TYPES = {
    "switch": ComponentType("Switch", [_ON, *_METER], "Switch"),
    "light": ComponentType("Light", _LIGHT, "Light"),
    "rgb": ComponentType("Light", _LIGHT, "RGB"),
    "rgbw": ComponentType("Light", _LIGHT, "RGBW"),
    "cct": ComponentType("Light", _LIGHT, "CCT"),
    "rgbcct": ComponentType("Light", [*_LIGHT, COLOR_MODE], "RGBCCT"),
    "cover": ComponentType("Cover", _COVER, "Cover"),
    "smoke": ComponentType("Smoke", _ALARM),
    "flood": ComponentType("Flood", _ALARM),
    "pm1": ComponentType("Meter", _METER),
    "em1": ComponentType(
        "Meter", [_number("power", "act_power", "W", meaning="power"), *_electricity()]
    ),
    "em1data": ComponentType(
        "Meter",
        [
            _energy("energy", "total_act_energy", meaning="energy"),
            _energy("returned_energy", "total_act_ret_energy"),
        ],
    ),
    "em": ComponentType(
        "Meter",
        [
            _number("power", "total_act_power", "W", meaning="power"),
            _number("current", "total_current", "A"),
            _number("apparent_power", "total_aprt_power", "VA"),
            _number("neutral_current", "n_current", "A"),
            *(_number(f"{p}power", f"{p}act_power", "W") for p in _PHASES),
            *(field for p in _PHASES for field in _electricity(p)),
        ],
    ),
    "emdata": ComponentType(
        "Meter",
        [
            _energy("energy", "total_act", meaning="energy"),
            _energy("returned_energy", "total_act_ret"),
            *(_energy(f"{p}energy", f"{p}total_act_energy") for p in _PHASES),
            *(_energy(f"{p}returned_energy", f"{p}total_act_ret_energy") for p in _PHASES),
        ],
    ),
    "temperature": ComponentType("Sensor", [_sensor("temperature", "tC", "°C")]),
    "humidity": ComponentType("Sensor", [_sensor("humidity", "rh", "%")]),
    "illuminance": ComponentType(
        "Sensor",
        [
            _sensor("illuminance", "lux", "lx"),
            Field(
                Property(key="level", kind="enum", options=["dark", "twilight", "bright"]),
                "illumination",
            ),
        ],
    ),
    "voltmeter": ComponentType("Sensor", [_sensor("voltage", "voltage", "V")]),
    "input": ComponentType(
        "Input",
        [
            _flag("state", "state"),
            EVENT,
            _sensor("percent", "percent", "%"),
            _number("count", "counts.total", None),
            _number("frequency", "freq", "Hz"),
        ],
    ),
    "devicepower": ComponentType(
        "",
        [
            _number("battery", "battery.percent", "%", min=0, max=100, meaning="battery"),
            _number("battery_voltage", "battery.V", "V"),
            _flag("external_power", "external.present"),
        ],
    ),
}
_TYPE_ORDER = {kind: position for position, kind in enumerate(COMPONENT_TYPES)}


@dataclass(frozen=True, slots=True)
class Component:
    kind: str
    number: int

    @classmethod
    def named(cls, name: object) -> Self | None:
        """From `switch:0`. None for one that is not in the table."""
        found = _COMPONENT.fullmatch(name) if isinstance(name, str) else None
        return cls(found[1], int(found[2])) if found and found[1] in COMPONENT_TYPES else None

    @property
    def type(self) -> ComponentType:
        return COMPONENT_TYPES[self.kind]

    @property
    def config_name(self) -> str:
        """A meter's energy is a component of its own, which goes by the meter's name."""
        return f"{self.kind.removesuffix('data')}:{self.number}"

    def key_of(self, field: Field) -> str:
        return f"{self.kind}_{self.number}_{field.template.key}"

    def describe(self, field: Field, config: Document) -> Property:
        template, own_name = field.template, config.get("name")
        title = as_name(own_name, 60) if isinstance(own_name, str) else ""
        if not title and self.type.label:
            title = f"{self.type.label} {self.number}"
        words = re.sub(r"^([abc])_", lambda found: f"phase {found[1].upper()} ", template.key)
        words = words.replace("_", " ")
        name = title if field is _ON else f"{title} {words}" if title else words.capitalize()
        changes: dict[str, Any] = {"key": self.key_of(field), "name": name}
        if field.path == "ct":
            changes["min"], changes["max"] = _kelvin_range(config.get("ct_range"))
        return template.model_copy(update=changes)


def _kelvin_range(given: Any) -> tuple[float, float]:
    if isinstance(given, list) and len(given) == 2 and all(map(_is_number, given)):
        return float(min(given)), float(max(given))
    return 1000.0, 10000.0


def components_in(document: Document) -> Iterator[tuple[Component, Document]]:
    """The number comes from the name, because some firmware leaves `id` out of its updates."""
    for name, part in itertools.islice(document.items(), MAX_COMPONENTS):
        if isinstance(part, dict) and (component := Component.named(name)):
            yield component, part


def locate(key: str) -> tuple[Component, Field] | None:
    found = _KEY.fullmatch(key)
    if not found or not (component := Component.named(f"{found[1]}:{found[2]}")):
        return None
    fields = (each for each in component.type.fields if each.template.key == found[3])
    return next(((component, each) for each in fields), None)


def sort_key(component: Component, field: Field) -> tuple[int, int, int]:
    return _TYPE_ORDER[component.kind], component.number, component.type.fields.index(field)


@dataclass
class RpcCall:
    method: str
    params: dict[str, Any]
    outcome: State
    """What holds once it has succeeded."""

    @property
    def needs_output(self) -> str | None:
        """The key whose present value must go along as `on`.

        A light refuses a `Set` that has neither `on` nor `brightness`, such as a colour alone.
        """
        namespace, _, verb = self.method.partition(".")
        if verb == "Set" and self.params.keys().isdisjoint(("on", "brightness")):
            return Component(namespace.lower(), self.params["id"]).key_of(_ON)
        return None


def calls_for(wanted: State) -> list[RpcCall]:
    """Values for one method of one component share a call."""
    calls: dict[tuple[str, int], RpcCall] = {}
    for key, value in wanted.items():
        component, field = locate(key) or (None, None)
        if not (component and field and field.setter) or field.template.reason_to_reject(value):
            raise Invalid("cannot be set to that on a Shelly", field=key)
        verb, params = field.setter(value)
        method = f"{component.type.namespace}.{verb}"
        call = calls.setdefault(
            (method, component.number), RpcCall(method, {"id": component.number}, {})
        )
        call.params |= params
        if component.kind == "rgbcct" and (mode := _MODES.get(field.path or "")):
            call.params["mode"] = mode  # In the other mode the bulb would ignore it.
            call.outcome[component.key_of(COLOR_MODE)] = mode
        if not field.is_gradual:
            [sent] = params.values()
            call.outcome[key] = field.read(sent)
    return list(calls.values())
