"""The server says beforehand what a change would do, and flags afterwards what it broke."""

import pytest
from support.people import PASSWORD
from support.receivers import ended_delivery
from support.rules import add_rule, add_scene, command, runs_become, runs_of, state
from support.seed_data import SWITCH, add_children, pair, seed_home
from support.sharing import join


def listed(answer):
    return sorted((each["kind"], each["name"], each["effect"]) for each in answer["items"])


async def problems_of(me, rule):
    found = (await me.get(f"/automations/{rule['id']}"))["problems"]
    return [(each["field"], each["message"]) for each in found]


async def test_deleting_a_hub(world, me, home, lamp):
    hub, (fridge, _) = await add_children(me, home, "Fridge", "Fan")
    await add_scene(me, home, (fridge, {"on": True}), name="Alone")
    await add_scene(me, home, (fridge, {"on": True}), (lamp, {"on": True}), name="Both")
    await add_rule(me, home, state(lamp, "on", equals=False), name="Unrelated")
    rule = await add_rule(me, home, state(fridge, "on", equals=True), command(lamp, on=True))
    await world.connect(lamp)
    await hub.report({"on": True}, child="Fridge")
    await runs_become(me, rule, "done")
    assert listed(await me.get(f"/devices/{fridge['hub_id']}/consequences")) == [
        ("automation", "Rule", "broken"),
        ("device", "Fan", "deleted"),
        ("device", "Fridge", "deleted"),
        ("scene", "Alone", "broken"),
        ("scene", "Both", "changed"),
    ]
    assert await problems_of(me, rule) == []

    await me.delete(f"/devices/{fridge['hub_id']}")
    assert await problems_of(me, rule) == [("triggers.0", "It uses a device that was deleted.")]
    [run] = await runs_of(me, rule)
    assert run["outcomes"][0]["device_id"] == lamp["id"]
    assert (run["cause"]["name"], run["occurrence"]["value"]) == ("A deleted device", None)


async def test_scenes_of_one_name_are_told_apart_as_in_the_app(me, home, lamp, sensor):
    await add_scene(me, home, (await me.add_device(home), {"on": True}))
    await add_scene(me, home, (lamp, {"on": True}))
    await add_rule(me, home, state(sensor, "co2", above=900), command(lamp, on=True))
    rule, scene = (await me.get(f"/devices/{lamp['id']}/consequences"))["items"]
    assert (rule["detail"], scene["name"]) == (
        "Its only action will no longer work.",
        "Evening (2)",
    )


async def test_the_order_does_not_follow_the_rows_updates(me, home):
    room = await me.post(f"/homes/{home['id']}/rooms", {"name": "Hall"})
    ids = [(await me.add_device(home, room_id=room["id"]))["id"] for _ in range(3)]
    for room_id in (None, room["id"]):
        await me.patch(f"/devices/{ids[0]}", {"room_id": room_id})
    found = await me.get(f"/rooms/{room['id']}/consequences")
    assert [each["id"] for each in found["items"]] == sorted(ids)


async def test_replacing_hardware_with_another_kind(me, home):
    hub = await me.add_device(home, "hub")
    socket = await me.world.connect(hub)
    fridge, spare = [await pair(me, hub, socket, key) for key in ("Fridge", "Spare")]
    smoke = await pair(me, hub, socket, "Smoke", [{"key": "smoke", "kind": "boolean"}])
    await add_rule(me, home, state(smoke, "smoke", equals=True), name="Fire")
    await add_rule(me, home, state(fridge, "on", equals=False), name="Thaw")
    path = f"/devices/{fridge['id']}/consequences"
    assert listed(await me.get(path, replaced_by=spare["id"])) == [("device", "Spare", "deleted")]
    assert listed(await me.get(path, replaced_by=smoke["id"])) == [
        ("automation", "Fire", "broken"),
        ("automation", "Thaw", "broken"),
        ("device", "Fridge", "broken"),
        ("device", "Smoke", "deleted"),
    ]


async def test_renaming_a_types_option(me, home):
    def valve(*options):
        mode = {"key": "mode", "kind": "enum", "options": options, "writable": True}
        return {"name": "Valve", "properties": [mode, SWITCH]}

    await me.post("/device-types", valve("shut", "drip") | {"key": "valve"})
    device = await me.add_device(home, "valve", "Lawn")
    scene = await add_scene(me, home, (device, {"mode": "drip", "on": True}))
    rule = await add_rule(me, home, state(device, "mode", equals="drip"))
    await add_rule(me, home, state(device, "mode", equals="shut"), name="Unaffected")
    answer = await me.post("/device-types/valve/consequences", valve("shut", "trickle"))
    assert listed(answer) == [("automation", "Rule", "broken"), ("scene", "Evening", "broken")]
    await me.put("/device-types/valve", valve("shut", "trickle"))
    assert await problems_of(me, rule) == [("triggers.0", "Lawn: mode can no longer be “drip”.")]
    [problem] = (await me.get(f"/scenes/{scene['id']}"))["problems"]
    assert (problem["property"], problem["reason"]) == ("mode", "invalid")


@pytest.mark.only_on("embedded", "cluster")
async def test_turning_off_and_deleting_a_webhook(me):
    seeded = await seed_home(me)
    path, rule = f"/webhooks/{seeded.ids['webhook_id']}", {"id": seeded.ids["automation_id"]}
    assert listed(await me.get(f"{path}/consequences")) == [("automation", seeded.marker, "broken")]
    await me.patch(path, {"enabled": False})
    off = f"The webhook {seeded.marker} is turned off."
    assert await problems_of(me, rule) == [("actions.1", off)]
    await me.delete(path)
    assert await problems_of(me, rule) == [("actions.1", "It uses a webhook that was deleted.")]


@pytest.mark.only_on("embedded", "cluster")
async def test_an_owner_takes_over_what_a_leaving_member_set_up(me, neighbour, home):
    member = await join(me, home, "member")
    ids, path = (await seed_home(member, home | {"role": "member"})).ids, f"/homes/{home['id']}"
    path += f"/members/{member.id}"
    assert (await me.get(f"{path}/consequences", role="owner"))["items"] == []
    found = (await me.get(f"{path}/consequences"))["items"]
    theirs = [ids[each] for each in ("automation_id", "webhook_id", "topic_id")]
    assert {each["id"] for each in found if each["effect"] == "switched_off"} == {*theirs}
    assert [each["id"] for each in found if each["effect"] == "broken"] == theirs[:1]

    kept = {"successor_id": me.id, "ids": theirs[:2]}
    await member.post(f"{path}/handover", kept, status=403)
    await me.post(f"{path}/handover", kept | {"successor_id": neighbour.id}, status=422)
    await me.post(f"{path}/handover", kept, status=204)
    assert [each["id"] for each in (await me.delete(path))["switched_off"]] == theirs[2:]
    rule = await me.get(f"/automations/{theirs[0]}")
    assert (rule["enabled"], rule["author_id"], rule["problems"]) == (True, me.id, [])
    assert "can no longer manage" in (await me.get(f"/ntfy-topics/{theirs[2]}"))["disabled_reason"]


@pytest.mark.only_on("embedded", "cluster")
async def test_a_shared_homes_destinations_outlive_their_authors_account(me, home):
    member = await join(me, home, "member")
    await member.add_home("Cabin")
    ids = (await seed_home(member, home | {"role": "member"})).ids
    found = listed(await member.get("/auth/me/consequences"))
    assert ("home", "Cabin", "deleted") in found
    assert {kind for kind, _, effect in found if effect == "switched_off"} == {
        "automation",
        "webhook",
        "ntfy",
    }
    await member.post("/auth/delete-account", {"password": PASSWORD})
    for path in (f"/webhooks/{ids['webhook_id']}", f"/ntfy-topics/{ids['topic_id']}"):
        assert not (await me.get(path))["enabled"] and await me.items(f"{path}/deliveries")
        await me.post(f"{path}/test")
        assert (await ended_delivery(me, path))["status"] == "delivered"
        assert (await me.patch(path, {"enabled": True}))["disabled_reason"] is None
