"""Buildings, their staff, and the lists across homes."""

import pytest
from support.buildings import add_building, add_flat
from support.people import PASSWORD
from support.receivers import add_webhook, receiving
from support.rules import add_rule, state
from support.sharing import end_soon, join
from support.templates import add_template, make_homes
from support.waiting import eventually


def at(home, rest=""):
    return f"/homes/{home['id']}{rest}"


def place(building, home):
    return f"/buildings/{building['id']}/homes/{home['id']}"


async def names(person, path, **params):
    return [each["name"] for each in await person.items(path, **params)]


async def roles(person, home):
    return {each["id"]: each["role"] for each in await person.items(at(home, "/members"))}


async def add_leak_rule(person, home):
    sensor = await person.add_device(home, "leak_sensor")
    rule = await add_rule(person, home, state(sensor, "leak", equals=True))
    return f"/automations/{rule['id']}"


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


async def test_staff_are_set_once_and_keep_nothing_when_they_leave(me, neighbour, home, receiver):
    building = await add_building(me)
    flat = await add_flat(me, building)
    await join(me, home, "viewer", neighbour)
    await me.put(place(building, home))
    await join(me, building, "member", neighbour)
    late = await add_flat(me, building, "Flat 2")
    assert await names(neighbour, "/buildings") == ["Elm Court"]
    assert [each["role"] for each in await neighbour.items("/homes")] == ["member"] * 3
    rules = [await add_leak_rule(neighbour, each) for each in (flat, late)]
    hook = await add_webhook(neighbour, flat, receiver.url)
    viewer = await neighbour.watch(flat)

    await me.patch(at(building, f"/members/{neighbour.id}"), {"role": "viewer"})
    await neighbour.post(at(late, "/rooms"), {"name": "Hall"}, status=403)
    await me.delete(at(building, f"/members/{neighbour.id}"))
    assert await viewer.closed() == 4404
    assert await names(neighbour, "/homes") == []
    for rule in rules:
        assert {"enabled": True, "author_id": me.id}.items() <= (await me.get(rule)).items()
    assert not (await me.get(f"/webhooks/{hook['id']}"))["enabled"]


async def test_a_home_moves_only_with_an_owner_of_both_who_then_keeps_it(me, neighbour, home):
    building, other = await add_building(me), await add_building(me, "Oak House")
    await neighbour.put(place(building, await neighbour.add_home()), status=404)
    partner = await join(me, building, "owner")
    await partner.put(place(building, home), status=404)
    await me.put(place(home, home), status=404)
    assert (await me.put(place(building, other), status=409))["code"] == "not_a_home"
    for _ in range(2):
        assert (await me.put(place(building, home)))["building_id"] == building["id"]
    assert (await me.put(place(other, home), status=409))["code"] == "home_in_building"
    await me.delete(place(other, home), status=404)
    assert (await me.delete(at(building), status=409))["code"] == "building_has_homes"

    await join(me, home, "guest", neighbour)
    rule = await add_leak_rule(me, home)
    assert (await partner.delete(place(building, home)))["building_id"] is None
    assert await roles(partner, home) == {partner.id: "owner", neighbour.id: "guest"}
    assert {"enabled": True, "author_id": partner.id}.items() <= (await partner.get(rule)).items()
    await me.delete(at(building), status=204)
    assert await names(partner, "/homes") == ["Home"]


async def test_homes_are_found_by_name_building_and_concern(world, me, home, lamp):
    building = await add_building(me)
    dry, wet = await add_flat(me, building, "Mühle 1"), await add_flat(me, building, "Mühle 2")
    await me.add_device(building, "light", "Stairs")
    for flat, values in [(dry, {"leak": False, "battery": 5}), (wet, {"leak": True})]:
        await (await world.connect(await me.add_device(flat, "leak_sensor", "Sink"))).report(values)
    inside = {"building_id": building["id"]}

    assert await names(me, "/homes", limit=1) == ["Home", "Mühle 1", "Mühle 2"]
    assert await names(me, "/homes", search="2 MUHLE", limit=1) == ["Mühle 2"]
    assert await names(me, "/homes", search="%") == []
    assert await names(me, "/homes", **inside) == ["Mühle 1", "Mühle 2"]
    assert await names(me, "/homes", kind="building") == ["Elm Court"]
    assert await names(me, "/overview", **inside) == ["Sink", "Stairs", "Sink"]
    assert await names(me, "/overview", search="elm") == ["Stairs"]
    assert await names(me, "/overview/homes", concern="offline", limit=1) == ["Home", "Elm Court"]
    assert await names(me, "/overview/homes", concern="offline", **inside) == ["Elm Court"]
    listed = f"/buildings/{building['id']}/homes"
    assert await names(me, listed, concern="alarm") == ["Mühle 2"]
    [status] = await me.items(listed, search="2")
    counts = [status[key] for key in ("devices", "alarming", "offline", "battery_low", "alerts")]
    assert counts == [1, 1, 0, 0, 1]
    await me.get("/homes", kind="castle", status=422)


async def test_a_caretaker_lives_in_one_flat_and_is_staff_in_the_others(me):
    building = await add_building(me)
    flat, _ = await add_flat(me, building), await add_flat(me, building, "Flat 2")
    caretaker = await join(me, building, "member")
    rule = await add_leak_rule(caretaker, flat)
    await join(me, flat, "resident", caretaker)
    await me.patch(at(building, f"/members/{caretaker.id}"), {"role": "owner"})
    assert [each["role"] for each in await caretaker.items("/homes")] == ["resident", "owner"]

    await caretaker.delete(at(flat, f"/members/{caretaker.id}"))
    assert [each["role"] for each in await caretaker.items("/homes")] == ["owner", "owner"]
    assert {"enabled": True, "author_id": me.id}.items() <= (await me.get(rule)).items()


async def test_a_let_home_stays_and_shows_each_person_their_part(world, me, home):
    door, gate = [await me.add_device(home, "contact", name) for name in ("Door", "Gate")]
    await (await world.connect(door)).report({"battery": 3})
    resident = await join(me, home, "resident")
    await resident.add_device(home, "light", "Own lamp")
    guest = await join(resident, home, "guest", device_ids=[gate["id"]])
    for person, seen in [(me, 2), (resident, 3), (guest, 1)]:
        [status] = await person.items("/overview/homes")
        assert status["devices"] == len(await person.items("/overview")) == seen
        assert status["alerts"] == len(await person.items("/alerts"))
    assert (await resident.items("/overview", search="door"))[0]["last_seen"]
    assert (await me.items("/overview", search="door"))[0]["last_seen"] is None

    deletion = ("/auth/delete-account", {"password": PASSWORD})
    await resident.post(*deletion, status=204)
    assert (await me.delete(at(home), status=409))["code"] == "home_is_let"
    assert (await me.post(*deletion, status=409))["code"] == "home_is_let"


@pytest.mark.slow
async def test_staff_with_an_end_date_leave_their_rules_running(me):
    building = await add_building(me)
    flat = await add_flat(me, building)
    temp = await join(me, building, "member")
    rule = await add_leak_rule(temp, flat)
    await end_soon(me, "PATCH", at(building, f"/members/{temp.id}"))
    assert (await me.until(rule, author_id=me.id))["enabled"]
    await eventually(lambda: _is_alone(me, flat))


async def _is_alone(person, home):
    return await roles(person, home) == {person.id: "owner"}


async def test_deleting_an_account_leaves_no_building_or_home_without_an_owner(me, neighbour):
    building = await add_building(me)
    flat = await add_flat(me, building)
    rule = await add_leak_rule(me, flat)
    partner = await join(me, building, "member")
    deletion = ("/auth/delete-account", {"password": PASSWORD})
    refusal = await me.post(*deletion, status=409)
    assert refusal["detail"].startswith("Other people use Elm Court, and")

    await me.patch(at(building, f"/members/{partner.id}"), {"role": "owner"})
    await me.post(*deletion, status=204)
    assert {"enabled": True, "author_id": partner.id}.items() <= (await partner.get(rule)).items()

    await add_flat(partner, building, "Empty")
    await join(partner, flat, "owner", neighbour)
    await partner.post(*deletion, status=204)
    assert (await neighbour.get(at(flat)))["building_id"] is None


@pytest.mark.slow
async def test_templates_have_the_staff_count_as_no_home_and_go_with_their_building(me, operator):
    building = await add_building(me)
    manager = await join(me, building, "member")
    flat = await add_flat(me, building)
    await add_leak_rule(manager, flat)
    template = await add_template(manager, building, flat)
    [second] = await make_homes(me, template, "Flat 2")
    assert await names(manager, "/homes", kind="template") == ["Standard flat"]
    assert {each["home_name"] for each in await me.items("/overview")} == {"Flat 1", "Flat 2"}
    assert await names(me, "/overview/homes") == ["Elm Court", "Flat 1", "Flat 2"]
    [listed] = await operator.items("/admin/users", search=me.email)
    assert (listed["homes"], listed["shared_homes"], listed["buildings"]) == (2, 0, 1)

    await manager.post("/auth/delete-account", {"password": PASSWORD}, status=204)
    for each in (template, flat, second):
        assert [rule["enabled"] for rule in await me.items(at(each, "/automations"))] == [True]
    for each in (flat, second, building):
        await me.delete(at(each), status=204)
    await me.get(at(template), status=404)
