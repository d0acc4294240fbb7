import pytest
from support.seed_data import SWITCH, add_children, pair
from support.waiting import eventually
from websockets.exceptions import InvalidStatus


async def rule_on(me, device):
    trigger = {"type": "state", "device_id": device["id"], "property": "on", "equals": True}
    actions = [{"type": "notification", "message": "It is on."}]
    body = {"name": "Watch", "triggers": [trigger], "actions": actions}
    return await me.post(f"/homes/{device['home_id']}/automations", body)


async def ran(me, rule):
    return len(await eventually(lambda: me.items(f"/automations/{rule['id']}/runs")))


async def test_a_new_token_cuts_off_the_old_and_keeps_name_rules_and_history(world, me, lamp):
    rule = await rule_on(me, lamp)
    old = await world.connect(lamp)
    await old.report({"on": False}, boot="old", seq=1)

    rotated = await me.post(f"/devices/{lamp['id']}/token", status=200)
    assert await old.closed(2) == 4003
    with pytest.raises(InvalidStatus, match="401"):
        await world.connect(lamp)
    assert (rotated["id"], rotated["name"], rotated["online"]) == (lamp["id"], "Lamp", False)

    waiting = await me.command(lamp, {"brightness": 40})
    new = await world.connect(rotated)
    await me.until(f"/commands/{waiting['id']}", status="confirmed")
    await new.report({"on": True}, boot="new", seq=1)
    assert await me.history(lamp, "on") == [False, True]
    assert await ran(me, rule) == 1 and not old.commands


async def test_a_hubs_child_moves_onto_new_hardware_with_all_that_it_had(world, me, home):
    hub_device = await me.add_device(home, "hub")
    hub = await world.connect(hub_device)
    old = await pair(me, hub_device, hub, "broken")
    path = f"/devices/{old['id']}"
    await me.patch(path, {"name": "Hall light"})
    await hub.report({"on": False}, child="broken")
    rule = await rule_on(me, old)
    await hub.call("describe", child="broken", properties=[SWITCH], online=False)
    better = [SWITCH, {"key": "power", "kind": "number"}]
    new = await pair(me, hub_device, hub, "spare", better)
    for _ in range(2):
        await me.command(new, {"on": False}, wait_s=4)
    viewer = await me.watch(home)

    moved = await me.post(f"{path}/replacement", {"device_id": new["id"]}, status=200)
    assert (moved["id"], moved["name"], moved["online"]) == (old["id"], "Hall light", True)
    assert moved["properties"] == new["properties"]
    await me.get(f"/devices/{new['id']}", status=404)
    await eventually(lambda: viewer.devices[old["id"]] == moved and new["id"] not in viewer.devices)

    await hub.call("describe", child="spare", name="spare", properties=better)
    assert (await me.command(old, {"on": True}, wait_s=4))["status"] == "confirmed"
    numbers = [each["params"]["seq"] for each in hub.commands if each["params"]["child"] == "spare"]
    assert numbers == [1, 2, 3]
    assert (await me.get(path))["name"] == "Hall light"
    assert await me.history(old, "on") == [False, True]
    assert await ran(me, rule) == 1


async def test_only_a_child_is_replaced_and_only_by_another_of_its_home(me, home, lamp):
    _, [child] = await add_children(me, home, "here")
    _, [elsewhere] = await add_children(me, await me.add_home(), "there")
    for other in (child, lamp, elsewhere):
        body = {"device_id": other["id"]}
        refusal = await me.post(f"/devices/{child['id']}/replacement", body, status=422)
        assert refusal["errors"][0]["field"] == "device_id"
    body = {"device_id": child["id"]}
    refusal = await me.post(f"/devices/{lamp['id']}/replacement", body, status=409)
    assert refusal["code"] == "has_own_token"
