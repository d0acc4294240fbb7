"""The properties that one Shelly is known to have, as its frames reveal them."""

from typing import Any

from netty_gateway.shelly.components import (
    Component,
    Document,
    Field,
    components_in,
    locate,
    sort_key,
)
from smarthome_core.device_types import Property
from smarthome_core.fields import State
from smarthome_core.messages.sessions import (
    MAX_PROPERTIES,
    MAX_SLEEP_S,
    Description,
    SessionOpened,
)


class DeviceProperties:
    """Starts from what the cloud has stored, so that a reconnect alone changes nothing.

    No status is kept here. The cloud merges each report into the state, which is all the deep merge
    that partial updates need.
    """

    def __init__(self, stored: SessionOpened) -> None:
        self._properties = {each.key: each for each in stored.properties if locate(each.key)}
        self._sleeps_s = stored.sleeps_s
        self._last_described = (stored.properties, stored.sleeps_s)
        self._changed = False
        self._config: dict[str, Document] = {}

    def read(self, status: Document, *, full: bool) -> tuple[State, list[str]]:
        """Return the values in a status, and the keys of those that are invalid."""
        values: State = {}
        invalid, present = [], set()
        for component, part in components_in(status):
            for field in component.type.fields:
                raw = field.raw_in(part)
                if (raw is None and not field.is_present(part)) or not self.add(component, field):
                    continue
                present.add(key := component.key_of(field))
                if raw is None:
                    continue
                value = field.value_of(raw)
                if value is None or self._properties[key].reason_to_reject(value):
                    invalid.append(key)
                else:
                    values[key] = value
        if full:
            self._properties = {k: v for k, v in self._properties.items() if k in present}
            self._changed = True
        if isinstance(system := status.get("sys"), dict) and (full or "wakeup_period" in system):
            self._sleeps_s = _period(system.get("wakeup_period"))
            self._changed = True
        return values, invalid

    def unread(self, status: Document) -> tuple[str, ...]:
        """The keys of the sensors that a status gives as `null`."""
        return tuple(
            component.key_of(field)
            for component, part in components_in(status)
            for field in component.type.fields
            if field.is_unread(part) and self.has(component.key_of(field))
        )

    def has(self, key: str) -> bool:
        return key in self._properties

    def add(self, component: Component, field: Field) -> bool:
        """Return whether the device now has this property."""
        key = component.key_of(field)
        if key not in self._properties and len(self._properties) < MAX_PROPERTIES:
            self._properties[key] = self._describe(component, field)
            self._changed = True
        return key in self._properties

    def configure(self, config: Document) -> None:
        """Take the owner's names for the components, and the range of a white light."""
        self._config = {
            component.config_name: {"name": part.get("name"), "ct_range": part.get("ct_range")}
            for component, part in components_in(config)
            if not component.kind.endswith("data")
        }
        for key in self._properties:
            self._properties[key] = self._describe(*_located(key))
        self._changed = True

    def pending_description(self) -> list[Description]:
        """The description, if it differs from the last one that the cloud was given."""
        if not self._changed:
            return []
        self._changed = False
        listed = sorted(self._properties.values(), key=lambda each: sort_key(*_located(each.key)))
        if (listed, self._sleeps_s) == self._last_described:
            return []
        self._last_described = (listed, self._sleeps_s)
        return [Description(properties=listed, sleeps_s=self._sleeps_s)]

    def _describe(self, component: Component, field: Field) -> Property:
        return component.describe(field, self._config.get(component.config_name, {}))


def _located(key: str) -> tuple[Component, Field]:
    found = locate(key)
    assert found, "Only keys from the table are kept."
    return found


def _period(given: Any) -> float | None:
    return min(given, MAX_SLEEP_S) if type(given) in (int, float) and given > 0 else None
