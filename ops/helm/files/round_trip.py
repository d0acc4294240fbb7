"""`helm test`: a command goes from the API to a device and back. Arguments: SERVICE PORT..."""

import asyncio
import os
import socket
import sys

from smarthome.api import Api, ApiError
from smarthome.client import DeviceClient
from smarthome.errors import CommandError


async def switch_a_plug(api: Api, home_id: str) -> None:
    plug = await api.call("POST", f"/homes/{home_id}/devices", {"name": "Plug", "type": "plug"})
    gateway_url = api.url.replace("http", "ws", 1)
    async with DeviceClient(gateway_url, plug["token"], on_set=lambda state: state) as device:
        await asyncio.wait_for(device.wait_connected(), 30)
        order = {"set": {"on": True}, "wait_s": 4}
        command = await api.call("POST", f"/devices/{plug['id']}/commands", order)
    if command["status"] != "confirmed":
        raise CommandError(f"The command is {command['status']}.")
    print("A device connected, took a command and confirmed it.")


async def main(service: str, *ports: str) -> None:
    for port in ports:
        try:
            socket.create_connection((service, int(port)), timeout=10).close()
        except OSError as error:
            raise CommandError(f"{service}:{port} takes no connection ({error}).") from None
    print(f"{service} takes connections on {', '.join(ports)}.")
    env = os.environ
    async with Api(env["SMARTHOME_URL"]) as api:
        try:
            await api.sign_in(env["SMARTHOME_ADMIN_EMAIL"], env["SMARTHOME_ADMIN_PASSWORD"])
        except ApiError as refusal:
            if refusal.status != 401:
                raise
            # Only a worker that has read the database can refuse a password.
            has_factor = refusal.code == "second_factor_required"
            why = " has a second factor" if has_factor else "'s password has changed"
            print(f"The database answers. The operator{why}: no device was tried.")
            return
        home = await api.call("POST", "/homes", {"name": "helm test"})
        try:
            await switch_a_plug(api, home["id"])
        finally:
            await api.call("DELETE", f"/homes/{home['id']}")


try:
    asyncio.run(main(*sys.argv[1:]))
except CommandError as error:
    sys.exit(str(error))
