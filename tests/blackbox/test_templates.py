import csv
import io

import pytest
from support.buildings import add_flat
from support.rules import NOTIFY, add_rule, add_scene, command, state
from support.sharing import join
from support.templates import (
    AT_NIGHT,
    add_template,
    apply,
    furnished,
    link_of,
    make_homes,
    named,
    night_of,
    set_night,
    told,
)

ON = {"key": "on", "kind": "boolean", "writable": True}


@pytest.fixture
async def show(me):
    return await furnished(me)


@pytest.fixture
async def template(me, show):
    return await add_template(me, show.building, show.home)


async def upload(person, template, text, status=202):
    options = {"content": text.encode(), "headers": {"Content-Type": "text/csv"}}
    return await person.post(f"/templates/{template['id']}/homes", status=status, **options)


def results(rows):
    return {row["home"]: row["result"] for row in rows}


async def test_homes_come_from_a_spreadsheet_once_and_work(world, me, show, template):
    text = (
        "Name;Time zone;Valve serial;Floor\n"
        "Flat 1;;'007;1\nFlat 2;Europe/Lisbon;008;1\n"
        "Flat 3;Mars;;2\nflat 1;;;2\nFlat 4;;008;2\nFlat 5;;1,2E+11;3\nShow flat;;;3\n"
    )
    job = await upload(me, template, text)
    rows = await me.job_rows(job)
    assert (await me.get(f"/jobs/{job['id']}"))["report"] == {
        "counts": {"created": 2, "exists": 1, "failed": 4},
        "notes": ["These columns were not used: Floor."],
        "problems": [
            "Line 4, Flat 3: The time zone must be an IANA time zone, such as Europe/Berlin.",
            "Line 5, flat 1: The name is also on line 2.",
            "Line 6, Flat 4: The serial number 008 is also on line 3.",
            "Line 7, Flat 5: The serial number 1,2E+11 was rewritten as a number. "
            "In the spreadsheet, format the column as text and enter it again.",
        ],
    }
    homes = await me.items(f"/buildings/{show.building['id']}/homes")
    zones = {each["name"]: each["timezone"] for each in homes if each["id"] != show.home["id"]}
    assert zones == {"Flat 1": show.home["timezone"], "Flat 2": "Europe/Lisbon"}

    first = {row["device"]: row for row in rows if row["home"] == "Flat 1"}
    assert (first["Valve"]["serial"], first["Valve"]["room"]) == ("007", "Bath")
    valve, leak = await world.connect(first["Valve"]), await world.connect(first["Leak"])
    await leak.report({"leak": True})
    assert (await valve.expect(method="set"))["params"]["state"] == {"on": False}

    await me.patch(f"/homes/{first['Leak']['home_id']}", {"name": "Ground floor"})
    again = await me.job_rows(await upload(me, template, "name\nFLAT 1\nFlat 2\n"))
    assert results(again) == {"FLAT 1": "exists", "Flat 2": "exists"}

    await me.post(f"/devices/{first['Lamp']['device_id']}/token")
    replaced = first["Lamp"]["token"]
    assert replaced not in str(await me.job_rows(job))
    file = (await me.http.get(f"/templates/{template['id']}/tokens")).text
    tokens = {row["token"] for row in csv.DictReader(io.StringIO(file))}
    assert tokens == {row["token"] for row in rows} - {"", replaced}
    await (await me.with_scope("read")).get(f"/templates/{template['id']}/tokens", status=403)

    refusal = await upload(me, template, "name,Vlave serial\nFlat 8,1\n", status=422)
    assert "Valve serial" in refusal["detail"]
    await upload(me, template, "Flat,Name\n8,Ms Jones\n", status=422)


async def test_a_change_is_previewed_applied_in_stages_and_keeps_own_values(me, template):
    six, seven, eight = await make_homes(me, template, "Flat 6", "Flat 7", "Flat 8")
    await set_night(me, seven, degrees=19)
    await set_night(me, eight, at="21:00")
    version = (await me.get(f"/templates/{template['id']}"))["version"]
    await set_night(me, template, at="23:00")

    preview = await me.items(f"/templates/{template['id']}/homes")
    assert [(each["behind"], each["differs"]) for each in preview] == [
        (True, False),
        (True, True),
        (False, True),
    ]
    [rule] = preview[1]["items"]
    assert rule["changes"] == ["Trigger 1, time: from 22:00 to 23:00."]
    assert rule["differences"] == [
        "Action 1 (Heating), target temperature: 19 here, 17 in the template."
    ]
    stale = await me.post(f"/templates/{template['id']}/updates", {"version": version}, status=409)
    assert stale["code"] == "template_changed"

    assert results(await apply(me, template, six)) == {"Flat 6": "changed"}
    assert await night_of(me, seven) == ("22:00", 19)
    await apply(me, template)
    nights = [await night_of(me, each) for each in (six, seven, eight)]
    assert nights == [("23:00", 17), ("23:00", 19), ("21:00", 17)]

    async def traces():
        lists = ("automations", "audit-log", "timeline")
        return [await me.items(f"/homes/{seven['id']}/{each}") for each in lists]

    before, viewer = await traces(), await me.watch(seven)
    assert set(results(await apply(me, template)).values()) == {"unchanged"}
    assert await traces() == before
    await me.post(f"/homes/{seven['id']}/rooms", {"name": "Its own"})
    assert (await viewer.expect())["type"] == "room"

    await me.post(f"{link_of(seven)}/resets", {"item_id": rule["id"]})
    assert await night_of(me, seven) == ("23:00", 17)
    assert await told(me, seven) == {}

    await me.delete(f"/homes/{template['id']}")
    assert await me.get(link_of(eight)) == {"link": None}
    assert await night_of(me, eight) == ("21:00", 17)


async def test_additions_and_deletions_reach_the_homes_and_spare_devices(world, me, template):
    plain, tuned = await make_homes(me, template, "Plain", "Tuned")
    await set_night(me, tuned, degrees=19)
    await me.delete(f"/automations/{(await named(me, tuned, 'automations'))['Shut off']['id']}")
    porch = await me.post(f"/homes/{template['id']}/rooms", {"name": "Porch"})
    door = await me.add_device(template, "contact", "Door", room_id=porch["id"])
    await add_rule(me, template, state(door, "open", equals=True), name="Opened")
    await me.patch(f"/homes/{template['id']}/alert-settings", {"battery_low": False})
    for kind, name in (("automations", "Night"), ("scenes", "Bed"), ("devices", "Lamp")):
        await me.delete(f"/{kind}/{(await named(me, template, kind))[name]['id']}")
    await me.delete(f"/rooms/{(await named(me, template, 'rooms'))['Bath']['id']}")

    rows = await apply(me, template)
    assert [row["device"] for row in rows] == ["Door", "Door"]
    await world.connect(rows[0])
    kinds = ("rooms", "devices", "scenes", "automations")
    assert [set(await named(me, plain, kind)) for kind in kinds] == [
        {"Hall", "Porch"},
        {"Heating", "Lamp", "Leak", "Valve", "Door"},
        set(),
        {"Shut off", "Opened"},
    ]
    assert not (await me.get(f"/homes/{plain['id']}/alert-settings"))["battery_low"]
    assert await told(me, plain) == {}
    assert {name: each["differences"][0] for name, each in (await told(me, tuned)).items()} == {
        "Shut off": "It was deleted in this home.",
        "Night": "The template no longer has it, but it was changed here.",
        "Bed": "The template no longer has it, but “Night” uses it.",
    }
    assert set(results(await apply(me, template)).values()) == {"unchanged"}

    assert (await me.post(f"{link_of(tuned)}/resets", {}))["home"]["items"] == []
    assert set(await named(me, tuned, "automations")) == {"Shut off", "Opened"}


async def test_what_is_made_anew_stays_the_same_and_what_cannot_merge_is_left(me, template):
    [flat] = await make_homes(me, template, "Flat")
    await set_night(me, flat, degrees=19)
    before, slots = await named(me, flat, "devices"), await named(me, template, "devices")
    night = (await named(me, template, "automations"))["Night"]
    bed = (await named(me, flat, "scenes"))["Bed"]
    own = {"device_id": before["Heating"]["id"], "set": {"target_temperature": 16}}
    await me.patch(f"/scenes/{bed['id']}", {"devices": [*bed["devices"], own]})
    await me.delete(f"/automations/{night['id']}")
    await me.delete(f"/devices/{slots['Heating']['id']}")
    heating = await me.add_device(template, "thermostat", "Heating")
    actions = command(heating, target_temperature=17), night["actions"][1]
    night = await add_rule(me, template, {"type": "time", "at": "23:00"}, *actions, name="Night")
    await apply(me, template)
    assert await night_of(me, flat) == ("23:00", 19)
    assert (await named(me, flat, "devices"))["Heating"]["id"] == own["device_id"]

    await me.patch(f"/automations/{night['id']}", {"triggers": [AT_NIGHT], "actions": actions[1:]})
    for name, device in (("Heating", heating), ("Lamp", slots["Lamp"])):
        await me.delete(f"/devices/{device['id']}")
        assert (await told(me, flat))[name]["change"] == "release"
    [row] = await apply(me, template)
    assert row["message"] == (
        "“Night” was left as it is. The home's own changes cannot be merged safely."
    )
    assert await night_of(me, flat) == ("23:00", 19)
    assert (await me.get(f"/scenes/{bed['id']}"))["devices"] == [bed["devices"][1], own]


async def test_an_existing_home_is_matched_and_its_slots_are_filled_later(me, show, template):
    home = await add_flat(me, show.building, "Old flat", timezone=show.home["timezone"])
    lobby = await me.post(f"/homes/{home['id']}/rooms", {"name": "Lobby"})
    radiator = await me.add_device(home, "thermostat", "Radiator", room_id=lobby["id"])
    lamp = await me.add_device(home, "light", "lamp")
    leak = await me.add_device(home, "leak_sensor", "Leak")
    bed = await add_scene(me, home, (lamp, {"on": False}), name="Bed")
    actions = command(radiator, target_temperature=19), {"type": "scene", "scene_id": bed["id"]}
    own = await add_rule(me, home, AT_NIGHT, *actions, name="Night")

    matches = (await me.get(f"/templates/{template['id']}/matches/{home['id']}"))["slots"]
    slots = {each["name"]: each["id"] for each in matches}
    assert [each["suggested_id"] for each in matches] == [
        radiator["id"],
        lamp["id"],
        leak["id"],
        None,
    ]
    body = {"template_id": template["id"], "slots": {slots["Valve"]: leak["id"]}}
    refusal = await me.post(link_of(home), body, status=422)
    assert "Leak has no “on” that can be set, which the scene “Bed” needs." in refusal["detail"]
    body["slots"] = {slots["Heating"]: radiator["id"]}
    await me.post(link_of(home), body, status=201)
    await me.post(link_of(home), body, status=409)
    assert set(await named(me, home, "rooms")) == {"Lobby", "Bath"}
    assert [each["id"] for each in (await named(me, home, "automations")).values()] == [own["id"]]
    items = await told(me, home)
    assert items["Valve"]["empty"]
    assert items["Shut off"]["waiting"] == "The slot “Valve” is empty."

    async def fill(name):
        valve = await me.add_device(home, "plug", name)
        await me.patch(link_of(home), {"slots": {slots["Valve"]: valve["id"]}})
        rule = (await named(me, home, "automations"))["Shut off"]
        assert (rule["actions"][0]["device_id"], rule["problems"]) == (valve["id"], [])
        settings = (await me.get(f"/scenes/{bed['id']}"))["devices"]
        assert [each["device_id"] for each in settings] == [lamp["id"], valve["id"]]
        return valve

    await fill("First valve")
    await me.delete(f"/devices/{(await fill('Second valve'))['id']}")
    assert (await told(me, home))["Shut off"]["waiting"]
    assert results(await apply(me, template)) == {"Old flat": "unchanged"}
    await fill("Third valve")
    await set_night(me, template, at="23:00")
    await apply(me, template)
    assert await night_of(me, home) == ("23:00", 19)

    await me.delete(link_of(home))
    await me.post(link_of(home), {"template_id": template["id"]}, status=201)
    await me.delete(f"/buildings/{show.building['id']}/homes/{home['id']}")
    assert await me.get(link_of(home)) == {"link": None}
    await me.post(link_of(home), {"template_id": template["id"]}, status=409)


async def test_a_let_home_gives_and_takes_only_the_owners_side(me, show):
    resident = await join(me, show.home, "resident")
    private = await resident.add_device(show.home, "light", "Private lamp")
    await add_rule(resident, show.home, AT_NIGHT, command(private, on=True), name="Private rule")
    theirs = await add_rule(resident, show.home, AT_NIGHT, name="Morning")

    template = await add_template(me, show.building, show.home, link=True)
    assert set(await named(me, template, "automations")) == {"Night", "Shut off"}
    await add_rule(me, template, {"type": "time", "at": "07:00"}, name="Morning")
    await me.add_device(template, "mqtt", "Broker")
    rows = await apply(me, template)
    assert [(row["result"], row["token"]) for row in rows] == [("changed", "")]
    assert await resident.get(f"/automations/{theirs['id']}") == theirs
    assert "Morning" in await named(me, show.home, "automations")

    paths = ("", "/homes", f"/matches/{show.home['id']}")
    for path in (f"/templates/{template['id']}{each}" for each in paths):
        assert "Private" not in str(await me.get(path))
    await me.patch(
        link_of(show.home), {"slots": {template["slots"][1]["id"]: private["id"]}}, status=422
    )
    await resident.get(link_of(show.home), status=403)
    log = f"/homes/{show.home['id']}/audit-log"
    assert template["name"] in str(await me.items(log))
    assert template["name"] not in str(await resident.items(log))
    await resident.get(f"/templates/{template['id']}/homes", status=404)


@pytest.mark.slow
async def test_what_a_template_cannot_take_is_said(world, me, show):
    home, hook = show.home, {"name": "Hook", "url": "http://127.0.0.1:9/"}
    own, shared = [
        {"type": "webhook", "webhook_id": (await me.post(f"/homes/{e['id']}/webhooks", hook))["id"]}
        for e in (home, show.building)
    ]
    never = state(show.lamp, "on", equals=True)
    await add_rule(me, home, never, own, name="Only a hook")
    await add_rule(me, home, never, own, shared, NOTIFY, name="Mixed")
    gone = await me.add_device(home, "light", "Gone")
    await add_rule(me, home, never, command(gone, on=True), name="Broken")
    await me.delete(f"/devices/{gone['id']}")
    await me.add_device(home, "flag", "Away", virtual=True)
    hub = await world.connect(await me.add_device(home, "hub", "Hub"))
    await hub.call("describe", child="fan", name="Fan", properties=[ON])
    await add_rule(
        me, home, never, command((await named(me, home, "devices"))["Fan"], on=True), name="Air"
    )

    template = await add_template(me, show.building, home, link=True)
    for name, note in zip(
        ("Only a hook", "Mixed", "Broken", "Fan"), template["notes"], strict=True
    ):
        assert f"“{name}”" in note
    assert list(await told(me, home)) == ["Mixed"]

    rows = await me.job_rows(await upload(me, template, "name\nNew\n"))
    new = {"id": rows[0]["home_id"]}
    assert rows[0]["message"] == "Empty slots: Fan. “Air” was left out. The slot “Fan” is empty."
    assert (await named(me, new, "automations"))["Mixed"]["actions"][0] == shared
    assert (await named(me, new, "devices"))["Away"]["online"]
    hub = await world.connect(next(row for row in rows if row["device"] == "Hub"))
    await hub.call("describe", child="0x1", name="Fan", properties=[ON])
    await apply(me, template)
    slot = (await me.get(f"/templates/{template['id']}/matches/{new['id']}"))["slots"][-1]
    link = await me.patch(link_of(new), {"slots": {slot["id"]: slot["suggested_id"]}})
    assert link["home"]["items"] == []
    assert "Air" in await named(me, new, "automations")


@pytest.mark.slow
async def test_a_home_that_fails_is_left_whole_and_stops_no_other(me, show, template):
    full, lived_in, fine = await make_homes(me, template, "Full", "Lived in", "Fine")
    caretaker = await join(me, show.building, "member")
    await join(me, lived_in, "resident", caretaker)
    lamp = (await named(me, full, "devices"))["Lamp"]
    for number in range(199):
        await add_scene(me, full, (lamp, {"on": True}), name=f"Scene {number}")
    await me.post(f"/homes/{template['id']}/rooms", {"name": "Porch"})
    light = await me.add_device(template, "light", "Porch light")
    await add_scene(me, template, (light, {"on": True}), name="One too many")

    viewer = await me.watch(full)
    rows = await apply(caretaker, template)
    assert [(row["home"], row["message"], bool(row["token"])) for row in rows] == [
        ("Full", "A home holds at most 200 scenes.", False),
        ("Lived in", "You do not manage this home.", False),
        ("Fine", "", True),
    ]
    assert "Porch" not in await named(me, full, "rooms")
    assert "Porch" in await named(me, fine, "rooms")
    await me.patch(f"/devices/{lamp['id']}", {"name": "Renamed"})
    assert (await viewer.expect())["device"]["name"] == "Renamed"
    await caretaker.post(f"/templates/{template['id']}/homes", {"names": ["More"]}, status=403)
