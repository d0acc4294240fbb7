"""A real Mosquitto on loopback, a stand-in for Zigbee2MQTT, and the bridge as users run it."""

import asyncio
import contextlib
import getpass
import json
import shutil
import socket
import sys
from pathlib import Path

import aiomqtt
import pytest

from support.deployments import SMARTHOME, environment, free_ports
from support.programs import Program
from support.waiting import TIMEOUT_S, eventually


def _program():
    folders = [Path(sys.executable).parent, Path(sys.base_prefix) / "bin", "/usr/sbin"]
    found = shutil.which("mosquitto") or shutil.which("mosquitto", path=":".join(map(str, folders)))
    return found or pytest.skip("Mosquitto is not installed. `make setup` fetches it.")


class Mosquitto(Program):
    def __init__(self, folder, settings=("allow_anonymous true",)):
        self.port = free_ports(1)
        self.url = f"mqtt://127.0.0.1:{self.port}"
        lines = [f"listener {self.port} 127.0.0.1", f"user {getpass.getuser()}", *settings]
        (folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        super().__init__([_program(), "-c", folder / "mosquitto.conf"], folder / "mosquitto.log")

    def stop(self):
        """It forgets a SIGTERM that comes just before its main loop, and has nothing to save."""
        self.process.kill()
        return self.process.wait(TIMEOUT_S)

    async def listening(self):
        def accepts():
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return True

        await eventually(accepts)


def bridge(folder, *flags, **variables):
    command = [*SMARTHOME, "bridge", "zigbee2mqtt", *map(str, flags)]
    return Program(command, folder / "bridge.log", environment(**variables))


def entry(address, name, exposes):
    return {"ieee_address": address, "friendly_name": name, "definition": {"exposes": exposes}}


def expose(kind, name, access, **more):
    return {"type": kind, "name": name, "property": name, "access": access, **more}


def group(number, name, *addresses, endpoint=1):
    members = [{"ieee_address": each, "endpoint": endpoint} for each in addresses]
    return {"id": number, "friendly_name": name, "members": members}


BULB = [
    {
        "type": "light",
        "features": [
            expose("binary", "state", 7, value_on="ON", value_off="OFF"),
            expose("numeric", "brightness", 7, value_min=0, value_max=254),
            expose("numeric", "color_temp", 7, unit="mired", value_min=153, value_max=500),
            expose("numeric", "color_temp_startup", 7, unit="mired"),
            expose("composite", "color_xy", 7, property="color"),
        ],
    }
]
FEEDER = [expose("enum", "feed", 3, values=["", "START"]), expose("numeric", "serving_size", 3)]
WARNING = [expose("enum", "mode", 2, values=["stop", "fire"]), expose("numeric", "duration", 2)]
SIREN = [expose("composite", "warning", 2, features=WARNING)]
COORDINATOR = {"ieee_address": "0x00", "friendly_name": "Coordinator", "definition": None}


class Zigbee2mqtt:
    """Publishes what the test gives it, and receives the bridge's commands."""

    def __init__(self, client, base):
        self._client, self._base = client, base

    @classmethod
    @contextlib.asynccontextmanager
    async def on(cls, broker, base="zigbee2mqtt", **options):
        await broker.listening()
        async with aiomqtt.Client("127.0.0.1", broker.port, **options) as client:
            await client.subscribe(f"{base}/#")
            yield cls(client, base)

    async def publish(self, topic, payload, *, retain=False):
        payload = payload if isinstance(payload, bytes) else json.dumps(payload)
        await self._client.publish(f"{self._base}/{topic}", payload, qos=1, retain=retain)

    async def publish_devices(self, *entries):
        await self.publish("bridge/devices", [COORDINATOR, *entries], retain=True)

    async def next_message(self, topic):
        async with asyncio.timeout(TIMEOUT_S):
            async for message in self._client.messages:
                if message.topic.value == f"{self._base}/{topic}":
                    return json.loads(message.payload)
        return None
