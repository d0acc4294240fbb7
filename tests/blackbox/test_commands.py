from datetime import datetime

import pytest


async def test_waiting_returns_the_confirmed_command_and_the_new_state(world, me, lamp):
    await world.connect(lamp)
    command = await me.command(lamp, {"on": True, "brightness": 40}, wait_s=4)
    assert command["status"] == "confirmed"
    assert (await me.get(f"/devices/{lamp['id']}"))["state"] == {"on": True, "brightness": 40}


async def test_a_refusal_carries_the_devices_reason(world, me, lamp):
    device = await world.connect(lamp, auto_confirm=False)
    command = await me.command(lamp, {"on": True})
    received = await device.expect(method="set", id=command["id"])
    await device.send(id=received["id"], error={"code": 1, "message": "Too hot"})
    await me.until(f"/commands/{command['id']}", status="refused", reason="Too hot")
    assert (await me.get(f"/devices/{lamp['id']}"))["state"] == {}


async def test_commands_wait_for_an_offline_device_and_only_the_living_arrive(world, me, home):
    thermostat, lamp = await me.add_device(home, "thermostat"), await me.add_device(home)
    short = await me.command(thermostat, {"target_temperature": 30}, ttl_s=0.2)
    outdone, withdrawn = (
        await me.command(lamp, {"on": False}),
        await me.command(lamp, {"brightness": 1}),
    )
    await me.delete(f"/commands/{withdrawn['id']}")
    first = await me.command(lamp, {"on": True, "brightness": 10})
    second = await me.command(lamp, {"brightness": 20})
    assert first["status"] == second["status"] == "queued"
    await me.until(f"/commands/{short['id']}", status="expired")

    heating, device = await world.connect(thermostat), await world.connect(lamp)
    await me.until(f"/commands/{second['id']}", status="confirmed")
    assert [each["id"] for each in device.commands] == [first["id"], second["id"]]
    assert heating.commands == []
    for command, status in (
        (outdone, "superseded"),
        (withdrawn, "cancelled"),
        (first, "confirmed"),
    ):
        assert (await me.get(f"/commands/{command['id']}"))["status"] == status
    await me.delete(f"/commands/{first['id']}", status=409)


@pytest.mark.only_on("cluster")
async def test_a_command_queued_offline_arrives_through_another_gateway(world, me, home, lamp):
    before = await world.connect(lamp)
    await before.close()
    await me.until(f"/devices/{lamp['id']}", online=False)
    command = await me.command(lamp, {"on": True})
    assert command["status"] == "queued"

    world.deployment.cluster("stop", before.served_by)
    try:
        after = await world.connect(lamp)
        assert after.served_by != before.served_by
        await me.until(f"/commands/{command['id']}", status="confirmed")
    finally:
        world.deployment.cluster("start", before.served_by)


async def test_one_is_in_flight_and_is_sent_again_until_answered(world, me, lamp):
    silent = await world.connect(lamp, auto_confirm=False)
    first, second = await me.command(lamp, {"on": True}), await me.command(lamp, {"on": False})
    assert (first["status"], second["status"]) == ("sent", "queued")
    assert await silent.expect(method="set") == await silent.expect(method="set")
    assert [each["id"] for each in silent.commands] == [first["id"]]

    device = await world.connect(lamp)
    await me.until(f"/commands/{second['id']}", status="confirmed")
    assert [each["id"] for each in device.commands] == [first["id"], second["id"]]
    assert device.commands[0]["params"]["seq"] < device.commands[1]["params"]["seq"]
    assert await me.history(lamp, "on") == [True, False]


async def test_a_late_answer_updates_the_state_but_not_the_outcome(world, me, lamp):
    device = await world.connect(lamp, auto_confirm=False)
    command = await me.command(lamp, {"on": True}, ttl_s=1)
    await me.until(f"/commands/{command['id']}", status="unconfirmed")
    # Not from what it received: a busy gateway drops a command that has run out on the way.
    await device.send(id=command["id"], result={"state": {"on": True}})
    await me.until(f"/devices/{lamp['id']}", state={"on": True})
    assert (await me.get(f"/commands/{command['id']}"))["status"] == "unconfirmed"


async def test_one_device_cannot_answer_anothers_command(world, me, neighbour, lamp):
    device = await world.connect(lamp, auto_confirm=False)
    command = await me.command(lamp, {"on": True})
    other = await world.connect(await neighbour.add_device(await neighbour.add_home()))
    await other.confirm(await device.expect(method="set"))
    await other.report({"on": False})  # Handled after the answer.
    assert (await me.get(f"/commands/{command['id']}"))["status"] == "sent"


async def test_a_locks_command_lives_seconds(me, home):
    command = await me.command(await me.add_device(home, "lock"), {"locked": False}, ttl_s=3600)
    created, expires = (
        datetime.fromisoformat(command[key]) for key in ("created_at", "expires_at")
    )
    assert (expires - created).total_seconds() == pytest.approx(30)
