"""A home's events and commands."""

import asyncio
import json

import pytest
from support.sharing import join
from support.stomp_wire import queue_named, sign_in

COMMANDS = "/queue/smarthome.commands"


def command_body(device, **more):
    return json.dumps({"device_id": device["id"], "set": {"on": True}, **more})


async def test_the_home_topic_carries_the_live_sockets_events(me, world, home, sensor):
    device, viewer = await world.connect(sensor), await me.watch(home)
    reader = await sign_in(await me.with_scope("read"))
    await reader.subscribe(f"/topic/home.{home['id']}", snapshot="true")
    assert [each["id"] for each in (await reader.message()).json()["devices"]] == [sensor["id"]]
    await device.report({"temperature": 21.5})
    assert await reader.event("state") == await viewer.expect(type="state")


async def test_a_home_queue_keeps_events_while_its_subscriber_is_away(me, world, home, sensor):
    destination, device = f"/queue/home.{home['id']}.log", await world.connect(sensor)
    await (await (await sign_in(me)).subscribe(destination)).do("DISCONNECT")
    for value in (1, 2):
        await device.report({"co2": value})
    assert (await queue_named(me, destination.removeprefix("/queue/")))["expires_at"]

    conn = await (await sign_in(me)).subscribe(destination)
    await device.report({"co2": 3})
    assert [(await conn.event("state"))["state"]["co2"] for _ in range(3)] == [1, 2, 3]


@pytest.mark.slow
async def test_a_full_home_queue_drops_the_oldest_and_marks_the_gap(me, world, home, sensor):
    destination, device = f"/queue/home.{home['id']}.log", await world.connect(sensor)
    await (await (await sign_in(me)).subscribe(destination)).do("DISCONNECT")
    reports = 11_500  # Enough for the gap's own mark to be dropped too.
    for number in range(reports - 1):
        await device.send(method="report", params={"state": {"co2": number % 5000}})
    last = await device.start("report", state={"co2": 0})
    assert "result" in await device.expect(id=last, timeout=100)

    [queue] = await me.items("/queues")
    assert 8000 < queue["messages"] <= 10_000
    conn = await (await sign_in(me)).subscribe(destination)
    gap, *kept = [each.json() for each in await conn.messages(queue["messages"])]
    assert gap == {"type": "gap", "dropped": reports - len(kept)}
    expected = [number % 5000 for number in range(gap["dropped"], reports - 1)]
    assert [each["state"]["co2"] for each in kept] == [*expected, 0]


@pytest.mark.parametrize("reply_to", ["/queue/replies", "/topic/replies"])
async def test_a_commands_outcome_goes_to_reply_to(me, world, lamp, reply_to):
    await world.connect(lamp)
    conn = await (await sign_in(await me.with_scope("control"))).subscribe(reply_to)
    await conn.send(COMMANDS, command_body(lamp), reply_to=reply_to, correlation_id="7")
    reply = await conn.message()
    assert (reply["correlation-id"], reply.json()["status"]) == ("7", "confirmed")
    assert reply.json() == await me.get(f"/commands/{reply.json()['id']}")


async def test_every_ending_is_replied_to_though_the_sender_has_left(me, home, world, lamp):
    doomed, conn = await me.add_device(home), await sign_in(me)
    for body in (
        command_body(lamp, ttl_s=1e-9),
        command_body(lamp),
        command_body(lamp),
        command_body(doomed),
    ):
        await conn.send(COMMANDS, body, reply_to="/queue/replies")
    await conn.do("DISCONNECT")
    await me.delete(f"/devices/{doomed['id']}")
    await world.connect(lamp)

    replies = await (await (await sign_in(me)).subscribe("/queue/replies")).messages(4)
    statuses = [each.json()["status"] for each in replies]
    assert statuses == ["expired", "superseded", "rejected", "confirmed"]


async def test_a_rejected_command_is_a_reply_and_without_reply_to_an_error(me, home, lamp):
    viewer = await join(me, home, "viewer")
    conn = await (await sign_in(viewer)).subscribe("/queue/replies")
    for body, code, named in (
        (command_body(lamp), "insufficient_role", "viewer"),
        (command_body({"id": "nobodys"}), "not_found", "device"),
        (command_body(lamp, ttl_s=-1), "invalid_input", "ttl_s"),
        (b"\xff{", "invalid_input", "body"),
    ):
        await conn.send(COMMANDS, body, reply_to="/queue/replies")
        reply = (await conn.message()).json()
        assert (reply["status"], reply["code"]) == ("rejected", code)
        assert named in reply["reason"]
    error = await conn.refused("SEND", command_body(lamp), destination=COMMANDS)
    assert error["code"] == "insufficient_role"
    assert await me.items(f"/devices/{lamp['id']}/commands") == []


async def test_access_is_as_by_http(me, neighbour, home, lamp):
    reader, topic = await me.with_scope("read"), f"/topic/home.{home['id']}"
    for person, command, destination, code in (
        (neighbour, "SUBSCRIBE", topic, "not_found"),
        (neighbour, "SUBSCRIBE", f"/queue/home.{home['id']}.spy", "not_found"),
        (neighbour, "SEND", COMMANDS, "not_found"),
        (reader, "SEND", COMMANDS, "insufficient_scope"),
        (reader, "SEND", "/queue/jobs", "insufficient_scope"),
        (reader, "SEND", "/topic/news", "insufficient_scope"),
        (me, "SEND", topic, "reserved_destination"),
    ):
        conn, body = await sign_in(person), command_body(lamp) if command == "SEND" else ""
        assert (await conn.refused(command, body, destination=destination, id=1))["code"] == code
    assert await me.items("/queues") == await neighbour.items("/queues") == []


@pytest.mark.parametrize("ending", ["/members/{user}", ""], ids=["removed", "home deleted"])
async def test_losing_the_home_ends_subscriptions_within_two_seconds(me, home, ending):
    viewer = await join(me, home, "viewer")
    live = await (await sign_in(viewer)).subscribe(f"/topic/home.{home['id']}")
    kept = await (await sign_in(viewer)).subscribe(f"/queue/home.{home['id']}.log")
    await me.delete(f"/homes/{home['id']}{ending.format(user=viewer.id)}")
    async with asyncio.timeout(2):
        assert (await live.error())["code"] == "not_found"
        assert (await kept.error())["code"] == "subscription_ended"
    assert await viewer.items("/queues") == []
