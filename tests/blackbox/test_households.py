"""Residents, their guests, and the staff of a let home."""

import pytest
from support.buildings import add_building, add_flat
from support.sharing import end_soon, from_now, invite, join, let_in, member_path


async def refusal(person, method, path, body=None, *, status):
    problem = await person.request(method, path, body, status=status)
    return [each["field"] for each in problem["errors"]] if status == 422 else problem["code"]


async def titles(person, home):
    return [each["title"] for each in await person.items(f"/homes/{home['id']}/notifications")]


async def add_rule(person, home, lamp, name):
    rule = {
        "name": name,
        "triggers": [{"type": "interval", "every_s": 86400}],
        "actions": [{"type": "command", "device_id": lamp["id"], "set": {"on": False}}],
    }
    return await person.post(f"/homes/{home['id']}/automations", rule)


async def test_a_household_manages_itself_and_staff_see_only_its_residents(me, home):
    path, end = f"/homes/{home['id']}", from_now(days=10)
    mine = await me.watch(home)
    resident = await join(me, home, "resident", access_until=end)
    assert (await mine.expect(type="snapshot"))["home"]["view"]["health_only"]
    assert (await resident.get(path))["let_since"]

    links = f"{path}/invitations"
    for role in ("member", "owner"):
        await resident.post(links, {"role": role}, status=403)
    for terms in ({"role": "resident"}, {"role": "guest", "access_until": from_now(days=11)}):
        assert await refusal(resident, "POST", links, terms, status=422) == ["access_until"]
    guest = await join(resident, home, "guest")
    theirs, ours = await invite(resident, home, "guest"), await invite(me, home, "resident")
    assert await titles(resident, home) == ["The owner invited another resident"]
    for person, own, other in ((resident, theirs, ours), (me, ours, theirs)):
        assert [each["id"] for each in await person.items(links)] == [own["id"]]
        await person.delete(f"/invitations/{other['id']}", status=404)

    seen = {each["id"]: each for each in await resident.items(f"{path}/members")}
    assert (seen[me.id]["email"], seen[me.id]["health_only"]) == ("", True)
    assert (seen[guest.id]["email"], seen[guest.id]["household"]) == (guest.email, True)
    assert [each["id"] for each in await me.items(f"{path}/members")] == [me.id, resident.id]
    for person, actions in ((resident, ["joined"]), (me, [])):
        log = await person.items(f"{path}/audit-log", subject_id=guest.id)
        assert [each["action"] for each in log] == actions
    for method in ("GET", "DELETE"):
        await me.request(method, member_path(home, guest), status=404)
    await resident.delete(member_path(home, me), status=403)
    await resident.patch(member_path(home, guest), {"role": "member"}, status=403)
    own = member_path(home, resident)
    await resident.patch(own, {"access_until": None}, status=422)
    assert await refusal(me, "PATCH", own, {"role": "member"}, status=409) == "other_side"
    assert await refusal(resident, "PATCH", own, {"role": "viewer"}, status=409) == "last_resident"

    told = (await resident.get(f"{own}/consequences"))["items"]
    assert {each["id"] for each in told} == {home["id"], guest.id, theirs["id"]}
    assert [each["kind"] for each in (await me.get(f"{own}/consequences"))["items"]] == ["home"]
    await resident.delete(own)
    await guest.get(path, status=404)
    assert await refusal(me, "POST", links, {"role": "resident"}, status=409) == "move_out_first"
    accept = ("POST", "/invitations/accept", {"token": ours["token"]})
    assert await refusal(guest, *accept, status=409) == "move_out_first"


async def test_someone_is_let_in_for_a_time(me, home, lamp):
    path, door = f"/homes/{home['id']}", f"{member_path(home, me)}/let-in"
    hour = {"access_until": from_now(hours=1)}
    assert await refusal(me, "PUT", door, hour, status=409) == "not_let"
    resident = await join(me, home, "resident")
    assert await refusal(me, "PUT", door, hour, status=422) == ["reason"]
    for person, span in ((me, {"hours": 25}), (resident, {"days": 31})):
        too_long = {"access_until": from_now(**span), "reason": "Leak"}
        assert await refusal(person, "PUT", door, too_long, status=422) == ["access_until"]

    await let_in(resident, home, me, access_from=from_now(days=1), access_until=from_now(days=9))
    assert (await me.get(path))["view"]["health_only"]
    mine = await me.watch(home)
    assert (await let_in(me, home, me, reason="Leak"))["let_in"]["reason"] == "Leak"
    assert not (await mine.expect(type="snapshot"))["home"]["view"]["health_only"]
    assert await titles(resident, home) == ["The owner let someone in", "A resident let someone in"]
    command = await me.command(lamp, {"on": True})
    await resident.delete(door, status=204)
    assert (await mine.expect(type="snapshot"))["home"]["view"]["health_only"]
    assert (await resident.get(f"/commands/{command['id']}"))["status"] == "cancelled"
    assert (await resident.get(member_path(home, me)))["let_in"] is None
    for person in (me, resident):
        log = await person.items(f"{path}/audit-log", subject_id=me.id)
        assert [each["action"] for each in log] == ["let_in_ended", "let_in", "let_in"]


@pytest.mark.slow
async def test_an_outsider_who_is_given_a_device_sees_none_of_its_past(world, me, home, lamp):
    viewer, resident = await join(me, home, "viewer"), await join(me, home, "resident")
    await (await world.connect(lamp)).report({"on": True})
    limits = {"device_ids": [lamp["id"]], "access_until": from_now(days=1)}
    await me.patch(member_path(home, viewer), limits)
    assert await titles(resident, home) == ["The owner gave someone access to devices"]
    assert await resident.history(lamp, "on") == [True]
    assert await viewer.history(lamp, "on") == []


@pytest.mark.slow
async def test_being_let_in_ends_by_itself(me, home, lamp):
    resident = await join(me, home, "resident")
    await let_in(resident, home, me)
    command, mine = await me.command(lamp, {"on": True}), await me.watch(home)
    await end_soon(resident, "PUT", f"{member_path(home, me)}/let-in")
    assert (await mine.expect(type="snapshot"))["home"]["view"]["health_only"]
    await resident.until(f"/commands/{command['id']}", status="cancelled")


@pytest.mark.slow
async def test_a_member_becomes_a_resident_and_the_owners_rules_stay_on(me, home, lamp):
    first, second = await join(me, home), await join(me, home)
    rule, path = await add_rule(first, home, lamp, "Leak"), member_path(home, first)
    told = (await me.get(f"{path}/consequences", role="resident"))["items"]
    assert {each["id"]: each["effect"] for each in told} == dict.fromkeys(
        (rule["id"], me.id, second.id), "changed"
    )
    waiting = await me.command(lamp, {"on": True})
    changed = await me.patch(path, {"role": "resident"})
    assert (await first.get(f"/commands/{waiting['id']}"))["status"] == "cancelled"
    assert (await first.get(f"/homes/{home['id']}"))["let_since"] == changed["joined_at"]
    await first.patch(f"/automations/{rule['id']}", {"enabled": False}, status=403)

    await me.patch(member_path(home, second), {"role": "resident"})
    assert "The owner added a resident" in await titles(first, home)
    await join(me, home, "owner")
    myself = ("PATCH", member_path(home, me), {"role": "resident"})
    assert await refusal(me, *myself, status=409) == "other_side"

    kept, lost = [await add_rule(first, home, lamp, name) for name in ("Kept", "Lost")]
    handover = {"successor_id": second.id, "ids": [kept["id"]]}
    await me.post(f"{path}/handover", handover, status=422)
    await second.post(f"{path}/handover", handover, status=204)
    assert await me.delete(path) == {"seen_tokens": [], "switched_off": []}
    rules = await second.items(f"/homes/{home['id']}/automations")
    enabled = {each["id"]: each["enabled"] for each in rules}
    assert enabled == {rule["id"]: True, kept["id"]: True, lost["id"]: False}


@pytest.mark.slow
async def test_a_caretaker_lives_in_one_flat_of_the_building(me):
    building = await add_building(me)
    flat, other = await add_flat(me, building), await add_flat(me, building, "Flat 2")
    for terms in ({"role": "resident"}, {"role": "guest", "access_until": from_now(days=1)}):
        await me.post(f"/homes/{building['id']}/invitations", terms, status=422)
    caretaker = await join(me, building)
    path = member_path(flat, caretaker)
    assert await refusal(me, "DELETE", path, status=409) == "building_staff"
    assert await refusal(me, "PATCH", path, {"role": "resident"}, status=409) == "building_staff"
    rule = await add_rule(caretaker, flat, await me.add_device(flat), "Leak")
    accept = (
        "POST",
        "/invitations/accept",
        {"token": (await invite(me, flat, "resident"))["token"]},
    )
    assert await refusal(me, *accept, status=409) == "last_owner"

    assert (await caretaker.request(*accept))["view"]["household"]
    assert (await caretaker.get(f"/automations/{rule['id']}"))["enabled"]
    assert (await caretaker.get(f"/homes/{other['id']}"))["role"] == "member"
    await caretaker.delete(path)
    back = await me.get(path)
    assert (back["role"], back["building_id"], back["health_only"]) == (
        "member",
        building["id"],
        True,
    )


async def test_a_limited_guests_devices_and_start_can_be_changed(me, neighbour, home, lamp, sensor):
    path, links = f"/homes/{home['id']}", f"/homes/{home['id']}/invitations"
    foreign = await neighbour.add_device(await neighbour.add_home())
    for field, terms in (
        ("device_ids", {"role": "member", "device_ids": [lamp["id"]]}),
        ("device_ids", {"role": "viewer", "device_ids": [lamp["id"], foreign["id"]]}),
        ("device_ids", {"role": "viewer", "device_ids": []}),
        ("access_from", {"role": "resident", "access_from": from_now(days=1)}),
        (
            "access_until",
            {"role": "viewer", "access_from": from_now(days=2), "access_until": from_now(days=1)},
        ),
    ):
        assert await refusal(me, "POST", links, terms, status=422) == [field]

    dates = {"access_from": from_now(days=20), "access_until": from_now(days=21)}
    link = await invite(me, home, "guest", device_ids=[lamp["id"]], **dates)
    assert link["expires_at"] == link["access_until"]
    joined = await neighbour.post("/invitations/accept", {"token": link["token"]})
    [upcoming] = await neighbour.items("/upcoming-access")
    assert joined["access_from"] == upcoming["access_from"] == link["access_from"]
    await neighbour.get(path, status=404)
    theirs = member_path(home, neighbour)
    assert (await me.get(theirs))["device_ids"] == [lamp["id"]]

    begun = await me.patch(theirs, {"access_from": from_now(days=-30)})
    assert (await neighbour.get(path))["view"]["since"] == begun["access_from"]
    assert begun["access_from"][:19] >= begun["joined_at"][:19]
    command = await neighbour.command(lamp, {"on": True})
    await me.patch(theirs, {"device_ids": [sensor["id"]]})
    assert (await me.get(f"/commands/{command['id']}"))["status"] == "cancelled"
    await neighbour.get(f"/devices/{lamp['id']}", status=404)
    await me.delete(f"/devices/{sensor['id']}")
    assert (await me.patch(theirs, {"role": "viewer"}))["device_ids"] == []
    assert await neighbour.items(f"{path}/devices") == []
    await me.patch(theirs, {"role": "member"}, status=422)
    await me.patch(theirs, {"role": "member", "device_ids": None})
    await neighbour.get(f"/devices/{lamp['id']}")


@pytest.mark.slow
async def test_one_link_lets_a_contractor_into_several_homes(world, me, neighbour):
    homes = [await me.add_home(f"Flat {number}") for number in range(5)]
    boilers = [await me.add_device(each) for each in homes]
    first, let, withdrawn, handed_over, _ = homes
    resident = await join(me, let, "resident")
    private = await resident.add_device(let)
    terms = {"home_ids": [e["id"] for e in homes], "device_ids": [e["id"] for e in boilers]}
    for field, ids in (
        ("home_ids", [(await neighbour.add_home())["id"]]),
        ("device_ids", terms["device_ids"][:-1]),
        ("device_ids", [*terms["device_ids"], private["id"]]),
    ):
        body = {"role": "viewer", **terms, field: ids}
        assert await refusal(me, "POST", f"/homes/{first['id']}/invitations", body, status=422) == [
            field
        ]

    await me.delete(f"/invitations/{(await invite(me, first, 'guest', **terms))['id']}")
    link = {"token": (await invite(me, first, "guest", **terms))["token"]}
    [part] = await me.items(f"/homes/{withdrawn['id']}/invitations")
    assert (part["home_count"], part["device_ids"]) == (5, [boilers[2]["id"]])
    await me.delete(f"/invitations/{part['id']}", params={"only_here": True})
    await me.delete(f"/homes/{first['id']}")
    await join(me, handed_over, "owner", neighbour)
    await me.delete(member_path(handed_over, me))
    preview = await world.visitor().post("/invitations/preview", link)
    assert [(e["name"], e["device_count"]) for e in preview["homes"]] == [
        ("Flat 1", 1),
        ("Flat 4", 1),
    ]

    plumber = await world.register()
    assert (await plumber.post("/invitations/accept", link))["home_ids"] == [
        let["id"],
        homes[4]["id"],
    ]
    await neighbour.post("/invitations/accept", link, status=404)
    await plumber.command(boilers[1], {"on": True})
    assert await titles(resident, let) == ["The owner gave someone access to devices"]
    theirs = member_path(let, plumber)
    await resident.patch(theirs, {"device_ids": None}, status=403)
    await resident.patch(theirs, {"device_ids": [private["id"]]}, status=422)
    await resident.patch(theirs, {"role": "viewer"})
    await resident.delete(theirs)
    assert [each["name"] for each in await plumber.items("/homes")] == ["Flat 4"]


@pytest.mark.slow
async def test_a_building_lists_its_contractors_and_removes_one_from_all_homes(me):
    building = await add_building(me)
    flats = [await add_flat(me, building, f"Flat {number}") for number in range(3)]
    boilers = [(await me.add_device(each))["id"] for each in flats]
    path, terms = f"/buildings/{building['id']}", {"home_ids": [each["id"] for each in flats]}
    resident = await join(me, flats[0], "resident")
    sitter = await join(resident, flats[0], "guest", device_ids=boilers[:1])
    await invite(resident, flats[0], "guest", device_ids=boilers[:1])
    plumber = await join(me, flats[0], "guest", device_ids=boilers, **terms)
    link = await invite(me, flats[1], "guest", device_ids=boilers, **terms)

    [listed] = await me.items(f"{path}/contractor-invitations")
    assert (listed["id"], listed["home_count"]) == (link["id"], 3)
    [contractor] = await me.items(f"{path}/contractors")
    assert (contractor["id"], contractor["home_count"]) == (plumber.id, 3)
    assert (
        contractor["access_until"] == (await me.get(member_path(flats[2], plumber)))["access_until"]
    )
    await me.delete(f"{path}/contractors/{sitter.id}", status=404)
    await me.delete(f"{path}/contractors/{plumber.id}", status=204)
    assert await plumber.items("/homes") == []
