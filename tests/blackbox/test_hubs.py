import time

import pytest

ON = {"key": "on", "kind": "boolean", "writable": True}
LEVEL = {"key": "level", "kind": "number", "unit": "cm", "min": 0, "max": 200}
PRESS = {"key": "press", "kind": "event"}


@pytest.fixture
async def hub(me, home):
    return await me.add_device(home, "hub")


async def accepted(socket, method, **params):
    response = await socket.call(method, **params)
    assert "result" in response, response


async def refusal(socket, method, **params):
    return (await socket.call(method, **params))["error"]


async def children(me, hub):
    listed = await me.items(f"/homes/{hub['home_id']}/devices")
    return {each["name"]: each for each in listed if each["hub_id"] == hub["id"]}


async def with_children(world, me, hub, *keys, auto_confirm=True):
    socket = await world.connect(hub, auto_confirm=auto_confirm)
    for key in keys:
        await accepted(socket, "describe", child=key, properties=[ON, LEVEL, PRESS])
    return socket, await children(me, hub)


async def test_a_device_describes_itself_and_may_report_without_waiting(world, me, home):
    tank = await me.add_device(home, "generic")
    socket = await world.connect(tank)
    await socket.start("describe", properties=[ON, LEVEL])
    await socket.report({"level": 80, "on": False})
    assert "state.level" in (await refusal(socket, "report", state={"level": 201}))["message"]
    assert (await me.command(tank, {"on": True}, wait_s=4))["status"] == "confirmed"

    await accepted(socket, "describe", properties=[{"key": "on", "kind": "text"}])
    shown = await me.get(f"/devices/{tank['id']}")
    assert [each["kind"] for each in shown["properties"]] == ["text"] and shown["state"] == {}
    assert await me.history(tank, "level") == [80]


async def test_bad_declarations_name_their_field_and_change_nothing(world, me, home, hub, lamp):
    socket = await world.connect(hub)
    for method, params, field in [
        ("describe", {}, "properties"),
        ("describe", {"properties": [ON, ON]}, "properties"),
        ("describe", {"properties": [{"key": "a b", "kind": "text"}]}, "properties.0.key"),
        ("describe", {"properties": [{"key": "a", "kind": "enum"}]}, "properties.0"),
        ("describe", {"properties": [], "child": "a\0"}, "child"),
        ("describe", {"properties": [], "child": "a", "name": " "}, "name"),
        ("describe", {"properties": [], "sleeps_s": 0}, "sleeps_s"),
        ("presence", {"online": "a"}, "online"),
        ("report", {"child": "a", "state": {"on": True}}, "child"),
    ]:
        error = await refusal(socket, method, **params)
        assert [each["field"] for each in error["data"]["errors"]] == [field], error
    assert await children(me, hub) == {}
    fixed, childless = await world.connect(lamp), await me.add_device(home, "generic")
    error = await refusal(fixed, "describe", properties=[LEVEL])
    assert error["data"]["code"] == "not_self_describing"
    error = await refusal(await world.connect(childless), "describe", child="a", properties=[])
    assert error["data"]["code"] == "not_a_hub"


async def test_children_are_ordinary_devices(world, me, home, hub):
    viewer, ts = await me.watch(home), time.time() - 5
    socket, made = await with_children(world, me, hub, "a", "b")
    for key in "abab":
        await socket.report({"level": 7}, child=key, ts=ts)
    assert [await me.history(made[key], "level") for key in "ab"] == [[7], [7]]
    assert (await me.command(made["b"], {"on": True}, wait_s=4))["status"] == "confirmed"
    assert socket.commands[0]["params"]["child"] == "b"
    await viewer.expect(type="state", state={"on": True}, device_id=made["b"]["id"])
    for child in (await children(me, hub)).values():
        seen = viewer.devices[child["id"]]
        assert child["online"] and (seen["online"], seen["state"]) == (True, child["state"])
    await me.post(f"/devices/{made['a']['id']}/token", status=409)


async def test_a_silent_child_holds_up_no_other(world, me, hub):
    socket, made = await with_children(world, me, hub, "a", "b", auto_confirm=False)
    first, second = [await me.command(made[key], {"on": True}) for key in "ab"]
    await socket.expect(id=second["id"])
    await socket.send(id=second["id"], error={"code": -32000, "message": "Jammed"})
    await me.until(f"/commands/{second['id']}", status="refused", reason="Jammed")
    assert (await me.get(f"/commands/{first['id']}"))["status"] == "sent"


async def test_children_follow_their_hub_and_commands_wait_for_them(world, me, hub):
    socket, made = await with_children(world, me, hub, "a", "b")
    await accepted(socket, "presence", online=["a"])
    await socket.close()
    await me.until(f"/devices/{made['a']['id']}", online=False)
    first, second = [await me.command(made[key], {"on": True}) for key in "ab"]

    socket = await world.connect(hub)
    await me.until(f"/commands/{first['id']}", status="confirmed")
    assert not (await me.get(f"/devices/{made['b']['id']}"))["online"]
    assert (await me.get(f"/commands/{second['id']}"))["status"] == "queued"
    await accepted(socket, "presence", online=["a", "b"])
    await me.until(f"/commands/{second['id']}", status="confirmed")

    await world.connect(hub)
    assert (await me.command(made["b"], {"on": False}, wait_s=4))["status"] == "confirmed"


async def test_a_users_name_for_a_child_stays_until_the_hub_renames_it(world, me, hub):
    socket, made = await with_children(world, me, hub, "a")
    await me.patch(f"/devices/{made['a']['id']}", {"name": "Mine"})
    await accepted(socket, "describe", child="a", properties=[ON])
    assert list(await children(me, hub)) == ["Mine"]
    await accepted(socket, "describe", child="a", name="New", properties=[ON])
    assert (await children(me, hub))["New"]["id"] == made["a"]["id"]


async def test_deleting_a_child_leaves_its_hub_and_deleting_the_hub_takes_all(world, me, home, hub):
    socket, made = await with_children(world, me, hub, "a", "b")
    await me.delete(f"/devices/{made['a']['id']}")
    error = await refusal(socket, "report", child="a", state={"on": True})
    assert error["data"]["code"] == "unknown_child"
    await socket.report({"on": True}, child="b")
    await me.delete(f"/devices/{hub['id']}")
    assert await socket.closed() == 4003
    assert await me.items(f"/homes/{home['id']}/devices") == []


async def test_a_hub_cannot_speak_for_anothers_children(world, me, neighbour, hub):
    _, made = await with_children(world, me, hub, "a", auto_confirm=False)
    command = await me.command(made["a"], {"on": True})
    theirs = await neighbour.add_device(await neighbour.add_home(), "hub")
    socket, _ = await with_children(world, neighbour, theirs, "a")
    await socket.send(id=command["id"], result={"state": {"on": True}})
    await accepted(socket, "presence", online=[])
    await socket.report({"level": 1}, child="a")
    await me.until(f"/devices/{made['a']['id']}", online=True, state={})
    assert (await me.get(f"/commands/{command['id']}"))["status"] == "sent"


async def test_restored_values_are_neither_history_nor_events(world, me, home, hub):
    socket, made = await with_children(world, me, hub, "a")
    viewer = await me.watch(home)
    await socket.report({"level": 5, "press": "single"}, child="a", restored=True)
    await viewer.expect(type="state", restored=True, state={"level": 5})
    await me.until(f"/devices/{made['a']['id']}", state={"level": 5}, last_seen=None)
    assert await me.history(made["a"], "level") == []
