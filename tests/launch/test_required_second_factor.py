"""The policy holds for a whole server, so this has one of its own."""

import pytest
from support.deployments import smarthome
from support.factors import add_app, add_passkey
from support.people import PASSWORD
from support.sharing import invite

from smarthome.demo.runner import LockedOut, run_demo

POLICY = "/admin/sign-in-policy"

pytestmark = pytest.mark.slow


async def must_set_up(person):
    answer = await person.http.get("/homes")
    is_held = not answer.is_success and answer.json()["code"] == "second_factor_setup_required"
    assert (await person.get("/auth/me"))["needs_second_factor"] == is_held
    return is_held


async def test_requiring_one_locks_nobody_out(own_server):
    deployment, (email, password) = own_server.deployment, own_server.deployment.operator
    operator, me = await own_server.log_in(email, password), await own_server.register()
    home, program = await me.add_home(), await me.with_scope("admin")
    link, viewer = await invite(me, home), await me.watch(home)
    assert await operator.get(POLICY) == {"second_factor_for": "nobody"}
    await add_app(operator, password)
    await operator.put(POLICY, {"second_factor_for": "operators"})
    assert not await must_set_up(me)
    refusal = await operator.post("/auth/totp/removal", {"password": password}, status=409)
    assert refusal["code"] == "last_second_factor"
    refusal = await operator.post(f"/admin/users/{operator.id}/password-reset", status=409)
    assert refusal["code"] == "own_account"

    await operator.put(POLICY, {"second_factor_for": "everyone"})
    await viewer.socket.wait_closed()
    thief = await own_server.log_in(me.email)
    assert await must_set_up(me) and await must_set_up(thief)
    await thief.post("/tokens", {"name": "Way round", "scope": "admin"}, status=403)
    await program.get(f"/homes/{home['id']}")
    with pytest.raises(LockedOut, match="everyone must have"):
        await run_demo(deployment.url, deployment.gateway_url, me.email, PASSWORD, pytest.fail)
    await add_passkey(me)
    assert not await must_set_up(me)
    await thief.get("/homes", status=401)
    with pytest.raises(LockedOut, match=f"reset-second-factor {me.email}"):
        await run_demo(deployment.url, deployment.gateway_url, me.email, PASSWORD, pytest.fail)

    newcomer = own_server.visitor()
    await newcomer.sign_in("register", "new@example.com", PASSWORD, invitation=link["token"])
    assert await must_set_up(newcomer)
    await add_app(newcomer)
    await newcomer.get(f"/homes/{home['id']}")

    signed_in = {"SMARTHOME_ADMIN_EMAIL": email, "SMARTHOME_ADMIN_PASSWORD": password}
    tool = smarthome("log-level", "INFO", "--url", deployment.url, env=signed_in, check=False)
    assert "has a second factor" in tool.stderr and "--token" in tool.stderr
    reset = smarthome("reset-second-factor", "--data-dir", deployment.data_dir)
    assert "asks for a new one" in reset.stdout
    await operator.get("/auth/me", status=401)
    assert await must_set_up(await own_server.log_in(email, password))
