"""A move-out ends a tenancy, and nobody who comes later sees anything of it."""

import asyncio
import json
import re
from datetime import datetime

import pytest
from support import mqtt_wire
from support.sharing import invite, join
from support.stomp_wire import sign_in
from support.tenancy import PANEL, live_in
from support.waiting import eventually

# What the owner keeps: meter readings, the tenancy's dates, and their own log and sign-ins.
MAY_HOLD_ITS_TIMES = re.compile(
    r"property=energy$|/tenancies$|/audit|/queues|/overview|^/sessions$"
)
TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")


async def everything_shown_to(person, lived):
    """The answer of every GET route, for each id of the home that fits its path."""
    things = [lived.home, *lived.owners.values(), *lived.theirs.values()]
    document = (await person.http.get(f"{person.world.deployment.url}/openapi.json")).json()
    urls = []
    for path, methods in document["paths"].items():
        path = path.removeprefix("/api/v1")
        if "get" in methods and path.count("{") <= 1:
            is_device = "{device_id}" in path
            fitting = [each for each in things if ("properties" in each) == is_device]
            fitting = [lived.home] if "{home_id}" in path else fitting
            urls += {re.sub(r"{\w+}", each["id"], path) for each in fitting}
    panel = f"/devices/{lived.owners['panel']['id']}/history?property="
    urls += [f"{panel}{each['key']}" for each in PANEL] + [f"{panel}power&step_s=1"]
    urls += [f"/homes/{lived.home['id']}/alerts?status=cleared"]
    shown = {}
    for start in range(0, len(urls), 20):
        some = urls[start : start + 20]
        for url, response in zip(
            some, await asyncio.gather(*map(person.http.get, some)), strict=True
        ):
            assert response.status_code < 500 and response.status_code != 429, url
            if response.is_success and "openapi" not in url:
                shown[url] = response.text
    assert len(shown) > 30
    shown["export"] = json.dumps(await person.export(lived.home))
    shown["socket"] = json.dumps((await person.watch(lived.home)).seen)
    return shown


def traces_in(shown, lived, tenancy):
    start, end = (datetime.fromisoformat(tenancy[key]) for key in ("started_at", "ended_at"))
    words = [lived.marker, str(lived.private_value), lived.resident.id, lived.guest.id]
    words += [each["id"] for each in lived.theirs.values()]
    found = [(url, word) for url, text in shown.items() for word in words if word in text]
    for url, text in shown.items():
        if url != "export" and not MAY_HOLD_ITS_TIMES.search(url):
            times = TIME.findall(text)
            found += [(url, each) for each in times if start < datetime.fromisoformat(each) < end]
    return found


@pytest.mark.slow
async def test_nothing_of_a_tenancy_is_left_but_its_meter_readings(world, me, home):
    path = f"/homes/{home['id']}"
    assert (await me.post(f"{path}/move-outs", status=409))["code"] == "not_let"
    lived = await live_in(me, home)
    resident, owners, panel = lived.resident, lived.owners, lived.owners["panel"]
    waiting_invitation = await invite(me, home, "resident")

    # Only the residents take its data along, and none from before their time.
    assert (await me.post(f"{path}/exports", status=403))["code"] == "home_is_let"
    await me.get(f"{path}/household-export", status=403)
    await lived.guest.get(f"{path}/household-export", status=403)
    rows = await resident.export(home, {"device_details": True})
    assert [row["power"] for row in rows if row["power"]] == [str(lived.private_value), "2"]
    assert {(row["serial"], row["tags"]) for row in rows} == {("", ""), (lived.marker,) * 2}
    rest = await resident.get(f"{path}/household-export")
    assert [key for key, items in rest.items() if lived.marker in json.dumps(items)] == [
        *("devices", "scenes", "automations", "timeline", "notifications")
    ]
    logs = rest["connection_logs"]
    assert list(logs) == [each["id"] for each in rest["devices"]]
    assert logs[lived.theirs["sensor"]["id"]]["connections"][0]["address"]

    await resident.get(f"{path}/move-outs/preview", status=403)
    await resident.post(f"{path}/move-outs", status=403)
    assert await me.get(f"{path}/move-outs/preview") == {
        **{"people": 2, "invitations": 2, "let_ins": 1, "devices": 3, "scenes": 1},
        **{"automations": 1, "topics": 1, "kept_automations": 1, "kept_meters": 1},
        "kept_contractors": 0,
    }
    sockets = [await resident.watch(home), await world.connect(lived.theirs["sensor"])]
    subscribed = await (await sign_in(resident)).subscribe(f"/topic/home.{home['id']}")
    energy = await me.items(f"/devices/{panel['id']}/energy")

    async def has_sent_all():
        """News of the leak that is still on its way would outlast the move-out."""
        sent = await me.items(f"/webhooks/{owners['webhook']['id']}/deliveries")
        return all(each["status"] != "pending" for each in sent)

    await eventually(has_sent_all)
    once = {"body": {"reference": "A-17"}, "status": 201, "headers": {"Idempotency-Key": "once"}}
    tenancy = await me.post(f"{path}/move-outs", **once)
    assert tenancy["reference"] == "A-17"
    assert await me.post(f"{path}/move-outs", **once) == tenancy
    assert await me.items(f"{path}/tenancies") == [tenancy]
    assert (await me.get(path))["let_since"] is None
    for person in (resident, lived.guest):
        await person.get(path, status=404)
    await asyncio.gather(*(each.closed() for each in sockets), subscribed.error())
    assert [each["name"] for each in await resident.items("/queues")] == ["re"]
    await resident.post("/invitations/accept", {"token": waiting_invitation["token"]}, status=404)

    assert traces_in(await everything_shown_to(me, lived), lived, tenancy) == []
    [visit] = [e for e in await me.items(f"{path}/audit-log") if e["action"] == "let_in"]
    assert visit["subject_id"] == me.id and "Repairs" not in json.dumps(visit)
    assert await me.history(panel, "power") == [1]
    assert await me.history(panel, "energy") == [10, 12.5]
    assert await me.items(f"/devices/{panel['id']}/energy") == energy
    state = (await me.get(f"/devices/{panel['id']}"))["state"]
    assert state == {"on": True, "power": 2, "energy": 12.5, "leak": True, "smoke": False}
    [leak] = await me.items(f"{path}/alerts")
    assert (leak["property"], leak["status"], leak["acknowledged_by"]) == (
        "leak",
        "open",
        None,
    )

    queue = await (await sign_in(me)).subscribe(f"/queue/home.{home['id']}.staff")
    assert (await queue.message())["event-type"] == "gap"
    client = await mqtt_wire.connect(world, owners["broker"], "same", version=4, clean=False)
    await client.subscribe("#")
    assert client.is_present and await client.drain() == []

    # The commands that waited are gone, and the owner's rule still works.
    lamp = await world.connect(owners["lamp"])
    await me.command(owners["lamp"], {"on": False})
    assert (await lamp.expect(method="set"))["params"]["state"] == {"on": False}
    await lived.panel.report({"pressed": "again"})
    assert [each["message"] for each in await me.items(f"{path}/notifications")] == [
        "Pressed: again",
        leak["message"],
    ]
    while (event := (await queue.message()).body.decode()) and "again" not in event:
        assert lived.marker not in event

    newcomer = await join(me, home, "resident")
    assert traces_in(await everything_shown_to(newcomer, lived), lived, tenancy) == []
    assert await newcomer.history(panel, "energy") == []
    assert [each["ended_at"] for each in await newcomer.items(f"{path}/tenancies")] == [None]
