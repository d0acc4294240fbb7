"""Tokens that have limits or expire, and the list of sessions."""

import json

import pytest
from support.people import PASSWORD
from support.sharing import from_now, invite, join, member_path
from support.sockets import Viewer
from support.stomp_wire import frame, sign_in
from support.templates import add_template, furnished, make_homes
from support.waiting import eventually
from websockets.exceptions import InvalidStatus

COMMANDS = "/queue/smarthome.commands"
PUMP = "name,type\nPump,plug\n"
ANDROID = "Mozilla/5.0 (Android 14; Mobile; rv:130.0) Gecko/130.0 Firefox/130.0"


def ids(items):
    return [each["id"] for each in items]


def switch_on(device):
    return json.dumps({"device_id": device["id"], "set": {"on": True}})


async def refusal(person, status, **fields):
    problem = await person.post("/tokens", {"name": "T", "scope": "read", **fields}, status=status)
    return [each["field"] for each in problem["errors"]]


async def test_limits_must_name_what_is_ones_own(me, neighbour, home, lamp):
    shed = await me.add_home("Shed")
    assert await refusal(neighbour, 422, home_ids=[home["id"]]) == ["home_ids"]
    assert await refusal(neighbour, 422, device_ids=[lamp["id"]]) == ["device_ids"]
    assert await refusal(me, 422, home_ids=[]) == ["home_ids"]
    assert await refusal(me, 422, home_ids=[shed["id"]], device_ids=[lamp["id"]]) == ["device_ids"]
    for end in (from_now(seconds=-5), "9999-12-31T23:59:59-12:00", "2040-01-01T00:00:00", 5):
        assert await refusal(me, 422, expires_at=end) == ["expires_at"]

    limits = {"device_ids": [lamp["id"]], "home_ids": None, "expires_at": "2099-01-01T00:00:00Z"}
    token = await me.with_scope("read", **limits)
    [listed] = await me.items("/tokens")
    assert listed.items() >= (limits | {"last_used_at": None}).items()
    assert ids(await token.items("/homes")) == [home["id"]]

    async def is_used():
        return (await me.items("/tokens"))[0]["last_used_at"]

    await eventually(is_used)


async def test_a_token_makes_only_narrower_ones_which_go_with_it(me, home, lamp, sensor):
    shed, end = await me.add_home("Shed"), {"expires_at": from_now(hours=1)}
    here = {"home_ids": [home["id"]]}
    parent = await me.with_scope("admin", **here, **end)
    assert await refusal(parent, 403, **end) == ["home_ids"]
    assert await refusal(parent, 403, **end, home_ids=[home["id"], shed["id"]]) == ["home_ids"]
    assert await refusal(parent, 403, **here) == ["expires_at"]
    assert await refusal(parent, 403, **here, expires_at=from_now(hours=2)) == ["expires_at"]

    child = await parent.with_scope("admin", device_ids=[lamp["id"]], **end)
    assert await refusal(child, 403, **here, **end) == ["device_ids"]
    assert await refusal(child, 403, device_ids=[sensor["id"]], **end) == ["device_ids"]
    grandchild = await child.with_scope("read", device_ids=[lamp["id"]], **end)

    # The answer that another token got under the same key holds a wider one.
    again = {"body": {"name": "Wide", "scope": "admin"}, "headers": {"Idempotency-Key": "once"}}
    wide = await me.post("/tokens", **again)
    await parent.post("/tokens", **again, status=403)

    await me.delete(f"/tokens/{parent.token_id}")
    await grandchild.get("/homes", status=401)
    assert ids(await me.items("/tokens")) == [wide["id"]]


async def test_a_limit_never_widens(me, home, lamp, sensor):
    shed, friend = await me.add_home("Shed"), await join(me, home, "guest")
    for_shed = await me.with_scope("admin", home_ids=[shed["id"]])
    for_lamp = await me.with_scope("control", device_ids=[lamp["id"]])
    friends = await friend.with_scope("control", device_ids=[lamp["id"], sensor["id"]])
    listing = f"/homes/{home['id']}/devices"

    await me.patch(member_path(home, friend), {"role": "viewer", "device_ids": [lamp["id"]]})
    assert ids(await friends.items(listing)) == [lamp["id"]]
    await friends.post(f"/devices/{lamp['id']}/commands", {"set": {"on": True}}, status=403)
    await me.delete(f"/homes/{shed['id']}")
    await me.delete(f"/devices/{lamp['id']}")
    assert await for_shed.items("/homes") == await for_lamp.items(listing) == []


async def test_lists_across_homes_count_only_a_tokens_devices(world, me, home):
    near, far = [await me.add_device(home, "leak_sensor", name) for name in ("Near", "Far")]
    for each in (near, far):
        await (await world.connect(each)).report({"leak": True})
    token = await me.with_scope("read", device_ids=[near["id"]])
    assert len(await me.items("/alerts")) == 2
    for path in ("/alerts", f"/homes/{home['id']}/alerts"):
        assert [each["device_id"] for each in await token.items(path)] == [near["id"]]
    assert ids(await token.items("/overview")) == [near["id"]]
    [status] = await token.items("/overview/homes")
    assert (status["devices"], status["alarming"], status["alerts"]) == (1, 1, 1)


async def test_the_timeline_and_the_audit_log_name_the_token(me, home, lamp):
    token = await me.with_scope("admin", name="Script", home_ids=[home["id"]])
    guest = await join(me, home, "guest", device_ids=[lamp["id"]])
    command = await token.command(lamp, {"on": True})
    assert "token" not in (await me.command(lamp, {"on": False}))["cause"]
    await token.post(f"/homes/{home['id']}/rooms", {"name": "Hall"})

    entries = await me.items(f"/homes/{home['id']}/timeline")
    causes = {each["command"]["id"]: each["command"]["cause"] for each in entries}
    assert causes[command["id"]]["token"] == {"id": token.token_id, "name": "Script"}
    [entry] = await me.items(f"/homes/{home['id']}/audit-log", search="script")
    assert entry["text"] == "Resident added the room “Hall”, with the token “Script”."
    assert "Script" not in json.dumps(await guest.get(f"/commands/{command['id']}"))


@pytest.mark.slow
async def test_jobs_and_joining_name_the_token_too(me, neighbour):
    flat = await furnished(me)
    template = await add_template(me, flat.building, flat.home)
    token, path = await me.with_scope("admin", name="Script"), f"/homes/{flat.home['id']}"
    await token.job_rows(await token.post(f"{path}/imports", {"csv": PUMP}, status=202))
    [made] = await make_homes(token, template, "Flat 2")
    link = {"token": (await invite(me, made, "viewer"))["token"]}
    await (await neighbour.with_scope("admin", name="Script")).post("/invitations/accept", link)

    imported = await me.items(f"{path}/audit-log", search="pump")
    of_made = await me.items(f"/homes/{made['id']}/audit-log")
    assert imported
    assert len(of_made) > 2
    unnamed = [each for each in imported + of_made if "token “Script”" not in each["text"]]
    assert [each["kind"] for each in unnamed] == ["invitation"]


@pytest.mark.slow
async def test_a_buildings_token_gets_no_device_token_of_a_home_that_has_left(me):
    flat = await furnished(me)
    building = flat.building["id"]
    template = f"/templates/{(await add_template(me, flat.building, flat.home))['id']}"
    job = await me.post(f"{template}/homes", {"names": ["Kept", "Sold"]}, status=202)
    rows = await me.job_rows(job)
    [sold] = {row["home_id"] for row in rows if row["home"] == "Sold"}
    await me.delete(f"/buildings/{building}/homes/{sold}", status=200)

    token = await me.with_scope("admin", home_ids=[building])
    for person, homes in ((me, {"Kept", "Sold"}), (token, {"Kept"})):
        for path in (f"/jobs/{job['id']}/result", f"{template}/tokens"):
            text = (await person.http.get(path)).raise_for_status().text
            assert {row["home"] for row in rows if row["token"] in text} == homes


async def test_the_live_socket_and_stomp_keep_to_a_tokens_devices(world, me, home, lamp, sensor):
    shed, other = await me.add_home("Shed"), await me.add_device(home, "plug")
    token = await me.with_scope("control", device_ids=[lamp["id"]])
    with pytest.raises(InvalidStatus, match="404"):
        await token.watch(shed)
    owners, topic = await me.watch(home), f"/topic/home.{home['id']}"
    url = f"ws{world.deployment.url.removeprefix('http')}/api/v1/homes/{home['id']}/live"
    viewer = await world.open(Viewer, url, token.token)
    assert ids((await viewer.expect(type="snapshot"))["devices"]) == [lamp["id"]]
    conn = await (await sign_in(token)).subscribe(topic)

    await (await world.connect(sensor)).report({"temperature": 21.5})
    await owners.expect(type="state")
    await (await world.connect(lamp)).report({"on": False})
    assert (await viewer.expect(type="state"))["device_id"] == lamp["id"]
    assert (await conn.event("state"))["device_id"] == lamp["id"]
    await (await sign_in(token)).send(COMMANDS, switch_on(lamp))
    assert (await conn.event("state"))["state"] == {"on": True}

    for code, command, body, headers in (
        ("not_found", "SUBSCRIBE", "", {"destination": f"/topic/home.{shed['id']}"}),
        ("not_found", "SEND", switch_on(other), {"destination": COMMANDS}),
        ("limited_token", "SUBSCRIBE", "", {"destination": f"/queue/home.{home['id']}.log"}),
        ("limited_token", "SUBSCRIBE", "", {"destination": "/queue/own"}),
        ("limited_token", "SUBSCRIBE", "", {"destination": "/topic/own"}),
        ("limited_token", "SEND", "", {"destination": "/queue/own"}),
        ("limited_token", "SEND", "", {"destination": "/topic/own"}),
        (
            "limited_token",
            "SEND",
            switch_on(lamp),
            {"destination": COMMANDS, "reply_to": "/topic/a"},
        ),
    ):
        error = await (await sign_in(token)).refused(command, body, id="1", **headers)
        assert error["code"] == code, headers


async def test_a_token_for_a_home_has_that_homes_queues(world, me, home, sensor):
    shed, token = await me.add_home("Shed"), await me.with_scope("read", home_ids=[home["id"]])
    conn = await (await sign_in(token)).subscribe(f"/queue/home.{home['id']}.log", "client")
    await (await world.connect(sensor)).report({"co2": 400})
    await conn.write(frame("ACK", id=(await conn.message())["ack"]))
    assert (await conn.event("state"))["state"] == {"co2": 400}
    elsewhere = {"destination": f"/queue/home.{shed['id']}.log", "id": "2"}
    assert (await (await sign_in(token)).refused("SUBSCRIBE", **elsewhere))["code"] == "not_found"


@pytest.mark.slow
async def test_sockets_end_when_their_token_expires(me, home):
    token = await me.with_scope("read", expires_at=from_now(seconds=6))
    viewer, conn = await token.watch(home), await sign_in(token)
    assert await viewer.closed() == 4401
    assert (await conn.error())["code"] == "unauthenticated"
    await token.get("/homes", status=401)


async def test_sessions_are_listed_and_any_can_be_ended(world, me, neighbour, home):
    phone = world.visitor()
    phone.http.headers["User-Agent"] = ANDROID
    await phone.sign_in("login", me.email, PASSWORD)
    viewer, program = await phone.watch(home), await me.with_scope("admin")
    here, there = await me.items("/sessions")
    assert (here["browser"], here["current"]) == ("python-httpx", True)
    assert (there["browser"], there["current"]) == ("Firefox on Android", False)

    async def is_used():
        return (await me.items("/sessions"))[1]["last_used_at"]

    assert await eventually(is_used) >= there["created_at"]
    await neighbour.delete(f"/sessions/{there['id']}", status=404)
    await me.delete(f"/sessions/{program.token_id}", status=404)
    await (await me.with_scope("control")).get("/sessions", status=403)
    await me.delete(f"/sessions/{there['id']}")
    assert await viewer.closed() == 4401

    laptop = await world.log_in(me.email)
    await me.delete("/sessions")
    await laptop.get("/homes", status=401)
    assert ids(await program.items("/sessions")) == [here["id"]]
