"""What an owner's changes do to a household, and what it is told of them."""

import json

import pytest
from support.buildings import add_building, add_flat
from support.rules import add_rule, add_scene, command
from support.sharing import from_now, join, let_in, member_path
from support.waiting import eventually

pytestmark = pytest.mark.slow


async def alarming(person, home):
    alerts = await person.items(f"/homes/{home['id']}/alerts", kind="alarm")
    return {each["device_id"] for each in alerts if each["status"] != "cleared"}


async def news(person, home):
    return [each["message"] for each in await person.items(f"/homes/{home['id']}/notifications")]


async def test_the_owner_switches_alarms_off_only_for_staff(world, me, home):
    settings = f"/homes/{home['id']}/alert-settings"
    owners = await me.add_device(home, "leak_sensor")
    await me.patch(settings, {"alarm": False, "battery_low": False})
    await me.patch(f"/devices/{owners['id']}/alert-settings", {"alarm": False})
    await (await world.connect(owners)).report({"leak": True, "battery": 5})
    resident = await join(me, home, "resident")
    await eventually(lambda: alarming(resident, home))
    own = await resident.add_device(home, "leak_sensor")
    await (await world.connect(own)).report({"leak": True, "battery": 5})

    assert await alarming(resident, home) == {owners["id"], own["id"]}
    [weak] = await resident.items(f"/homes/{home['id']}/alerts", kind="battery_low")
    assert weak["device_id"] == own["id"]
    assert await alarming(me, home) == set()
    await me.patch(settings, {"alarm": True})
    assert await alarming(me, home) == {own["id"]}
    await resident.patch(f"/devices/{own['id']}/alert-settings", {"alarm": False})
    assert await alarming(resident, home) == {owners["id"]}


async def test_a_households_own_alarm_counts_in_the_overview(world, me):
    flat = await add_flat(me, await add_building(me))
    resident = await join(me, flat, "resident")
    socket = await world.connect(await resident.add_device(flat, "leak_sensor"))
    await socket.report({"leak": True})
    for person in (me, resident):
        [status] = await person.items("/overview/homes", concern="alarm")
        assert (status["alarming"], status["building_name"]) == (1, "Elm Court")
    await socket.report({"leak": False})
    assert await me.items("/overview/homes", concern="alarm") == []


async def test_a_household_is_told_of_contractors_and_end_dates(me, home, lamp):
    door = await me.add_device(home, "lock", "Main door")
    opens = {"key": "open", "kind": "boolean", "writable": True, "max_ttl_s": 30}
    await me.post("/device-types", {"key": "gate", "name": "Gate", "properties": [opens]})
    gate = await me.add_device(home, "gate", "Yard gate")
    await join(me, home, "guest", device_ids=[lamp["id"], door["id"], gate["id"]])
    resident = await join(me, home, "resident")
    [told] = await news(resident, home)
    assert told.startswith("They can see and control Main door, Yard gate, Lamp. Guest until")
    assert (await me.get(f"/homes/{home['id']}/move-outs/preview"))["kept_contractors"] == 1

    for end, words in ((from_now(days=30), "now ends on"), (None, "no longer has an end")):
        await me.patch(member_path(home, resident), {"access_until": end})
        assert words in (await news(resident, home))[0]
    await resident.patch(member_path(home, resident), {"access_until": from_now(days=9)})
    assert len(await news(resident, home)) == 3


async def test_a_household_is_told_when_the_owner_deletes_what_it_uses(me, home, lamp, sensor):
    evening = await add_scene(me, home, (lamp, {"on": True}))
    resident = await join(me, home, "resident")
    own = await resident.add_device(home, "light")
    await add_scene(resident, home, (lamp, {"on": False}), (own, {"on": False}), name="Night")
    actions = [{"type": "scene", "scene_id": evening["id"]}, command(own, on=True)]
    await add_rule(resident, home, {"type": "time", "at": "03:33"}, *actions, enabled=False)

    await me.delete(f"/devices/{sensor['id']}")
    await resident.delete(f"/devices/{own['id']}")
    await me.delete(f"/scenes/{evening['id']}")
    await me.delete(f"/devices/{lamp['id']}")
    assert await news(resident, home) == [
        "Deleted: the device “Lamp”. Check the scene “Night”.",
        "Deleted: the scene “Evening”. Check the automation “Rule”.",
    ]


async def test_the_access_of_outsiders_stays_on_record_after_a_move_out(world, me, home, lamp):
    resident = await join(me, home, "resident", await world.register("Tess"))
    lodger = await join(resident, home, "resident", await world.register("Tessa"))
    await lodger.delete(member_path(home, lodger), status=200)
    plumber = await join(me, home, "guest", await world.register("Pat"), device_ids=[lamp["id"]])
    await resident.delete(member_path(home, plumber), status=200)
    await let_in(resident, home, me)
    await resident.delete(f"{member_path(home, me)}/let-in")
    await let_in(me, home, me)
    await me.post(f"/homes/{home['id']}/move-outs")

    log = (await me.items(f"/homes/{home['id']}/audit-log"))[::-1]
    assert [(each["subject_id"], each["action"]) for each in log if each["kind"] == "member"] == [
        (plumber.id, "joined"),
        (plumber.id, "removed"),
        *[(me.id, "let_in"), (me.id, "let_in_ended")] * 2,
    ]
    assert not any(each in json.dumps(log) for each in ("Tess", resident.id, lodger.id))


async def test_a_leak_that_outlasts_a_tenancy_is_a_fresh_alert(world, me, home):
    path = f"/homes/{home['id']}"
    socket = await world.connect(await me.add_device(home, "leak_sensor"))
    resident = await join(me, home, "resident")
    for is_wet in (True, False, True):
        await socket.report({"leak": is_wet})
    [old] = await resident.items(f"{path}/alerts")
    await resident.post(f"/alerts/{old['id']}/acknowledgement")
    tenancy = await me.post(f"{path}/move-outs")

    [new] = await (await join(me, home, "resident")).items(f"{path}/alerts")
    assert (old["count"], new["count"]) == (2, 1)
    assert (new["status"], new["acknowledged_at"]) == ("open", None)
    assert new["id"] != old["id"] and new["raised_at"] == tenancy["ended_at"]
