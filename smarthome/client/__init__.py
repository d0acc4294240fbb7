"""Connect a device to smarthome-cloud from Python.

async with DeviceClient("ws://localhost:8081", token, on_set=switch_relay) as device:
    await device.report({"temperature": 21.5})
"""

from smarthome.client.device import DeviceClient, Hello
from smarthome.client.errors import (
    BufferFull,
    ClientError,
    Closed,
    DownloadFailed,
    NoAnswer,
    Refused,
    Rejected,
    Replaced,
    Unauthorized,
)
from smarthome.client.hub import Child, HubClient
from smarthome.client.orders import SetHandler
from smarthome.client.updates import Update, UpdateHandler
from smarthome.client.values import State, Value

__all__ = [
    "BufferFull",
    "Child",
    "ClientError",
    "Closed",
    "DeviceClient",
    "DownloadFailed",
    "Hello",
    "HubClient",
    "NoAnswer",
    "Refused",
    "Rejected",
    "Replaced",
    "SetHandler",
    "State",
    "Unauthorized",
    "Update",
    "UpdateHandler",
    "Value",
]
