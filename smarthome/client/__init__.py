"""Connect a device to smarthome-cloud from Python.

async with DeviceClient("ws://localhost:8081", token, on_set=switch_relay) as device:
    await device.report({"temperature": 21.5})
"""

from smarthome.client.device import DeviceClient, Hello, SetHandler, State, Value
from smarthome.client.errors import (
    BufferFull,
    ClientError,
    Closed,
    Refused,
    Rejected,
    Replaced,
    Unauthorized,
)

__all__ = [
    "BufferFull",
    "ClientError",
    "Closed",
    "DeviceClient",
    "Hello",
    "Refused",
    "Rejected",
    "Replaced",
    "SetHandler",
    "State",
    "Unauthorized",
    "Value",
]
