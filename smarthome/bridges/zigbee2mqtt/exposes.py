"""Zigbee2MQTT's `exposes` as properties, and their values in both directions. No I/O here."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from smarthome.bridges.zigbee2mqtt.colors import to_hex, to_hue
from smarthome.bridges.zigbee2mqtt.meanings import meanings_of, names_a_hazard
from smarthome_core.device_types import LOCKED, Category, Property
from smarthome_core.errors import printable
from smarthome_core.fields import Scalar, State, Value
from smarthome_core.messages.sessions import MAX_PROPERTIES
from smarthome_core.zigbee_keys import category_of_key

PUBLISHED, SETTABLE, GETTABLE = 1, 2, 4
MAX_OPTIONS = 256

_KINDS = {"binary": "boolean", "numeric": "number", "enum": "enum", "text": "text"}
_COLORS = ("color_xy", "color_hs")
_COLOR_MODES = ["xy", "hs", "color_temp"]
_STATE_LABELS = {"light": "Power", "switch": "Power", "fan": "Power", "lock": "Locked"}
_CATEGORY_RANKS = {"diagnostic": 1, "config": 2}
_VALUE: TypeAdapter[Scalar] = TypeAdapter(Value)

Expose = Mapping[str, Any]


@dataclass(frozen=True)
class Feature:
    """One value of a device."""

    property: Property
    name_on_wire: str
    access: int
    group: str | None
    """`light`, `cover` and so on, if it is part of one."""
    value_map: tuple[tuple[Scalar, Any], ...]
    """Each of our values with Zigbee2MQTT's, for booleans and enums."""
    expose_name: str
    """For a colour, this says which notation the lamp takes."""
    suffix: str
    """The end of its key that names its endpoint, such as `_l1`."""

    def read(self, payload: Mapping[str, Any]) -> Scalar | None:
        """None if the payload's value is not one that this property can have."""
        raw = payload[self.name_on_wire]
        if self.property.kind == "color":
            raw = to_hex(raw, payload.get(self.name_on_wire.replace("color", "color_mode", 1)))
        elif self.value_map and raw != "":
            raw = next((ours for ours, theirs in self.value_map if theirs == raw), None)
        elif self.property.kind != "number" and type(raw) in (int, float):
            raw = str(raw)
        try:
            value = _VALUE.validate_python(raw)
        except ValidationError:
            return None
        return None if self.property.reason_to_reject(value) else value

    def write(self, value: Scalar) -> Any:
        if self.property.kind == "color":
            # Zigbee2MQTT turns a hex into x and y, which not every lamp takes.
            return to_hue(str(value)) if self.expose_name == "color_hs" else {"hex": value}
        if isinstance(value, float) and value.is_integer():
            return int(value)
        return next((theirs for ours, theirs in self.value_map if ours == value), value)

    def confirms(self, wanted: Scalar, published: Scalar) -> bool:
        """Whether a published value shows that the device took a command."""
        # A lamp picks the nearest colour that it can show, and a cover is still on its way.
        if self.property.kind == "color" or self.group == "cover":
            return True
        if (self.group, self.expose_name) == ("light", "brightness") and float(wanted) <= 1:
            return float(published) <= 2  # Zigbee2MQTT raises a level that would switch it off.
        if self.property.kind == "number":
            return abs(float(published) - float(wanted)) <= (self.property.step or 0.5) / 2
        return published == wanted


class Features:
    """All of one device's, by key. What cannot be a property is left out."""

    def __init__(self, exposes: Any) -> None:
        self.by_key: dict[str, Feature] = {}
        # Everyday values first: a device's tile shows the first.
        for expose, group in sorted(_leaves(exposes), key=lambda each: _rank(each[0])):
            feature = _feature(expose, group)
            if feature and len(self.by_key) < MAX_PROPERTIES:
                key = feature.property.key
                if key not in self.by_key or feature.expose_name == "color_xy":
                    self.by_key[key] = feature
        derived = [*_color_modes(self.by_key), *_alarm_flags(self.by_key)]
        for feature in derived[: MAX_PROPERTIES - len(self.by_key)]:
            self.by_key.setdefault(feature.property.key, feature)
        named = [
            (each.property, key.removesuffix(each.suffix)) for key, each in self.by_key.items()
        ]
        for key, meaning in meanings_of(named).items():
            described = self.by_key[key].property.model_copy(update={"meaning": meaning})
            self.by_key[key] = replace(self.by_key[key], property=described)

    def properties(self) -> list[dict[str, Any]]:
        return [each.property.model_dump(exclude_defaults=True) for each in self.by_key.values()]

    def read(self, payload: Mapping[str, Any]) -> tuple[State, list[str]]:
        """Return the values in a state message, and the keys of those that do not fit."""
        values: State = {}
        invalid_keys = []
        for key, feature in self.by_key.items():
            raw = payload.get(feature.name_on_wire)
            # An empty event only clears the one before it.
            if raw is None or (raw == "" and not _can_be_empty(feature.property)):
                continue
            if (value := feature.read(payload)) is None:
                invalid_keys.append(key)
            else:
                values[key] = value
        return values, invalid_keys

    def unread(self, payload: Mapping[str, Any]) -> list[str]:
        """The keys of the measurements that a state message gives as `null`."""
        return [
            key
            for key, each in self.by_key.items()
            if payload.get(each.name_on_wire, "") is None
            and each.property.kind in ("number", "boolean")
            and not each.property.writable
        ]

    def is_alarm(self, values: State) -> bool:
        return any(self.by_key[key].property.meaning == "alarm" for key in values if values[key])

    def effective(self, wanted: State) -> State:
        """Less the brightness of a lamp that is switched off, which Zigbee2MQTT does not apply."""
        return {
            key: value
            for key, value in wanted.items()
            if not (
                key.startswith("brightness")
                and wanted.get(key.replace("brightness", "state", 1)) is False
                and self.by_key[key].group == "light"
            )
        }

    def write(self, wanted: State) -> dict[str, Any]:
        features = {key: self.by_key[key] for key in wanted}
        return {each.name_on_wire: each.write(wanted[key]) for key, each in features.items()}

    def pollable_names(self) -> list[str]:
        """Lamps and relays publish nothing until they change, but are awake to be polled."""
        return [
            each.name_on_wire
            for each in self.by_key.values()
            if each.group in ("light", "switch")
            and each.property.kind == "boolean"
            and each.access & GETTABLE
        ]


def in_turn(wanted: State) -> list[State]:
    """Zigbee2MQTT uses a converter once in a message, and some valves have one for both modes."""
    if not {"system_mode", "preset"} <= wanted.keys():
        return [wanted]
    return [{key: wanted[key] for key in wanted if key != "preset"}, {"preset": wanted["preset"]}]


def _can_be_empty(described: Property) -> bool:
    return described.kind == "text" or (described.kind, described.category) == ("enum", "action")


def _color_modes(features: Mapping[str, Feature]) -> list[Feature]:
    """A lamp with a colour and a white publishes which of them it shows, but does not expose it."""
    exposes = [
        {
            "type": "enum",
            "name": "color_mode",
            "property": f"color_mode{each.suffix}",
            "endpoint": each.suffix[1:],
            "values": _COLOR_MODES,
            "category": "diagnostic",
        }
        for each in features.values()
        if each.property.kind == "color" and f"color_temp{each.suffix}" in features
    ]
    return [feature for expose in exposes if (feature := _feature(expose, {}))]


def _alarm_flags(features: Mapping[str, Feature]) -> Iterator[Feature]:
    """Some detectors have only a state such as `normal` or `alarm`, and an alarm is a boolean."""
    for key, each in features.items():
        described = each.property
        if described.kind != "enum" or described.writable or not names_a_hazard(key):
            continue
        if any(ours == "alarm" for ours, _ in each.value_map):
            flag = Property(key=f"{key[:58]}_alarm", kind="boolean", name="Alarm", meaning="alarm")
            value_map = tuple((ours == "alarm", theirs) for ours, theirs in each.value_map)
            yield replace(each, property=flag, value_map=value_map)


def _objects(listed: Any) -> list[Expose]:
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []


def _leaves(exposes: Any) -> Iterator[tuple[Expose, Expose]]:
    """Each expose that has a property of its own, with its group."""
    for expose in _objects(exposes):
        if "features" in expose and expose.get("type") != "composite":
            yield from ((each, expose) for each in _objects(expose["features"]))
        else:
            yield expose, {}


def _rank(expose: Expose) -> int:
    return (
        0 if expose.get("name") == "action" else _CATEGORY_RANKS.get(str(expose.get("category")), 0)
    )


def _feature(expose: Expose, group: Expose) -> Feature | None:
    name_on_wire, access = expose.get("property"), expose.get("access", PUBLISHED)
    name = str(expose.get("name", name_on_wire))
    kind = "color" if name in _COLORS else _KINDS.get(str(expose.get("type")))
    if not (kind and isinstance(name_on_wire, str) and isinstance(access, int)):
        return None
    value_map = _value_map(kind, expose)
    options = [ours for ours, _ in value_map] if kind == "enum" else None
    if name == "action" and kind in ("enum", "text"):
        # The listed actions are not all: some stand for many, such as `recall_*`.
        kind, value_map, access = "event", (), PUBLISHED
    elif kind == "enum" and not options:
        kind = "text"
    unit = printable(str(expose.get("unit") or ""), 20) or None
    writable = bool(access & SETTABLE)
    key = re.sub(r"[^A-Za-z0-9_-]|^-", "_", name_on_wire)[:64]
    suffix = f"_{expose.get('endpoint')}"
    suffix = suffix if key.endswith(suffix) else ""
    attributes = {
        "key": key,
        "kind": kind,
        "name": _label(expose, group, name),
        "unit": unit,
        "writable": writable,
        "options": options or None,
        "category": _category(expose, group, key.removesuffix(suffix), access),
        "max_ttl_s": LOCKED.max_ttl_s if writable and group.get("type") == "lock" else None,
    }
    limits = {ours: expose.get(f"value_{ours}") for ours in ("min", "max", "step")}
    # Limits that make no sense cost the property its limits, and not its place.
    for attempt in (attributes | limits, attributes):
        try:
            described = Property.model_validate(attempt)
        except ValidationError:
            continue
        return Feature(described, name_on_wire, access, group.get("type"), value_map, name, suffix)
    return None


def _category(expose: Expose, group: Expose, name: str, access: int) -> Category | None:
    given, listed = expose.get("category"), expose.get("values")
    if not access & SETTABLE:
        return "diagnostic" if given in ("config", "diagnostic") else None
    # It returns to "" once it is done, or has nothing to choose between.
    if isinstance(listed, list) and ("" in listed or listed == [name]):
        return "action"
    # Outside a light, that is the brightness of a display or an indicator.
    if given in ("config", "diagnostic") or (expose["property"] == "brightness" and not group):
        return "config"
    category = category_of_key(name)
    # A choice that is never published, or the only one that there is, is a button.
    is_button = isinstance(listed, list) and (len(listed) == 1 or not access & PUBLISHED)
    return "action" if is_button and category == "config" else category


def _value_map(kind: str, expose: Expose) -> tuple[tuple[Scalar, Any], ...]:
    if kind == "boolean":
        return (True, expose.get("value_on", True)), (False, expose.get("value_off", False))
    listed = expose.get("values") if kind == "enum" else None
    by_text = {str(each): each for each in listed} if isinstance(listed, list) else {}
    by_text.pop("", None)
    return tuple(by_text.items()) if len(by_text) <= MAX_OPTIONS else ()


def _label(expose: Expose, group: Expose, name: str) -> str:
    label = expose.get("label") or name.replace("_", " ").capitalize()
    if name in _COLORS:
        label = "Color"
    elif name == "state" and expose.get("type") == "binary":
        label = group.get("label") or _STATE_LABELS.get(str(group.get("type")), label)
    elif name == "power":
        label = "Load"  # "Power" is the switch, which most meters also have.
    elif name == "contact" and expose.get("value_on") is False:
        label = "Open"  # It is "on" when there is no contact.
    return printable(f"{label} {expose.get('endpoint') or ''}")
