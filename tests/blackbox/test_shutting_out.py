"""Shutting out whoever has stolen an account."""

import asyncio

import pytest
from support.deployments import smarthome
from support.people import PASSWORD
from support.sharing import invite, join
from support.stomp_wire import sign_in

AT_ONCE_S = 3  # Less than the time between a connection's own checks of its token.


async def change_password(operator, me, **options):
    await me.post(
        "/auth/password", {"current_password": PASSWORD, "new_password": "x" * 8} | options
    )


async def reset_password(operator, me, **options):
    await operator.post(
        f"/admin/users/{me.id}/password-reset",
        options or None,
        headers={"Content-Type": "application/json"},
    )


async def set_disabled(operator, person, disabled, **options):
    return await operator.patch(f"/admin/users/{person.id}", {"disabled": disabled}, **options)


async def link_works(world, link):
    answer = await world.visitor().http.post("/invitations/preview", json={"token": link["token"]})
    return answer.is_success


async def assert_cut_off(viewer, stomp):
    await asyncio.wait_for(asyncio.gather(viewer.closed(), stomp.error()), AT_ONCE_S)


@pytest.mark.parametrize("replace", [change_password, reset_password])
async def test_a_new_password_revokes_tokens_on_request(world, operator, me, home, replace):
    thief, link = await me.with_scope("admin"), await invite(me, home, "owner")
    viewer, stomp = await thief.watch(home), await sign_in(thief)
    await replace(operator, me, revoke_api_tokens=True)
    await assert_cut_off(viewer, stomp)
    await thief.get("/homes", status=401)
    assert not await link_works(world, link)
    await me.get("/homes", status=200 if replace is change_password else 401)


@pytest.mark.parametrize("replace", [change_password, reset_password])
async def test_a_program_that_does_not_ask_keeps_the_tokens(world, operator, me, home, replace):
    program, link = await me.with_scope("read"), await invite(me, home)
    await replace(operator, me)
    await program.get("/homes", status=200)
    assert await link_works(world, link)


@pytest.mark.only_on("embedded", "cluster")
async def test_the_command_revokes_tokens_on_request(world, me):
    thief = await me.with_scope("admin")
    command = ("reset-password", me.email, "--data-dir", world.deployment.data_dir)
    assert "stay valid" in (await asyncio.to_thread(smarthome, *command)).stdout
    await thief.get("/homes", status=200)
    await asyncio.to_thread(smarthome, *command, "--revoke-api-tokens")
    await thief.get("/homes", status=401)


async def test_a_token_that_keeps_making_tokens_leaves_none_behind(world, operator, me):
    thief = await me.with_scope("admin")

    async def multiply():
        body = {"name": "Spare", "scope": "admin"}
        while (await thief.http.post("/tokens", json=body)).is_success:
            pass

    await asyncio.gather(
        reset_password(operator, me, revoke_api_tokens=True), *(multiply() for _ in range(4))
    )
    [listed] = await operator.items("/admin/users", search=me.email)
    assert listed["api_tokens"] == 0


async def test_a_disabled_account_stops_and_its_home_goes_on(
    world, operator, me, home, lamp, sensor
):
    rule = {
        "name": "Stuffy",
        "triggers": [{"type": "state", "device_id": sensor["id"], "property": "co2", "above": 900}],
        "actions": [{"type": "command", "device_id": lamp["id"], "set": {"on": True}}],
    }
    await me.post(f"/homes/{home['id']}/automations", rule)
    member, link = await join(me, home), await invite(me, home)
    light, air = await world.connect(lamp), await world.connect(sensor)
    await air.report({"co2": 400})
    program = await me.with_scope("admin")
    viewer, stomp = await me.watch(home), await sign_in(program)

    assert (await set_disabled(operator, me, True))["disabled"]
    await assert_cut_off(viewer, stomp)
    for each in (me, program):
        await each.get("/homes", status=401)
    assert not await link_works(world, link)
    form = {"email": me.email, "password": PASSWORD}
    assert (await me.post("/auth/login", form, status=403))["code"] == "account_disabled"
    await me.post("/auth/login", form | {"password": "a guess"}, status=401)
    await air.report({"co2": 1000})
    await light.expect(method="set")
    await member.get(f"/homes/{home['id']}", status=200)

    assert not (await set_disabled(operator, me, False))["disabled"]
    await program.get("/homes", status=200)
    await me.get("/homes", status=401)
    await world.log_in(me.email)


async def test_a_disabled_accounts_waiting_commands_are_withdrawn(operator, me, home, lamp):
    member = await join(me, home)
    path = f"/commands/{(await member.command(lamp, {'on': True}))['id']}"
    await set_disabled(operator, member, True)
    assert (await me.get(path))["status"] == "cancelled"


async def test_an_operator_deletes_an_account(world, operator, me, neighbour, home, lamp):
    next_door = await neighbour.add_home()
    await join(neighbour, next_door, person=me)
    [listed] = await operator.items("/admin/users", search=me.email)
    assert (listed["homes"], listed["shared_homes"]) == (1, 1)
    affected = (await operator.get(f"/admin/users/{me.id}/consequences"))["items"]
    effects = {each["id"]: each["effect"] for each in affected}
    assert effects == {home["id"]: "deleted", next_door["id"]: "changed"}
    device, viewer, stomp = await world.connect(lamp), await me.watch(next_door), await sign_in(me)

    await operator.delete(f"/admin/users/{me.id}", status=204)
    await assert_cut_off(viewer, stomp)
    await device.closed()
    assert len(await neighbour.items(f"/homes/{next_door['id']}/members")) == 1
    await operator.delete(f"/admin/users/{me.id}", status=404)
    await set_disabled(operator, me, True, status=404)


async def test_a_shared_home_is_not_left_without_an_owner(operator, me, home):
    await join(me, home)
    assert (await operator.delete(f"/admin/users/{me.id}", status=409))["code"] == "last_owner"
    await me.get(f"/homes/{home['id']}", status=200)


async def test_a_home_is_not_left_to_a_disabled_owner(operator, me, home):
    other, members = await join(me, home, "owner"), f"/homes/{home['id']}/members"
    await set_disabled(operator, other, True)
    assert (await me.get(f"{members}/{other.id}"))["disabled"]
    await me.delete(f"{members}/{me.id}", status=409)
    await me.post("/auth/delete-account", {"password": PASSWORD}, status=409)
    await me.delete(f"{members}/{other.id}", status=200)


@pytest.mark.only_on("embedded", "cluster")  # Another deployment may have several operators.
async def test_the_last_operator_cannot_be_locked_out(operator):
    disabling = await set_disabled(operator, operator, True, status=409)
    deleting = await operator.delete(f"/admin/users/{operator.id}", status=409)
    assert disabling["code"] == deleting["code"] == "last_operator"
    await operator.get("/admin/users", status=200)
