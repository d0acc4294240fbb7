"""Generated from the OpenAPI document, so a new route is tested without anyone remembering to.

A route that no request can be built for fails. So does one whose request the owner cannot make,
because then a refusal would prove nothing.
"""

import json
from dataclasses import replace

import pytest
from support.routes import (
    PUBLIC,
    destructiveness,
    every_route,
    everything_read,
    lasting_reads,
    statuses,
)
from support.rules import add_rule, add_scene, command, state
from support.seed_building import seed_building
from support.seed_data import add_children, seed_home
from support.sharing import join

# Not even the other people in the home can see these.
PRIVATE_PARAMETERS = {
    "firmware_id",
    "subscription_id",
    "token_id",
    "session_id",
    "type_key",
    "job_id",
    "queue_id",
    "batch_id",
    "rollout_id",
    "serial",
}
VIEWERS_WRITES = {"POST /notifications/read"}
GUESTS_WRITES = VIEWERS_WRITES | {
    "POST /devices/{device_id}/commands",
    "DELETE /commands/{command_id}",
    "POST /scenes/{scene_id}/runs",
    "POST /alerts/{alert_id}/acknowledgement",
}
RESIDENTS_WRITES = GUESTS_WRITES | {
    f"POST /homes/{{home_id}}/{each}"
    for each in (
        *("devices", "scenes", "scenes/capture", "automation-drafts", "condition-checks"),
        *("ntfy-topics", "exports", "claims"),
    )
}
RESIDENTS_WRITES.add("PATCH /homes/{home_id}/firmware-settings")
# What staff may not do in a let home, even to the owner's own things.
PRYING = {
    "POST /devices/{device_id}/commands",
    "GET /devices/{device_id}/commands",
    "GET /devices/{device_id}/connections",
    "GET /commands/{command_id}",
    "DELETE /commands/{command_id}",
    "POST /scenes/{scene_id}/runs",
    "GET /scene-runs/{scene_run_id}",
    "POST /automations/{automation_id}/runs",
    "GET /automations/{automation_id}/runs",
    "GET /homes/{home_id}/timeline",
    "POST /homes/{home_id}/condition-checks",
    "POST /homes/{home_id}/scenes/capture",
    "POST /homes/{home_id}/exports",
    "GET /homes/{home_id}/household-export",
}
HANDOVER = "POST /homes/{home_id}/members/{user_id}/handover"
RESIDENTS_ONLY = {"GET /homes/{home_id}/household-export"}

# Only these deployments may call a webhook on loopback.
with_webhooks = pytest.mark.only_on("embedded", "cluster")


async def seed(person):
    seeded = await seed_home(person)
    await seed_building(person, seeded)
    return seeded


def found_in(answers, *words):
    return {
        name: found for name, text in answers.items() if (found := [w for w in words if w in text])
    }


async def keeps_its_author(taker, home, author, rule_id):
    """When the other side of the tenancy has it handed over to itself."""
    handover = {"successor_id": taker.id, "ids": [rule_id]}
    await taker.http.post(f"/homes/{home['id']}/members/{author.id}/handover", json=handover)
    assert (await author.get(f"/automations/{rule_id}"))["author_id"] == author.id


def accepted(answers):
    return {name for name, status in answers.items() if status not in (403, 404)}


@pytest.fixture
async def routes(world):
    return await every_route(world)


async def test_only_the_public_routes_need_no_token_and_only_operators_administer(
    world, me, routes
):
    assert {str(each) for each in routes if each.operation.get("security") == []} == PUBLIC
    nobody = world.visitor()
    admin_bodies = {
        "PUT /admin/log-level": {"level": "INFO"},
        "PUT /admin/sign-in-policy": {"second_factor_for": "nobody"},
        "POST /admin/users": {"email": "nobody@example.com"},
        "PATCH /admin/users/{user_id}": {"disabled": True},
        "POST /admin/dead-letters/replay": {"ids": ["0"]},
    }
    for route in routes:
        path = route.path.format(**dict.fromkeys(route.parameters, "0"))
        if str(route) not in PUBLIC:
            await nobody.request(route.method, path, status=401)
        if path.startswith("/admin/"):
            refusal = await me.request(route.method, path, admin_bodies.get(str(route)), status=403)
            assert refusal["code"] == "operator_only"


@with_webhooks
async def test_every_route_refuses_another_tenant_and_a_viewers_writes(me, neighbour, routes):
    mine, theirs = await seed(me), await seed(neighbour)
    viewer, guest = await join(me, mine.home, "viewer"), await join(me, mine.home, "guest")
    read_token = await me.with_scope("read")
    guarded = [each for each in routes if each.names_a_tenant]
    writes = [each for each in guarded if each.method != "GET"]
    clerk = await join(me, {"id": mine.ids["building_id"]}, "viewer")
    before = await lasting_reads(me, routes, mine)

    assert await statuses(neighbour, guarded, mine) == dict.fromkeys(map(str, guarded), 404)
    for name, text in (await everything_read(neighbour, routes, theirs)).items():
        assert not [each for each in mine.ids.values() if each in text], name
    await refuses_foreign_ids(neighbour, guarded, theirs, mine)

    for person, allowed in ((viewer, VIEWERS_WRITES), (guest, GUESTS_WRITES)):
        refused = [each for each in writes if str(each) not in allowed]
        assert await statuses(person, refused, mine) == {
            str(each): 403
            if each.is_about_the_home and not PRIVATE_PARAMETERS & set(each.parameters)
            else 404
            for each in refused
        }
        for name, text in (await everything_read(person, routes, mine)).items():
            assert not [each for each in (*mine.secrets, me.email) if each in text], name
    elsewhere = [each for each in writes if not each.is_about_the_home]
    assert accepted(await statuses(clerk, elsewhere, mine)) == set()
    changing = [each for each in writes if str(each) not in VIEWERS_WRITES]
    assert await statuses(read_token, changing, mine) == dict.fromkeys(map(str, changing), 403)
    assert await lasting_reads(me, routes, mine) == before

    owners = await statuses(me, sorted(guarded, key=destructiveness), mine)
    assert {name for name, status in owners.items() if status >= 300} == RESIDENTS_ONLY


@with_webhooks
async def test_a_resident_changes_nothing_of_the_owners_and_reads_none_of_its_addresses(me, routes):
    mine = await seed(me)
    resident = await join(me, mine.home, "resident")
    guarded = [each for each in routes if each.names_a_tenant]
    refused = [
        each for each in guarded if each.method != "GET" and str(each) not in RESIDENTS_WRITES
    ]
    # Their bodies name the owner's webhook, and a successor outside the household.
    unfit = {"POST /homes/{home_id}/automations": 422, HANDOVER: 422}

    answers = await statuses(resident, refused, mine)
    assert {name: answers[name] for name in accepted(answers)} == unfit
    await keeps_its_author(resident, mine.home, me, mine.ids["automation_id"])
    elsewhere = [each for each in guarded if not each.is_about_the_home]
    assert set((await statuses(resident, elsewhere, mine)).values()) == {404}
    # Each of these is from before the tenancy, or is the building's.
    older = [mine.ids[each] for each in ("scene_run_id", "notification_id", "struck_reading_id")]
    staffs = [mine.ids[each] for each in ("topic_id", "office_topic_id", "template_id", "let_id")]
    read = await everything_read(resident, routes, mine)
    assert found_in(read, *mine.secrets, me.email, *older, *staffs) == {}

    theirs = [
        each for each in guarded if str(each) in RESIDENTS_WRITES - GUESTS_WRITES | RESIDENTS_ONLY
    ]
    assert {k: v for k, v in (await statuses(resident, theirs, mine)).items() if v >= 300} == {}


@with_webhooks
async def test_staff_neither_watch_nor_control_a_let_home(world, me, routes):
    mine, private = await seed(me), "private-" + me.id[::-1]
    home, device = mine.home, {"id": mine.ids["device_id"]}
    await me.patch(f"/devices/{device['id']}", {"name": "Meter"})
    diary = await me.add_device(home, "generic", "Diary")
    socket = await world.connect(diary)
    await socket.call("describe", properties=[{"key": "text", "kind": "text", "writable": True}])

    resident = await join(me, home, "resident")
    visitor = await join(resident, home, "guest", await world.register(private), label=private)
    _, (own,) = await add_children(resident, home, private)
    scene = await add_scene(resident, home, (diary, {"text": private}), name=private)
    notify = {"type": "notification", "message": private}
    written = state(diary, "text", equals=private)
    rule = await add_rule(resident, home, written, command(own, on=True), notify, name=private)
    topic = {"name": private, "url": f"{mine.sink_url}/{private}"}
    topic = await resident.post(f"/homes/{home['id']}/ntfy-topics", topic)
    await resident.post(f"/scenes/{scene['id']}/runs")
    await resident.until(f"/devices/{own['id']}", state={"on": True})

    theirs = {"device_id": own, "scene_id": scene, "automation_id": rule, "topic_id": topic}
    theirs = {key: each["id"] for key, each in theirs.items()} | {"user_id": visitor.id}
    for device_id in (device["id"], diary["id"]):
        about = replace(mine, ids=mine.ids | {"device_id": device_id})
        assert found_in(await everything_read(me, routes, about), private, *theirs.values()) == {}
    prying = [each for each in routes if str(each) in PRYING]
    assert await statuses(me, prying, mine) == dict.fromkeys(PRYING, 403)

    others = {"child_id": own["id"], "unused_scene_id": scene["id"], "mqtt_device_id": own["id"]}
    others["claimed_device_id"] = own["id"]
    naming = [
        each for each in routes if each.is_about_the_home and theirs.keys() & {*each.parameters}
    ]
    naming = [each for each in naming if each.names_a_tenant]
    answers = await statuses(me, naming, replace(mine, ids=mine.ids | theirs | others))
    assert {name: answers[name] for name in accepted(answers)} == {HANDOVER: 422}
    await keeps_its_author(me, home, resident, rule["id"])


@with_webhooks
async def test_a_limited_guest_finds_only_their_devices(me, routes):
    mine = await seed(me)
    pump = await me.add_device(mine.home, "plug", "Pump")
    guest = await join(me, mine.home, "guest", device_ids=[pump["id"]])
    guarded = [each for each in routes if each.names_a_tenant]
    of_rows = [each for each in guarded if each.parameters and each.parameters[0] != "home_id"]
    writes = [each for each in guarded if each.method != "GET"]

    assert await statuses(guest, of_rows, mine) == dict.fromkeys(map(str, of_rows), 404)
    answers = await statuses(guest, writes, mine)
    assert {name for name, status in answers.items() if status < 400} == set()
    await me.patch(f"/homes/{mine.home['id']}", {"name": "Cottage"})
    await me.patch(f"/homes/{mine.ids['building_id']}", {"name": "Elm Court"})
    hidden = [each for key, each in mine.ids.items() if key not in ("home_id", "building_id")]
    own = replace(mine, ids=mine.ids | {"device_id": pump["id"]})
    read = await everything_read(guest, routes, own)
    assert found_in(read, *hidden, *mine.secrets, me.email) == {}
    assert found_in(read, "Elm Court") == {"GET /overview/homes": ["Elm Court"]}
    assert pump["id"] in read["GET /homes/{home_id}/devices"]
    await guest.get(f"/homes/{mine.home['id']}/timeline", status=403)
    await guest.command(pump, {"on": True})


async def refuses_foreign_ids(person, routes, own, foreign):
    """Swap each id of a request that they could make, in turn, for the other tenant's."""
    for route in routes:
        request = json.dumps(route.request(own))
        for key, own_id in own.ids.items():
            # A read mark is a position in one's own home, and refers to nothing.
            if own_id in request and key != "notification_id":
                swapped = json.loads(request.replace(own_id, foreign.ids[key]))
                answer = await person.http.request(**swapped)
                assert answer.status_code in (404, 422), f"{route} took a foreign {key}"
