"""Devices, as their owners see them."""

import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, SkipValidation, StringConstraints

from smarthome_core.device_types import DeviceType, Property
from smarthome_core.editing import Editable
from smarthome_core.fields import (
    Flag,
    Id,
    Input,
    Key,
    Name,
    OneLine,
    Patch,
    State,
    Storable,
    Time,
    omitted,
    unless_default,
)
from smarthome_core.messages.base import Cause, Deletion, Event, Page, PageQuery, Read, Write
from smarthome_core.messages.mqtt_address import MqttAddress

MAX_TAGS = 20
MAX_TAG_LENGTH = 40


def _clean_tags(tags: list[str]) -> list[str]:
    """A form and a spreadsheet hold all of a device's tags in one field, between commas."""
    by_key: dict[str, str] = {}
    for tag in (" ".join(each.split()) for each in tags):
        if not 0 < len(tag) <= MAX_TAG_LENGTH:
            raise ValueError(f"must each have 1 to {MAX_TAG_LENGTH} characters")
        if "," in tag or ";" in tag:
            raise ValueError("must not have a comma or a semicolon inside a tag")
        by_key.setdefault(unicodedata.normalize("NFC", tag).casefold(), tag)
    if len(by_key) > MAX_TAGS:
        raise ValueError(f"must be at most {MAX_TAGS}")
    return list(by_key.values())


Serial = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), OneLine
]
Tags = Annotated[
    list[Annotated[str, Storable, OneLine]],
    AfterValidator(_clean_tags),
    Field(description="Up to 20, of 1 to 40 characters without `,` or `;`. Repeats are dropped."),
]


class Device(Editable):
    editable_fields = ("name", "room_id", "serial", "tags")

    id: str
    home_id: str
    room_id: str | None
    hub_id: str | None
    name: str
    type: str
    online: bool
    state: State
    properties: list[Property]
    hidden_properties: list[Property] = unless_default(
        [], description="Those whose values you may not see, because the home is let."
    )
    last_seen: Time | None
    created_at: Time
    virtual: bool = False
    household: bool = Field(False, description="In a let home: a resident added it.")
    serial: str | None = None
    tags: list[str] = Field([])
    claimed: bool = Field(False, description="It was claimed with a code, and can be released.")
    firmware_version: str | None = Field(None, description="As it last reported, if it ever has.")

    @classmethod
    def edited_values(cls, document: Mapping[str, Any]) -> list[Any]:
        """A device with neither keeps the ETag that it had before there were serials and tags."""
        if document.get("serial") or document.get("tags"):
            return super().edited_values(document)
        return [document["name"], document["room_id"]]


class MqttCredentials(MqttAddress):
    username: str
    password: str = Field(description="The same as `token`.")


class DeviceWithToken(Device):
    mqtt: MqttCredentials | None = Field(
        None, description="Only for a device of the type `mqtt`.", exclude_if=lambda it: it is None
    )
    token: str = Field(description="Shown this once. Empty for a virtual device or a slot.")


class NewDevice(Input):
    name: Name
    type: Key
    room_id: Id | None = None
    virtual: Flag = unless_default(
        False, description="It has no hardware, is always online, and keeps what it is set to."
    )
    serial: Serial | None = unless_default(None)
    tags: Tags = unless_default([])


class DevicePatch(Patch):
    name: Name = omitted()
    room_id: Id | None = None
    serial: Serial | None = None
    tags: Tags = omitted()


class DeviceSaved(Event):
    type: Literal["device"] = "device"
    device: Device


class DeviceRemoved(Event):
    type: Literal["device_removed"] = "device_removed"
    device_id: str
    household: bool = unless_default(False)


class StateChanged(Event):
    """A device reported. `state` holds only the values in that report."""

    type: Literal["state"] = "state"
    device_id: str
    state: State
    ts: Time
    cause: Cause | None = Field(None, description="Set when the device was answering a command.")
    command_id: str | None = None
    restored: bool = Field(
        False, description="The last known values, not a fresh reading. They trigger nothing."
    )
    # For event handlers, so that an ordinary report costs them no query.
    previous: State = Field({}, exclude=True)
    properties: SkipValidation[list[Property]] = Field([], exclude=True)
    clock_lag_s: float = Field(0, exclude=True)

    @property
    def happened_at(self) -> float:
        """On our clock, where `ts` may be on a slow one."""
        return self.ts.timestamp() + self.clock_lag_s


class PresenceChanged(Event):
    type: Literal["presence"] = "presence"
    device_id: str
    online: bool
    ts: Time


class ListDeviceTypes(Read[Page[DeviceType]]):
    page: PageQuery


class CreateDevice(Write[DeviceWithToken]):
    home_id: Id
    device: NewDevice


class ListDevices(Read[Page[Device]]):
    home_id: Id
    page: PageQuery


class GetDevice(Read[Device]):
    device_id: Id


class UpdateDevice(Write[Device]):
    device_id: Id
    patch: DevicePatch


class DeleteDevice(Deletion[None]):
    lane = "own"
    device_id: Id


class RotateDeviceToken(Write[DeviceWithToken]):
    needs_space = False
    device_id: Id
