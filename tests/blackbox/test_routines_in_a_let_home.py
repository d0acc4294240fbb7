"""Rules, scenes, alerts and destinations on the two sides of a tenancy, and in a building."""

import asyncio
import json

import pytest
from support.buildings import add_building, add_flat
from support.receivers import add_webhook, receiving
from support.rules import NOTIFY, add_rule, add_scene, command, runs_become, runs_of, state
from support.seed_data import distant_schedule
from support.sharing import join, let_in
from support.waiting import eventually

pytestmark = [pytest.mark.slow, pytest.mark.only_on("embedded", "cluster")]


@pytest.fixture
def server():
    with receiving() as receiver:
        yield receiver


async def add_topic(person, home, server, name):
    body = {"name": name, "url": f"{server.url}/topic"}
    return await person.post(f"/homes/{home['id']}/ntfy-topics", body, status=201)


async def sent_to(person, destination):
    """The bodies that were queued for it, oldest first."""
    collection = "webhooks" if destination["kind"] == "webhook" else "ntfy-topics"
    log = await person.items(f"/{collection}/{destination['id']}/deliveries")
    return [json.loads(each["body"]) for each in log[::-1]]


async def messages_to(person, topic):
    return [each["message"] for each in await sent_to(person, topic)]


async def names(person, home, collection):
    return [each["name"] for each in await person.items(f"/homes/{home['id']}/{collection}")]


def say(message):
    return {"type": "notification", "message": message}


def call(webhook):
    return {"type": "webhook", "webhook_id": webhook["id"]}


def run(scene):
    return {"type": "scene", "scene_id": scene["id"]}


async def test_each_side_keeps_to_its_own_rules_and_scenes(world, me, home, lamp, server):
    path, lit = f"/homes/{home['id']}", state(lamp, "on", equals=True)
    hook = await add_webhook(me, home, server.url, "Boiler room")
    scene = await add_scene(me, home, (lamp, {"on": True}), name="Installed")
    all_off = {"type": "command", "select": {"type": "light"}, "set": {"on": False}}
    any_on = {"type": "state", "select": {"type": "light"}, "property": "on", "equals": True}
    rule = await add_rule(me, home, any_on, all_off, name="Installed")
    calling = await add_rule(me, home, distant_schedule(), call(hook), name="Calls")
    await me.post(f"/automations/{rule['id']}/runs")
    await me.patch(f"/webhooks/{hook['id']}", {"enabled": False})
    resident = await join(me, home, "resident")
    own_lamp = await resident.add_device(home, "light", "Own lamp")

    own_scene = await add_scene(resident, home, (own_lamp, {"on": True}), (lamp, {"on": False}))
    own_rule = await add_rule(resident, home, state(own_lamp, "on", equals=False), run(scene))
    assert (own_scene["household"], own_rule["household"], rule["household"]) == (True, True, False)
    await add_rule(resident, home, lit, call(hook), status=422)
    await resident.post(f"{path}/webhooks", {"name": "No", "url": hook["url"]}, status=403)
    for thing in (f"/automations/{rule['id']}", f"/scenes/{scene['id']}"):
        await resident.patch(thing, {"name": "Mine"}, status=403)
        await resident.delete(thing, status=403)
    await resident.post(f"/automations/{rule['id']}/runs", status=403)
    shown = await resident.get(f"/automations/{calling['id']}")
    assert [each["message"] for each in shown["problems"]] == ["The webhook is turned off."]
    assert (await resident.get(f"/automations/{rule['id']}"))["last_run"] is None

    # The owner's selectors neither watch nor set the resident's lamp.
    for each in (own_lamp, lamp):
        await (await world.connect(each)).report({"on": True})
    [only] = await runs_of(resident, rule)
    assert only["occurrence"]["device_id"] == lamp["id"]
    assert [each["device_id"] for each in only["outcomes"]] == [lamp["id"]]

    listed = await me.items(f"{path}/automations")
    assert [(e["name"], e["last_run"], e["next_at"]) for e in listed] == [
        ("Installed", None, None),
        ("Calls", None, None),
    ]
    assert await names(me, home, "scenes") == ["Installed"]
    await me.get(f"/automations/{own_rule['id']}", status=404)
    await add_rule(me, home, state(own_lamp, "on", equals=True), status=422)
    await add_rule(me, home, lit, run(own_scene), status=422)
    await add_scene(me, home, (own_lamp, {"on": True}), status=422)
    assert "Own lamp" not in json.dumps(await me.items(f"{path}/recipes"))
    for method, route, body in [
        ("GET", f"/automations/{rule['id']}/runs", None),
        ("POST", f"/automations/{rule['id']}/runs", None),
        ("POST", f"/scenes/{scene['id']}/runs", None),
        ("GET", f"{path}/scenes/capture", None),
        ("POST", f"{path}/scenes/capture", {"name": "Now"}),
        ("POST", f"{path}/condition-checks", {"conditions": [lit]}),
        ("GET", f"{path}/notifications", None),
    ]:
        assert (await me.request(method, route, body, status=403))["code"] == "home_is_let"
    affected = (await me.get(f"/devices/{lamp['id']}/consequences"))["items"]
    assert [each["name"] for each in affected] == ["Installed"]
    assert (await me.get(f"/scenes/{scene['id']}/consequences"))["items"] == []
    await me.delete(f"/scenes/{scene['id']}")
    [problem] = (await resident.get(f"/automations/{own_rule['id']}"))["problems"]
    assert problem["message"] == "It uses a scene that was deleted."


async def test_the_owners_rules_tell_staff_only_of_health_and_unlock_nothing(world, me):
    building = await add_building(me)
    flat = await add_flat(me, building)
    door, sink, lock = [await me.add_device(flat, k) for k in ("contact", "leak_sensor", "lock")]
    opened, wet = state(door, "open", equals=True), state(sink, "leak", equals=True)
    with receiving() as server:
        server.responding.clear()  # A run gives a reason for each delivery that waits.
        office = await add_topic(me, building, server, "Office")
        hook = await me.post(
            f"/homes/{building['id']}/webhooks",
            {"name": "Desk", "url": server.url, "alerts": False},
        )
        await me.patch(f"/ntfy-topics/{office['id']}", {"alerts": False})
        resident = await join(me, flat, "resident")
        phone = await add_topic(resident, flat, server, "My phone")
        unlock = await add_scene(me, flat, (lock, {"locked": False}))
        pause = {"type": "wait", "conditions": [wet], "timeout_s": 600}
        spy = await add_rule(me, flat, opened, say("Door"), call(hook), pause, say("Later"))
        leak = await add_rule(me, flat, wet, say("Leak"), call(hook), name="Leak")
        burglar = await add_rule(
            me, flat, opened, run(unlock), command(lock, locked={"toggle": True}),
            command(lock, locked=True),
        )  # fmt: skip
        await add_rule(resident, flat, wet, say("Mine"))
        assert [len(each["notes"]) for each in (spy, leak, burglar)] == [2, 0, 1]

        await (await world.connect(door)).report({"open": True})
        # The run that the door began stays private, whatever its rule reads by now.
        await me.patch(
            f"/automations/{spy['id']}",
            {"triggers": [{"type": "offline", "device_id": door["id"]}]},
        )
        await (await world.connect(sink)).report({"leak": True})

        assert await sent_to(me, office) == [{"title": "Flat 1: Leak", "message": "Leak"}]
        [called] = await sent_to(me, hook)
        assert (called["automation"]["id"], called["home"]["name"]) == (leak["id"], "Flat 1")
        assert {"Door", "Later", "Leak", "Mine"} < set(await messages_to(resident, phone))
        [spied] = await runs_become(resident, spy, "done")
        assert spied["steps"][1]["result"] == "not_run"
        assert spied["steps"][1]["result_reason"] in spy["notes"]
        [tried] = await runs_of(resident, burglar)
        assert [each["error"] for each in tried["outcomes"]] == [*burglar["notes"] * 2, None]

        await me.patch(f"/webhooks/{hook['id']}", {"enabled": False})
        seen = [
            await resident.items(f"/homes/{flat['id']}/{each}")
            for each in ("automations", "timeline")
        ]
        assert "Desk" not in json.dumps(seen) and "Office" not in json.dumps(seen)
    [caller, _] = (await me.get(f"/webhooks/{hook['id']}/consequences"))["items"]
    assert caller["name"] == "Rule (Flat 1)"


async def test_alerts_reach_the_side_that_they_concern(world, me):
    building = await add_building(me)
    flat = await add_flat(me, building)
    path, lock = f"/homes/{flat['id']}", await me.add_device(flat, "lock")
    resident = await join(me, flat, "resident")
    smoke = await resident.add_device(flat, "smoke_alarm", "Own alarm")
    with receiving() as good, receiving() as gone:
        gone.statuses += [410] * 20
        office = await add_topic(me, building, good, "Office")
        phone = await add_topic(resident, flat, good, "My phone")
        await add_topic(me, building, gone, "Old office")
        await add_topic(me, flat, gone, "Old caretaker")
        await add_topic(resident, flat, gone, "Old phone")
        await (await world.connect(smoke)).report({"smoke": True, "battery": 5})
        await (await world.connect(lock)).report({"battery": 5})

        async def current(person):
            found = await person.items("/alerts")
            return len(found) == 4 and found

        of_staff, of_resident = (
            await eventually(lambda: current(me)),
            await eventually(lambda: current(resident)),
        )
        assert sorted((e["kind"], e["audience"], e["home_name"]) for e in of_staff) == [
            ("alarm", "all", "Flat 1"),
            ("battery_low", "all", "Flat 1"),
            ("destination_failing", "staff", "Elm Court"),
            ("destination_failing", "staff", "Flat 1"),
        ]
        assert sorted((e["kind"], e["audience"]) for e in of_resident) == [
            ("alarm", "all"),
            ("battery_low", "all"),
            ("battery_low", "household"),
            ("destination_failing", "household"),
        ]
        for_staff = " ".join(await messages_to(me, office))
        inbox = await resident.items(f"{path}/notifications")
        for_resident = " ".join(await messages_to(resident, phone)) + json.dumps(inbox)
    assert "Own alarm (Flat 1) reported an alarm" in for_staff and "Old caretaker" in for_staff
    assert "Old phone" not in for_staff and "Own alarm (Flat 1) reported a low" not in for_staff
    assert "Old phone" in for_resident and "Old caretaker" not in for_resident
    assert await names(me, flat, "ntfy-topics") == ["Old caretaker"]
    assert await names(resident, flat, "ntfy-topics") == ["My phone", "Old phone"]
    await resident.get(f"/ntfy-topics/{office['id']}", status=404)
    for person, others in ((me, of_resident), (resident, of_staff)):
        for alert in others:
            status = 200 if alert["audience"] == "all" else 404
            await person.get(f"/alerts/{alert['id']}", status=status)
            await person.post(f"/alerts/{alert['id']}/acknowledgement", status=status)
    off = {"battery_low": False}
    await resident.patch(f"{path}/alert-settings", off, status=403)
    await resident.patch(f"/devices/{lock['id']}/alert-settings", off, status=403)
    await resident.patch(f"/devices/{smoke['id']}/alert-settings", off)
    await me.patch(f"{path}/alert-settings", off)


async def test_a_limited_guest_gets_only_the_alerts_of_their_devices(world, me, home, lamp):
    mine, other = [await me.add_device(home, "leak_sensor", name) for name in ("Mine", "Other")]
    rule = await add_rule(me, home, state(lamp, "on", equals=True), NOTIFY)
    scene = await add_scene(me, home, (lamp, {"on": True}))
    socket = await world.connect(mine)
    for is_wet in (True, False):  # Over before the guest comes.
        await socket.report({"leak": is_wet})
    guest = await join(me, home, "guest", device_ids=[mine["id"], lamp["id"]])
    await socket.report({"battery": 5})
    await (await world.connect(other)).report({"leak": True})
    path = f"/homes/{home['id']}"
    [alert] = await guest.items(f"{path}/alerts")
    assert (alert["kind"], await guest.items("/alerts")) == ("battery_low", [alert])
    await me.post(f"/alerts/{alert['id']}/acknowledgement")
    assert (await guest.get(f"/alerts/{alert['id']}"))["acknowledged_by"]["name"] is None
    for each in await me.items(f"{path}/alerts", kind="alarm"):
        await guest.get(f"/alerts/{each['id']}", status=404)
    for collection in ("scenes", "automations", "notifications"):
        assert await guest.items(f"{path}/{collection}") == []
    await guest.get(f"/automations/{rule['id']}", status=404)
    await guest.post(f"/scenes/{scene['id']}/runs", status=404)


async def test_a_household_cannot_use_up_the_owners_limits(me, home, lamp):
    resident, lit = await join(me, home, "resident"), state(lamp, "on", equals=True)
    for _ in range(200):
        await add_rule(resident, home, lit)
        await add_scene(resident, home, (lamp, {"on": True}))
    await add_rule(resident, home, lit, status=409)
    await add_scene(resident, home, (lamp, {"on": True}), status=409)
    await add_rule(me, home, lit)
    await add_scene(me, home, (lamp, {"on": True}))


async def test_one_home_neither_fills_a_buildings_webhook_nor_calls_it_after_leaving(me):
    building, later = await add_building(me), distant_schedule()
    noisy, quiet = [await add_flat(me, building, name) for name in ("Noisy", "Quiet")]
    with receiving() as server:
        server.statuses += [503] * 1000
        hook = await add_webhook(me, building, server.url)
        flood = {"type": "repeat", "times": 101, "actions": [call(hook)]}
        rules = [
            await add_rule(me, noisy, later, flood),
            await add_rule(me, quiet, later, call(hook)),
        ]
        flooded, sent = [await me.post(f"/automations/{rule['id']}/runs") for rule in rules]
        assert flooded["result_reason"] == "100 deliveries already wait for the building's webhook."
        assert sent["result"] == "pending"
        await me.delete(f"/buildings/{building['id']}/homes/{quiet['id']}")
        assert (await me.post(f"/automations/{rules[1]['id']}/runs"))["result"] == "failed"
    [problem] = (await me.get(f"/automations/{rules[1]['id']}"))["problems"]
    assert "has left" in problem["message"]


async def test_a_template_only_stores_its_rules_and_scenes(me, home, server):
    building = await add_building(me)
    hook = await add_webhook(me, building, server.url)
    body = {"name": "Studio", "home_id": home["id"]}
    template = await me.post(f"/buildings/{building['id']}/templates", body)
    lamp = await me.add_device(template)
    scene = await add_scene(me, template, (lamp, {"on": True}))
    triggers = [{"type": "interval", "every_s": 60}, {"type": "sun", "event": "sunset"}]
    rule = await add_rule(me, template, None, run(scene), call(hook), triggers=triggers)
    assert (rule["next_at"], rule["problems"], rule["notes"]) == (None, [], [])
    for path in (f"/automations/{rule['id']}/runs", f"/scenes/{scene['id']}/runs"):
        assert (await me.post(path, status=409))["code"] == "is_template"
    body = {"name": "Hook", "url": hook["url"]}
    await me.post(f"/homes/{template['id']}/webhooks", body, status=409)


async def test_what_a_household_does_with_rules_and_phones_stays_its_own(world, me, home, server):
    path, door = f"/homes/{home['id']}", await me.add_device(home, "contact")
    lock, opened = await me.add_device(home, "lock"), state(door, "open", equals=True)
    office = await add_topic(me, home, server, "Office")
    await add_rule(me, home, opened, command(lock, locked=False), name="Fails")
    resident = await join(me, home, "resident")
    leaver = await join(resident, home, "resident")
    await add_topic(leaver, home, server, "Leaver's phone")
    rule = await add_rule(leaver, home, opened, say("Secret"), name="Leaver's rule")
    socket = await world.connect(door)
    for is_open in (True, False) * 3:
        await socket.report({"open": is_open})
    await leaver.delete(f"{path}/members/{leaver.id}")

    assert not (await resident.get(f"/automations/{rule['id']}"))["enabled"]
    [failing] = await resident.items("/alerts")
    assert (failing["kind"], failing["audience"]) == ("automation_failing", "household")
    told = json.dumps(await resident.items(f"{path}/notifications"))
    assert all(each in told for each in ("Secret", "Leaver's rule", "Leaver's phone"))
    logged = {(e["action"], e["name"]) for e in await resident.items(f"{path}/audit-log")}
    assert {("added", "Leaver's phone"), ("switched_off", "Leaver's rule")} < logged
    await let_in(resident, home, me)
    assert await me.items(f"{path}/notifications") == await me.items("/alerts") == []
    assert await sent_to(me, office) == []
    assert "Leaver's phone" not in json.dumps(
        [await me.items(f"{path}/{each}") for each in ("timeline", "audit-log")]
    )


async def test_many_homes_alert_at_once_while_a_buildings_webhook_is_deleted(world, me, server):
    building = await add_building(me)
    kept, *doomed = [await add_webhook(me, building, server.url) for _ in range(4)]
    flats = [await add_flat(me, building, f"Flat {n}") for n in range(20)]
    sockets = [await world.connect(await me.add_device(each, "smoke_alarm")) for each in flats]
    await asyncio.gather(
        *(each.report({"smoke": True}) for each in sockets),
        *(me.delete(f"/webhooks/{each['id']}") for each in doomed),
    )
    named = sorted(each["alert"]["home_name"] for each in await sent_to(me, kept))
    assert named == sorted(each["name"] for each in flats)
    await server.wait_for_requests(len(flats))
