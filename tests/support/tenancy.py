"""A let home in which a resident has used everything."""

import json
import secrets
from dataclasses import dataclass

from support import mqtt_wire
from support.people import Person
from support.seed_data import discarding_server, distant_schedule
from support.sharing import invite, join, let_in
from support.sockets import DeviceSocket
from support.stomp_wire import sign_in
from support.waiting import eventually

PANEL = [
    {"key": "on", "kind": "boolean", "writable": True},
    {"key": "note", "kind": "text", "writable": True},
    {"key": "pressed", "kind": "event"},
    {"key": "power", "kind": "number", "unit": "W"},
    {"key": "energy", "kind": "number", "unit": "kWh"},
    {"key": "leak", "kind": "boolean", "meaning": "alarm"},
    {"key": "smoke", "kind": "boolean", "meaning": "alarm"},
]


@dataclass
class LivedIn:
    home: dict
    marker: str
    """Part of all that the household has named, written or sent."""
    private_value: float
    """A reading that no other tenancy in the database has."""
    resident: Person
    guest: Person
    panel: DeviceSocket
    owners: dict[str, dict]
    """What the owner installed."""
    theirs: dict[str, dict]
    """What the household made."""


async def furnish(owner, home, sink_url):
    path, owners = f"/homes/{home['id']}", {}
    key = f"panel_{secrets.token_hex(4)}"
    await owner.post("/device-types", {"key": key, "name": "Panel", "properties": PANEL})
    for name, kind in (("panel", key), ("lamp", "light"), ("broker", "mqtt")):
        owners[name] = await owner.add_device(home, kind, name)
    owners["webhook"] = await owner.post(f"{path}/webhooks", {"name": "Hook", "url": sink_url})
    panel_id = owners["panel"]["id"]
    on = [{"device_id": panel_id, "set": {"on": True}}]
    owners["scene"] = await owner.post(f"{path}/scenes", {"name": "On", "devices": on})
    rule = {
        "name": "Pressed",
        "triggers": [{"type": "event", "device_id": panel_id, "property": "pressed"}],
        "actions": [
            {"type": "notification", "message": "Pressed: {value}", "template": True},
            {"type": "webhook", "webhook_id": owners["webhook"]["id"]},
        ],
    }
    owners["rule"] = await owner.post(f"{path}/automations", rule)
    return owners


async def live_in(owner, home):
    """The owner's panel has reported `{"power": 1, "energy": 10}` before the home is let."""
    world, marker, path = owner.world, f"mark{secrets.token_hex(6)}", f"/homes/{home['id']}"
    # Above 60, or the seconds of a stored time could match it.
    private_value = float(f"63.{secrets.randbelow(100_000):05}9")
    sink_url = await world.cleanup.enter_async_context(discarding_server())
    owners = await furnish(owner, home, sink_url)
    panel = await world.connect(owners["panel"])
    await panel.report({"on": False, "power": 1, "energy": 10})
    staff_queue = await (await sign_in(owner)).subscribe(
        f"/queue/home.{home['id']}.staff", "client"
    )
    await staff_queue.do("DISCONNECT")

    resident = await join(owner, home, "resident", await world.register(f"{marker} resident"))
    guest = await join(resident, home, "guest", await world.register(f"{marker} guest"))
    theirs = {"invitation": await invite(resident, home, "viewer", label=marker)}
    await let_in(resident, home, owner)

    async def add(name, collection, **body):
        theirs[name] = await resident.post(f"{path}/{collection}", {"name": marker, **body})
        return theirs[name]

    sensor = await add("sensor", "devices", type="climate_sensor", serial=marker, tags=[marker])
    await (await world.connect(sensor)).report({"temperature": private_value})
    await add("topic", "ntfy-topics", url=f"{sink_url}/{marker}")
    note = {"device_id": owners["panel"]["id"], "set": {"note": marker}}
    scene = await add("scene", "scenes", devices=[note])
    actions = [
        {"type": "notification", "message": marker},
        {"type": "command", "device_id": owners["lamp"]["id"], "set": {"on": True}, "ttl_s": 3600},
        {"type": "delay", "for_s": 3600},
    ]
    rule = await add("rule", "automations", triggers=[distant_schedule()], actions=actions)
    await resident.post(f"/automations/{rule['id']}/runs")
    theirs["scene_run"] = await resident.post(f"/scenes/{scene['id']}/runs")
    await panel.expect(method="set")
    await guest.post(f"/scenes/{owners['scene']['id']}/runs")
    theirs["command"] = await guest.command(owners["lamp"], {"brightness": 7}, ttl_s=3600)
    await panel.report({"pressed": marker, "power": private_value, "energy": 12.5})
    await panel.report({"leak": True, "smoke": True})
    for alert in await resident.items(f"{path}/alerts"):
        await resident.post(f"/alerts/{alert['id']}/acknowledgement")
    await panel.report({"smoke": False, "power": 2})

    async def has_obeyed():
        return (await resident.get(f"/devices/{owners['panel']['id']}"))["state"]["on"]

    await eventually(has_obeyed)
    await _use_brokers(
        resident, owners["broker"], await add("broker", "devices", type="mqtt"), marker
    )
    conn = await (await sign_in(resident)).subscribe(f"/queue/home.{home['id']}.{marker}")
    command = {"device_id": owners["lamp"]["id"], "set": {"color": "#123456"}, "ttl_s": 3600}
    await conn.send("/queue/smarthome.commands", json.dumps(command), **{"reply-to": "/queue/re"})
    theirs["job"] = await resident.post(f"{path}/exports")
    return LivedIn(home, marker, private_value, resident, guest, panel, owners, theirs)


async def _use_brokers(resident, owners, theirs, marker):
    """Leave a retained, a queued and a logged message on each, and a device on theirs."""
    await resident.patch(f"/devices/{theirs['id']}/mqtt/export", {"enabled": True})
    for broker in (owners, theirs):
        client = await mqtt_wire.connect(resident.world, broker, "same", version=4, clean=False)
        await client.subscribe("notes", options=1)
        await client.publish("notes", marker, retain=True)
        if broker is theirs:
            await mqtt_wire.announce_switch(client, marker)
        await client.leave()
