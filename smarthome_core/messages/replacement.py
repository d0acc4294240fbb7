"""Putting new hardware in the place of a hub's child."""

from pydantic import Field

from smarthome_core.fields import Id, Input
from smarthome_core.messages.base import Write
from smarthome_core.messages.devices import Device


class Replacement(Input):
    device_id: Id = Field(description="The newly paired device. It is deleted, with its history.")


class ReplaceHardware(Write[Device]):
    device_id: Id
    replacement: Replacement
