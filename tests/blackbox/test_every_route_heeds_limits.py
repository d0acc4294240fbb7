"""Calls every route of the OpenAPI document with tokens that have limits, or expire."""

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
from support.seed_building import seed_building
from support.seed_data import seed_home
from support.sharing import from_now, join

# Only these deployments may call a webhook on loopback.
pytestmark = pytest.mark.only_on("embedded", "cluster")

# Of the routes that name no home, these are open to a limited token.
FILTERING = {
    "GET /auth/me",
    "GET /homes",
    "GET /buildings",
    "GET /alerts",
    "GET /overview/homes",
    "GET /overview",
}
# Closed to a token that has limits or expires.
GRANTING = {
    "POST /homes/{home_id}/invitations",
    "PATCH /homes/{home_id}/members/{user_id}",
    "PUT /homes/{home_id}/members/{user_id}/let-in",
    "PUT /buildings/{building_id}/homes/{home_id}",
    "DELETE /buildings/{building_id}/homes/{home_id}",
    "PATCH /push/subscriptions/{subscription_id}",
}
# They name what is the account's or its fleet's, and in no home.
ACCOUNTS_PARAMETERS = {
    *("token_id", "session_id", "type_key", "queue_id", "subscription_id"),
    *("batch_id", "firmware_id", "rollout_id", "serial"),
}
RESIDENTS_ONLY = {"GET /homes/{home_id}/household-export"}


@pytest.fixture
async def routes(world):
    return await every_route(world)


@pytest.fixture
async def mine(me):
    seeded = await seed_home(me)
    await seed_building(me, seeded)
    return seeded


def succeeded(answers):
    return {name for name, status in answers.items() if status < 400}


def leaks(answers, *words):
    return {
        name: found for name, text in answers.items() if (found := [w for w in words if w in text])
    }


def is_the_accounts(route):
    is_by_body = route.path in ("/rollouts", "/notifications/read")
    return is_by_body or not ACCOUNTS_PARAMETERS.isdisjoint(route.parameters)


async def test_a_token_for_another_home_finds_and_changes_nothing(me, mine, routes):
    shed = await me.add_home("Shed")
    token = await me.with_scope("admin", home_ids=[shed["id"]])
    guarded = [each for each in routes if each.names_a_tenant]
    before = await lasting_reads(me, routes, mine)

    answers = await statuses(token, guarded, mine)
    assert {name: status for name, status in answers.items() if status not in (403, 404)} == {}
    of_homes = [each for each in guarded if not is_the_accounts(each) and str(each) not in GRANTING]
    assert {str(each) for each in of_homes if answers[str(each)] != 404} == set()
    assert leaks(await everything_read(token, routes, mine), *mine.ids.values()) == {}
    reads = [each for each in routes if each.method == "GET" and not each.parameters]
    assert succeeded(await statuses(token, reads, mine)) - PUBLIC == FILTERING
    assert await lasting_reads(me, routes, mine) == before


@pytest.mark.slow
async def test_a_token_for_a_device_does_no_more_than_a_limited_guest(me, mine, routes):
    pump = await me.add_device(mine.home, "plug", "Pump")
    token = await me.with_scope("admin", device_ids=[pump["id"]])
    guest = await join(me, mine.home, "guest", device_ids=[pump["id"]])
    guarded = [each for each in routes if each.names_a_tenant]
    own = replace(mine, ids=mine.ids | {"device_id": pump["id"]})
    for key in ("home_id", "building_id"):
        await me.patch(f"/homes/{mine.ids[key]}", {"name": "No secret"})

    for seeded in (mine, own):
        allowed = succeeded(await statuses(guest, guarded, seeded))
        about_homes = {str(each) for each in guarded if not is_the_accounts(each)}
        assert succeeded(await statuses(token, guarded, seeded)) == allowed & about_homes
    hidden = [each for key, each in mine.ids.items() if key not in ("home_id", "building_id")]
    read = await everything_read(token, routes, own)
    assert leaks(read, *hidden, *mine.secrets, guest.id) == {}
    assert pump["id"] in read["GET /homes/{home_id}/devices"]
    # What a guest may ask about themselves would tell of the owner's rules, or end their access.
    await token.get(f"/homes/{mine.home['id']}/members/{me.id}/consequences", status=403)
    await token.delete(f"/homes/{mine.home['id']}/members/{me.id}", status=403)


@pytest.mark.slow
async def test_a_token_for_a_buildings_own_device_reaches_none_of_its_homes(me, mine, routes):
    building = await me.patch(f"/homes/{mine.ids['building_id']}", {"name": "No secret"})
    stairs = await me.add_device(building, "light", "Stairs")
    token = await me.with_scope("admin", device_ids=[stairs["id"]])
    hidden = [each for key, each in mine.ids.items() if key != "building_id"]
    for home_id in (mine.home["id"], building["id"]):
        asked = replace(mine, ids=mine.ids | {"home_id": home_id})
        assert leaks(await everything_read(token, routes, asked), *hidden) == {}
    assert (await token.get(f"/devices/{stairs['id']}"))["name"] == "Stairs"


@pytest.mark.slow
@pytest.mark.parametrize("limit", ["home_ids", "expires_at"])
async def test_within_its_limits_a_token_does_all_but_give_access(me, mine, routes, limit):
    limits = {"home_ids": [mine.ids["building_id"]], "expires_at": from_now(hours=1)}
    token = await me.with_scope("admin", **{limit: limits[limit]})
    guarded = [each for each in routes if each.names_a_tenant]
    closed = {str(each) for each in guarded if is_the_accounts(each) and limit == "home_ids"}
    # The handover needs a successor who may edit, and the token cannot promote one.
    await me.patch(f"/homes/{mine.home['id']}/members/{mine.ids['user_id']}", {"role": "member"})
    answers = await statuses(token, sorted(guarded, key=destructiveness), mine)
    assert answers.keys() - succeeded(answers) == GRANTING | RESIDENTS_ONLY | closed


async def test_a_limited_token_makes_nothing_for_the_account_and_is_no_operator(operator, routes):
    home = await operator.add_home()
    token = await operator.with_scope("admin", home_ids=[home["id"]])
    named, email = {"name": "New"}, {"email": "nobody@example.com"}
    password = {"current_password": "whatever", "new_password": "something else"}
    bodies = {
        "POST /auth/password": password,
        "POST /auth/delete-account": {"password": "whatever"},
        "POST /homes": named,
        "POST /buildings": named,
        "PUT /admin/log-level": {"level": "INFO"},
        "POST /admin/users": email,
        "PATCH /admin/users/{user_id}": {"disabled": True},
        "POST /admin/dead-letters/replay": {"ids": ["0"]},
    }
    open_to_it = PUBLIC | FILTERING | {"POST /auth/logout"}
    for route in routes:
        name, path = str(route), route.path.format(**dict.fromkeys(route.parameters, "0"))
        if not route.names_a_tenant and name not in open_to_it:
            answer = await token.http.request(route.method, path, json=bodies.get(name))
            # A body is checked before the token is, and none is known for some.
            is_unfit = "requestBody" in route.operation and name not in bodies
            assert answer.status_code in ((403, 422) if is_unfit else (403,)), name
    await operator.delete(f"/homes/{home['id']}")
    await operator.delete(f"/tokens/{token.token_id}")
