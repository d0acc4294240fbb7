import asyncio
import secrets

from support.people import PASSWORD

KEY = {"Idempotency-Key": "once"}


async def test_a_repeat_gets_the_first_result_with_its_secret(me, home):
    path, body = f"/homes/{home['id']}/devices", {"name": "Lamp", "type": "light"}
    first = await me.post(path, body, headers=KEY, status=201)
    assert await me.post(path, body, headers=KEY, status=201) == first
    assert len(await me.items(path)) == 1


async def test_repeats_that_race_have_one_effect(me, home, lamp):
    for path, body in (
        ("/homes", {"name": "Second"}),
        (f"/devices/{lamp['id']}/commands", {"set": {"on": True}}),
    ):
        before = len(await me.items(path))
        answers = await asyncio.gather(*(me.post(path, body, headers=KEY) for _ in range(8)))
        assert len({answer["id"] for answer in answers}) == 1
        assert len(await me.items(path)) == before + 1


async def test_deletes_and_logouts_repeat_their_success(me, lamp):
    path = f"/devices/{lamp['id']}"
    await asyncio.gather(*(me.delete(path, headers=KEY, status=204) for _ in range(4)))
    await me.delete(path, status=404)
    for _ in range(2):
        await me.post("/auth/logout", headers=KEY, status=204)
    await me.post("/auth/logout", status=401)


async def test_a_key_is_bound_to_its_body(me):
    await me.post("/homes", {"name": "One"}, headers=KEY)
    refused = await me.post("/homes", {"name": "Two"}, headers=KEY, status=422)
    assert refused["code"] == "idempotency_key_reused"
    assert [home["name"] for home in await me.items("/homes")] == ["One"]


async def test_a_key_is_scoped_to_its_credential_and_route(me, neighbour):
    body = {"name": "Same"}
    mine, theirs = [await each.post("/homes", body, headers=KEY) for each in (me, neighbour)]
    room = await me.post(f"/homes/{mine['id']}/rooms", body, headers=KEY)
    assert len({mine["id"], theirs["id"], room["id"]}) == 3


async def test_a_repeated_registration_needs_the_same_password(world):
    visitor = world.visitor()
    body = {"email": f"{secrets.token_hex(8)}@example.com", "password": PASSWORD, "name": "Ann"}
    first = await visitor.post("/auth/register", body, headers=KEY, status=201)
    assert await visitor.post("/auth/register", body, headers=KEY, status=201) == first
    await visitor.post("/auth/register", body | {"password": "a guess!"}, headers=KEY, status=422)
