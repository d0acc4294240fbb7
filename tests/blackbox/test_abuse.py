import asyncio
import json
import secrets

import pytest
from support import deployments
from support.people import PASSWORD, World
from support.sharing import join

JSON = {"Content-Type": "application/json"}


@pytest.mark.slow
async def test_guessing_is_throttled_on_every_replica_whatever_is_forwarded(world, me, neighbour):
    visitor = world.visitor()

    async def log_in(password, number):
        forged = f"203.0.113.{number}"
        headers = {"X-Forwarded-For": forged, "X-Real-IP": forged, "Forwarded": f"for={forged}"}
        body = {"email": me.email, "password": password}
        return await visitor.http.post("/auth/login", json=body, headers=headers)

    answers = [await log_in("a guess", number) for number in range(13)]
    assert [each.status_code for each in answers] == [401] * 10 + [429] * 3
    if world.deployment.kind == "cluster":
        assert len({each.headers["X-Served-By"] for each in answers}) == 3
    refused = await log_in(PASSWORD, 99)
    assert refused.json()["code"] == "throttled"
    assert 1 <= int(refused.headers["Retry-After"]) <= 60
    change = {"current_password": PASSWORD, "new_password": "another long one"}
    await me.post("/auth/password", change, status=429)
    await me.post("/auth/delete-account", {"password": PASSWORD}, status=429)

    await me.get("/homes", status=200)
    await world.log_in(neighbour.email)


async def test_an_operator_finds_a_user_and_resets_their_password(world, operator, me, home):
    program = await me.with_scope("read")
    [found] = await operator.items("/admin/users", search=me.email[:12].upper())
    assert (found["id"], found["homes"]) == (me.id, 1) and "password_hash" not in found
    assert await operator.items("/admin/users", search=f"{me.email[:4]}%{me.email[5:]}") == []

    issued = await operator.post(f"/admin/users/{me.id}/password-reset", status=200)
    await me.get("/homes", status=401)
    await program.get("/homes", status=200)
    await me.post("/auth/login", {"email": me.email, "password": PASSWORD}, status=401)
    assert (await world.log_in(me.email, issued["password"])).id == me.id
    await operator.post("/admin/users/nobody/password-reset", status=404)


async def test_only_an_operator_with_full_scope_manages_users(operator, me, neighbour):
    for asker in (me, await operator.with_scope("control")):
        await asker.get("/admin/users", status=403)
        await asker.post("/admin/users", {"email": "new@example.com"}, status=403)
        await asker.post(f"/admin/users/{neighbour.id}/password-reset", status=403)
    await neighbour.get("/homes", status=200)


async def test_nesting_is_limited_but_brackets_in_a_name_are_not(me):
    def nested(levels):
        return b'{"name": ' + b"[" * (levels - 1) + b"]" * (levels - 1) + b"}"

    await me.post("/homes", content=nested(32), headers=JSON, status=422)
    refused = await me.post("/homes", content=nested(33), headers=JSON, status=400)
    assert "32 levels" in refused["detail"]
    await me.add_home('"' + "[" * 90)


@pytest.mark.only_on("embedded")
async def test_a_flood_is_refused_while_a_neighbour_is_served(world, me, neighbour):
    host, port = world.deployment.url.removeprefix("http://").split(":")
    body = json.dumps({"name": "Flood"})
    requests = [
        f"POST /api/v1/homes HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {each.token}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        for each in [me] * 500 + [neighbour]
    ]
    sockets = [await asyncio.open_connection(host, int(port)) for _ in requests]
    for _, writer in sockets:
        world.cleanup.callback(writer.close)
    # In one go and judged by the order of ids, so that a pause of this process changes nothing.
    for (_, writer), request in zip(sockets, requests, strict=True):
        writer.write(request)
    answers = await asyncio.gather(*(reader.readline() for reader, _ in sockets))

    *statuses, neighbours = (int(line.split()[1]) for line in answers)
    assert neighbours == 201
    assert {201, 429} <= {*statuses} <= {201, 429, 503}
    [served] = await neighbour.items("/homes")
    later = [each for each in await me.items("/homes") if each["id"] > served["id"]]
    assert len(later) > 50, "it waited behind the flood"


@pytest.mark.only_on("embedded")
@pytest.mark.parametrize("mode", ["invitation", "closed"])
async def test_a_restricted_deployment(deployment, mode):
    variables = {
        "SMARTHOME_SIGN_UP": mode,
        "SMARTHOME_HOMES_PER_ACCOUNT": "2",
        "SMARTHOME_DEVICES_PER_ACCOUNT": "3",
    }
    with deployments.embedded(variables=variables) as restricted:
        world = World(restricted)
        async with world.cleanup:
            operator = await world.log_in(*restricted.operator)
            added = await operator.post("/admin/users", {"email": "own@example.com"}, status=201)
            owner = await world.log_in("own@example.com", added["password"])
            await operator.post("/admin/users", {"email": owner.email}, status=409)
            homes = [await owner.add_home() for _ in range(2)]
            await check_sign_up(world, mode, owner, homes[0])
            await check_quotas(operator, owner, homes)


async def check_sign_up(world, mode, owner, home):
    visitor = world.visitor()

    def register(status, **more):
        body = {"email": f"{secrets.token_hex(4)}@example.com", "password": PASSWORD, **more}
        return visitor.post("/auth/register", body, status=status)

    assert (await visitor.get("/meta"))["sign_up"] == mode
    link = await owner.post(f"/homes/{home['id']}/invitations", {"role": "member"})
    if mode == "closed":
        assert (await register(403, invitation=link["token"]))["code"] == "sign_up_closed"
        return
    assert (await register(403))["code"] == "invitation_required"
    assert (await register(404, invitation="made up"))["errors"][0]["field"] == "invitation"
    guest = world.visitor((await register(201, invitation=link["token"]))["token"])
    assert [each["id"] for each in await guest.items("/homes")] == [home["id"]]
    await register(404, invitation=link["token"])


async def check_quotas(someone_else, owner, homes):
    assert (await owner.post("/homes", {"name": "Third"}, status=409))["code"] == "limit_reached"
    devices = [await owner.add_device(homes[number % 2]) for number in range(3)]
    path, lamp = f"/homes/{homes[1]['id']}/devices", {"name": "Fourth", "type": "light"}
    assert "3 devices" in (await owner.post(path, lamp, status=409))["detail"]
    await someone_else.add_device(await someone_else.add_home())
    await (await join(owner, homes[0], "resident", someone_else)).add_device(homes[0])
    await owner.delete(f"/devices/{devices[0]['id']}")
    await owner.post(path, lamp, status=201)
