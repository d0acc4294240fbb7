"""A Shelly at the far end of its outbound WebSocket."""

import json

from support.sockets import Peer

PLUG = {
    "device_info": {"id": "shellytestplug-0200000000aa"},
    "status": {
        "switch:0": {"id": 0, "output": False, "apower": 0, "aenergy": {"total": 1500}},
        "input:0": {"id": 0, "state": None},
        "sys": {"unixtime": None},
    },
    "config": {"switch:0": {"id": 0, "name": "Kettle"}},
}


def sensor(wakeup_period):
    status = {"temperature:0": {"id": 0, "tC": 19.5}, "sys": {"wakeup_period": wakeup_period}}
    return {"device_info": {"id": "shellytestht-0200000000bb"}, "status": status, "config": {}}


class Shelly(Peer):
    """Answers from a dump. Any other call succeeds, unless `errors` names its method."""

    def __init__(self, socket, dump):
        super().__init__(socket)
        self.dump = dump
        self.errors = {}

    async def on_message(self, message):
        part = {"Shelly.GetStatus": "status", "Shelly.GetConfig": "config"}.get(message["method"])
        if error := self.errors.get(message["method"]):
            await self.send(id=message["id"], dst=message["src"], error=error)
        else:
            await self.send(id=message["id"], dst=message["src"], result=self.dump.get(part))

    async def send(self, **frame):
        await self.socket.send(json.dumps({"src": self.dump["device_info"]["id"], **frame}))

    async def notify(self, params, method="NotifyStatus"):
        await self.send(dst="ws", method=method, params={"ts": 5.01, **params})

    async def press(self, component, event):
        await self.notify({"events": [{"component": component, "event": event}]}, "NotifyEvent")


def address(world, device):
    return f"{world.deployment.gateway_url}/shelly?token={device['token']}"


async def connect_shelly(world, device, dump):
    shelly = await world.open(Shelly, address(world, device), None, dump)
    await shelly.notify(dump["status"], "NotifyFullStatus")
    return shelly
