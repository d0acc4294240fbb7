"""Device types that a user defines."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from smarthome_core.device_types import DeviceType, Meaning, Property, PropertyKind
from smarthome_core.fields import Input, Key, Name
from smarthome_core.messages.base import Read, Write

_KIND_FOR: dict[Meaning, PropertyKind] = {
    "battery": "number",
    "battery_low": "boolean",
    "alarm": "boolean",
    "energy": "number",
    "power": "number",
}


class NewProperty(Input, Property):
    """Stricter than a device's own description: a person can fix a mistake, so name it."""

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.meaning and self.kind != _KIND_FOR[self.meaning]:
            raise ValueError(f"the meaning {self.meaning} needs the kind {_KIND_FOR[self.meaning]}")
        if self.kind != "number" and (self.min, self.max, self.step) != (None, None, None):
            raise ValueError("only a number has min, max and step")
        if self.options and self.kind not in ("enum", "event"):
            raise ValueError("only an enum or an event has options")
        if self.kind == "event" and self.writable:
            raise ValueError("an event cannot be writable")
        return self


class TypeDefinition(Input):
    name: Name
    properties: list[NewProperty] = Field(min_length=1, max_length=64)

    @field_validator("properties")
    @classmethod
    def _keys_differ(cls, properties: list[NewProperty]) -> list[NewProperty]:
        # Spreadsheet columns are matched to properties ignoring case.
        keys = [each.key.lower() for each in properties]
        if repeated := next((key for key in keys if keys.count(key) > 1), None):
            raise ValueError(f"two of them have the key {repeated}")
        return properties


class NewDeviceType(TypeDefinition):
    key: Key = Field(description="What a new device gives as its `type`.")


class CreateDeviceType(Write[DeviceType]):
    type: NewDeviceType


class GetDeviceType(Read[DeviceType]):
    key: Key


class RedefineDeviceType(Write[DeviceType]):
    key: Key
    definition: TypeDefinition


class DeleteDeviceType(Write[None]):
    key: Key
