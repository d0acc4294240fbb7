"""A home with one of everything, for the tests that must cover every route or every table."""

import asyncio
import contextlib
import json
import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from support.firmware import upload
from support.fleets import claim, make_batch
from support.mqtt_wire import announce_switch, connect
from support.push_service import Browser
from support.sharing import invite, join
from support.stomp_wire import queue_named, sign_in
from support.waiting import eventually

SWITCH = {"key": "on", "kind": "boolean", "writable": True}
METER = {"key": "energy", "kind": "number", "unit": "kWh", "meaning": "energy"}

WEAK = {"key": "weak", "kind": "boolean", "meaning": "battery_low"}
PROPERTIES = [SWITCH, METER, WEAK]
OLD_FIRMWARE = {"version": "0.1", "boot": "first"}


@contextlib.asynccontextmanager
async def discarding_server():
    """Yield the address of a loopback server that accepts any HTTP request."""

    async def answer(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
            await reader.read()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"


@dataclass
class SeededHome:
    home: dict
    marker: str
    """Part of the name of everything in it."""
    ids: dict[str, str]
    """By the name that routes give the parameter."""
    secrets: list[str]
    sink_url: str
    reading: dict
    """One that can be struck out."""
    claim_code: str
    """One that is not spent."""


def distant_schedule():
    """A trigger that does not fire during the test, in a home that keeps UTC."""
    return {"type": "time", "at": f"{datetime.now(UTC) + timedelta(hours=12):%H:%M}"}


async def add_children(person, home, *keys):
    """Connect a new hub with these children. Return its socket and them."""
    hub = await person.add_device(home, "hub")
    socket = await person.world.connect(hub)
    return socket, [await pair(person, hub, socket, key) for key in keys]


async def pair(person, hub, socket, key, properties=(SWITCH,)):
    assert "result" in await socket.call("describe", child=key, name=key, properties=properties)
    devices = await person.items(f"/homes/{hub['home_id']}/devices")
    return next(each for each in devices if (each["hub_id"], each["name"]) == (hub["id"], key))


async def _use_mqtt(person, home, marker, hidden):
    """Leave a stored session with a queued message, a discovered device and an export."""
    broker = await person.add_device(home, "mqtt", marker)
    hidden.append(broker["token"])
    await person.patch(f"/devices/{broker['id']}/mqtt/export", {"enabled": True})
    client = await connect(person.world, broker, marker, version=4, clean=False)
    await announce_switch(client, marker)
    await client.subscribe(marker, options=1)
    await client.publish(marker, marker)
    await client.leave()
    await person.until(f"/devices/{broker['id']}", online=False)
    return broker["id"]


async def _make_units(person, home, marker, ids, hidden):
    """Leave a batch with a unit in the home, and a revoked one. Return a code that is not spent."""
    batch, (sold, boxed) = await make_batch(person, marker, 2)
    hidden.extend(unit[key] for unit in (sold, boxed) for key in ("token", "claim_code"))
    ids["batch_id"], ids["serial"] = batch["id"], sold["serial"]
    ids["claimed_device_id"] = (await claim(person, home, sold))["id"]
    ids["revoked_batch_id"] = (await make_batch(person))[0]["id"]
    await person.post(f"/batches/{ids['revoked_batch_id']}/revoke")
    await _roll_out(person, marker, ids, sold)
    return boxed["claim_code"]


async def _roll_out(person, marker, ids, unit):
    """Leave one whose first stage the unit fills, while the device waits for an approval."""
    ids["unused_firmware_id"] = (await upload(person, marker, "unused"))["id"]
    await (await person.world.connect(unit)).call("firmware", **OLD_FIRMWARE)
    await person.patch(f"/devices/{ids['device_id']}/firmware", {"ask_first": True})
    await person.patch(f"/homes/{ids['home_id']}/firmware-settings", {"ask_first": True})
    await person.patch(f"/devices/{ids['claimed_device_id']}/firmware", {"ask_first": False})
    ids["rollout_id"] = (await person.post("/rollouts", {"firmware_id": ids["firmware_id"]}))["id"]


async def _await_results(person, automation_id):
    """The runs' results follow their deliveries, which a test must not take for its own doing."""

    async def final_results():
        runs = await person.items(f"/automations/{automation_id}/runs")
        results = [each["result"] for each in runs]
        return "pending" not in results and results

    assert await eventually(final_results) == ["succeeded"] * 2


async def seed_home(person, home=None):
    """Have the person make and use one of everything. Only an owner adds people."""
    world, marker = person.world, f"mark{secrets.token_hex(6)}"
    home = home or await person.add_home(marker)
    sink_url = await world.cleanup.enter_async_context(discarding_server())
    ids, hidden = {"home_id": home["id"], "type_key": marker}, []

    async def add(parameter, collection, **body):
        made = await person.post(f"/homes/{home['id']}/{collection}", {"name": marker, **body})
        ids[parameter] = made["id"]
        hidden.extend(made[key] for key in ("token", "secret") if key in made)
        return made

    await person.post("/device-types", {"key": marker, "name": marker, "properties": PROPERTIES})
    ids["firmware_id"] = (await upload(person, marker, marker, marker.encode(), notes=marker))["id"]
    ids["token_id"] = (await person.post("/tokens", {"name": marker, "scope": "read"}))["id"]
    ids["session_id"] = (await person.items("/sessions"))[0]["id"]
    await add("room_id", "rooms")
    device = await add("device_id", "devices", type=marker, room_id=ids["room_id"])
    await add("webhook_id", "webhooks", url=f"{sink_url}/hook")
    await add("topic_id", "ntfy-topics", url=f"{sink_url}/topic")
    hidden.append(sink_url)
    phone = Browser(f"{sink_url}/push").address | {"home_ids": [home["id"]]}
    # Nothing here is urgent, so no delivery changes it while a test compares two readings.
    phone = await person.post("/push/subscriptions", phone | {"min_priority": "urgent"})
    ids["subscription_id"] = phone["id"]
    switch_on = [{"device_id": device["id"], "set": {"on": True}}]
    await add("scene_id", "scenes", devices=switch_on)
    await add("unused_scene_id", "scenes", name=f"{marker}-unused", devices=switch_on)
    turned_on = {"type": "state", "device_id": device["id"], "property": "on", "equals": True}
    await add(
        "automation_id",
        "automations",
        triggers=[turned_on, distant_schedule()],
        actions=[
            {"type": "notification", "message": "{device} is on.", "template": True},
            {"type": "webhook", "webhook_id": ids["webhook_id"]},
        ],
    )

    socket = await world.connect(device)
    await socket.call("firmware", **OLD_FIRMWARE)
    for hours_ago in (3, 2):  # Old enough to be compacted.
        await socket.report({"energy": 5 - hours_ago}, ts=time.time() - hours_ago * 3600)
    path = f"/devices/{device['id']}"
    struck, reading = (
        {"property": "energy", "ts": each["ts"]}
        for each in await person.items(f"{path}/history", property="energy")
    )
    ids["struck_reading_id"] = (await person.post(f"{path}/struck-readings", struck))["id"]
    await socket.call("report", state={"on": "refused"})
    await socket.report({"on": False, "weak": True})
    ids["alert_id"] = (await person.items(f"/homes/{home['id']}/alerts"))[0]["id"]
    await person.post(f"/alerts/{ids['alert_id']}/acknowledgement")
    await person.patch(f"{path}/alert-settings", {"offline": False})
    run = await person.post(f"/scenes/{ids['scene_id']}/runs")
    ids["scene_run_id"] = run["id"]
    await person.until(f"/devices/{device['id']}", state={"on": True, "energy": 3, "weak": True})
    await person.post(f"/automations/{ids['automation_id']}/runs")
    await socket.close()
    await person.until(f"/devices/{device['id']}", online=False)
    ids["command_id"] = (await person.command(device, {"on": False}, ttl_s=3600))["id"]

    _, children = await add_children(person, home, f"{marker}-old", f"{marker}-new")
    ids["child_id"], ids["spare_child_id"] = (each["id"] for each in children)
    ids["mqtt_device_id"] = await _use_mqtt(person, home, marker, hidden)
    ids["notification_id"] = (await person.items(f"/homes/{home['id']}/notifications"))[0]["id"]
    await person.post(
        "/notifications/read", {"home_id": home["id"], "up_to": ids["notification_id"]}
    )
    await person.job_rows(
        job := await person.post(
            f"/homes/{home['id']}/imports", {"csv": f"name,type\n{marker}i,lock"}
        )
    )
    ids["job_id"] = job["id"]

    code = await _make_units(person, home, marker, ids, hidden)

    conn, unplugged = await sign_in(person), await person.add_device(home, "plug", marker)
    await conn.send(f"/queue/{marker}", marker)
    ids["queue_id"] = (await queue_named(person, marker))["id"]
    command = json.dumps({"device_id": unplugged["id"], "set": {"on": True}, "ttl_s": 3600})
    await conn.send("/queue/smarthome.commands", command, **{"reply-to": f"/queue/{marker}"})
    await conn.subscribe(f"/queue/home.{home['id']}.{marker}")
    ids["home_queue_id"] = (await queue_named(person, f"home.{home['id']}.{marker}"))["id"]
    if home["role"] == "owner":
        invitation = await invite(person, home, label=marker)
        ids["invitation_id"] = invitation["id"]
        hidden.append(invitation["token"])
        ids["user_id"] = (await join(person, home, "viewer")).id
    await _await_results(person, ids["automation_id"])
    return SeededHome(home, marker, ids, hidden, sink_url, reading, code)
