"""What a home must get from its template, and what it must never lose to it."""

import asyncio

import pytest
from support.buildings import add_flat
from support.rules import NOTIFY, add_rule, add_scene, state
from support.templates import (
    add_template,
    apply,
    furnished,
    link_of,
    make_homes,
    named,
    set_night,
    told,
)

pytestmark = pytest.mark.slow


@pytest.fixture
async def show(me):
    return await furnished(me)


@pytest.fixture
async def template(me, show):
    return await add_template(me, show.building, show.home)


async def test_alert_settings_and_meter_roles_reach_the_homes(me, show):
    async def choose(home, role):
        valve = (await named(me, home, "devices"))["Valve"]
        meter = {"device_id": valve["id"], "property": "energy", "role": role}
        await me.patch(f"/homes/{home['id']}/meters", {"meters": [meter]})

    async def role_in(home):
        [meter] = (await me.get(f"/homes/{home['id']}/meters"))["meters"]
        return None if meter["assumed"] else meter["role"]

    await me.patch(f"/homes/{show.home['id']}/alert-settings", {"offline_after_s": 300})
    await choose(show.home, "main")
    template = await add_template(me, show.building, show.home)
    plain, tuned = await make_homes(me, template, "Plain", "Tuned")
    old = await add_flat(me, show.building, "Old", timezone=show.home["timezone"])
    await me.add_device(old, "plug", "Valve")
    await me.post(link_of(old), {"template_id": template["id"]}, status=201)
    for home in (template, plain, old):
        assert (await me.get(f"/homes/{home['id']}/alert-settings"))["offline_after_s"] == 300
        assert await role_in(home) == "main"
    assert await told(me, plain) == {}

    await choose(tuned, "ignored")
    await choose(template, "sub")
    assert (await told(me, plain))["Valve"]["changes"] == [
        "Meter role, energy: from main meter to sub-meter."
    ]
    await apply(me, template)
    assert [await role_in(each) for each in (plain, tuned)] == ["sub", "ignored"]

    slot, lamp = template["slots"][3], await me.add_device(plain, "light", "Valve")
    await me.patch(link_of(plain), {"slots": {slot["id"]: lamp["id"]}})
    assert (await told(me, plain))["Valve"]["differences"] == [
        "Meter role, energy: not set here, sub-meter in the template."
    ]


@pytest.mark.parametrize("hindrance", ["conflict", "waiting"])
async def test_a_rule_that_cannot_be_updated_still_follows_its_slot(me, template, hindrance):
    [flat] = await make_homes(me, template, "Flat")
    ours, theirs = [(await named(me, e, "automations"))["Shut off"] for e in (template, flat)]
    lamp = (await named(me, template, "devices"))["Lamp"]
    added = {
        "type": "scene",
        "scene_id": (await add_scene(me, template, (lamp, {"on": True})))["id"],
    }
    await me.patch(f"/automations/{ours['id']}", {"actions": [*ours["actions"], added]})
    if hindrance == "conflict":
        await me.patch(f"/automations/{theirs['id']}", {"actions": [*theirs["actions"], NOTIFY]})

    await me.delete(f"/devices/{theirs['triggers'][0]['device_id']}")
    sensor = await me.add_device(flat, "leak_sensor", "Leak")
    await me.patch(link_of(flat), {"slots": {template["slots"][2]["id"]: sensor["id"]}})
    rule = await me.get(f"/automations/{theirs['id']}")
    assert (rule["triggers"][0]["device_id"], rule["problems"]) == (sensor["id"], [])

    await apply(me, template)
    last = (await me.get(f"/automations/{theirs['id']}"))["actions"][-1]["type"]
    assert last == {"conflict": "notification", "waiting": "scene"}[hindrance]
    assert [row["result"] for row in await apply(me, template)] == ["unchanged"]


async def test_namesakes_in_other_rooms_are_never_taken_for_each_other(me, show, template):
    rooms = await named(me, template, "rooms")

    async def add_sensors(*room_names):
        ids = [rooms[each]["id"] for each in room_names]
        return [await me.add_device(template, "leak_sensor", "Drip", room_id=each) for each in ids]

    first = await add_sensors("Hall", "Bath")
    [flat] = await make_homes(me, template, "Flat")
    before = await me.items(f"/homes/{flat['id']}/devices")
    for each in first:
        await me.delete(f"/devices/{each['id']}")
    _, in_bath = await add_sensors("Hall", "Bath")
    await add_rule(me, template, state(in_bath, "leak", equals=True), name="Drip in the bath")
    await apply(me, template)
    assert await me.items(f"/homes/{flat['id']}/devices") == before
    rule = (await named(me, flat, "automations"))["Drip in the bath"]
    assert rule["triggers"][0]["device_id"] == before[-1]["id"]

    old = await add_flat(me, show.building, "Old", timezone=show.home["timezone"])
    fridge = await me.add_device(old, "plug", "Fridge")
    await me.add_device(old, "leak_sensor", "Leak")
    await me.post(link_of(old), {"template_id": template["id"]}, status=201)
    assert fridge["id"] not in str(await named(me, old, "automations"))
    assert (await told(me, old))["Valve"]["empty"]


async def test_own_values_outlast_deletions_and_the_preview_knows_what_is_gone(me, template):
    [flat] = await make_homes(me, template, "Flat")
    bath, lamp = (
        (await named(me, flat, "rooms"))["Bath"],
        (await named(me, flat, "devices"))["Lamp"],
    )
    await me.patch(f"/devices/{lamp['id']}", {"room_id": bath["id"]})
    hook = {"name": "Hook", "url": "http://127.0.0.1:9/"}
    hook = await me.post(f"/homes/{flat['id']}/webhooks", hook)
    night = (await named(me, flat, "automations"))["Night"]
    call = {"type": "webhook", "webhook_id": hook["id"]}
    await me.patch(f"/automations/{night['id']}", {"actions": [*night["actions"], call]})
    await apply(me, template)

    await me.delete(f"/rooms/{(await named(me, template, 'rooms'))['Bath']['id']}")
    assert (await told(me, flat))["Bath"]["change"] == "release"
    await me.delete(f"/webhooks/{hook['id']}")
    await set_night(me, template, at="23:00")
    assert (await told(me, flat))["Night"]["waiting"] == (
        "It uses a webhook that was deleted. Correct the automation in the home."
    )
    assert [row["result"] for row in await apply(me, template)] == ["changed"]
    assert (await me.get(f"/devices/{lamp['id']}"))["room_id"] == bath["id"]


async def test_jobs_that_run_at_once_do_each_thing_once(me, show, template):
    names = [f"Flat {number}" for number in range(8)]
    both = (make_homes(me, template, *each) for each in (names, names[::-1]))
    first, second = await asyncio.gather(*both)
    assert first == second[::-1]

    await me.add_device(template, "contact", "Door")
    one, other = await asyncio.gather(apply(me, template), apply(me, template))
    assert sorted(row["home"] for row in one + other if row["token"]) == names
    assert len(await me.items(f"/buildings/{show.building['id']}/devices")) == 4 + 8 * 5
