import pytest
from support.people import PASSWORD


async def test_email_is_one_account_whatever_its_case(world, me):
    again = await world.log_in(f" {me.email.upper()} ")
    assert again.id == me.id
    body = {"email": me.email.upper(), "password": PASSWORD, "name": "Twin"}
    assert (await world.visitor().post("/auth/register", body, status=409))["code"] == "email_taken"


async def test_wrong_password_and_unknown_email_look_the_same(world, me):
    visitor = world.visitor()
    wrong, unknown = [
        await visitor.post("/auth/login", {"email": email, "password": "not it"}, status=401)
        for email in (me.email, f"x{me.email}")
    ]
    assert wrong == unknown


@pytest.mark.parametrize("token", [None, "shu_nonsense", "x" * 5000])
async def test_no_valid_token_is_401(world, token):
    response = await world.visitor(token).http.get("/homes")
    assert response.status_code == 401
    assert response.headers["content-type"] == "application/problem+json"
    assert response.headers["www-authenticate"] == "Bearer"


async def test_logout_ends_that_session_and_its_live_socket_only(world, me, home):
    elsewhere = await world.log_in(me.email)
    viewer = await me.watch(home)
    await me.post("/auth/logout", status=204)
    await me.get("/homes", status=401)
    assert await viewer.closed() == 4401
    await elsewhere.get("/homes", status=200)


async def test_changing_the_password_signs_out_other_sessions(world, me):
    elsewhere, program = await world.log_in(me.email), await me.with_scope("read")
    change = {"current_password": "not it", "new_password": "another long one"}
    refused = await me.post("/auth/password", change, status=403)
    assert refused["errors"][0]["field"] == "current_password"

    await me.post("/auth/password", change | {"current_password": PASSWORD}, status=204)
    await elsewhere.get("/homes", status=401)
    await me.get("/homes", status=200)
    await program.get("/homes", status=200)
    await me.post("/auth/login", {"email": me.email, "password": PASSWORD}, status=401)
    assert (await world.log_in(me.email, "another long one")).id == me.id


async def test_api_tokens_are_listed_without_their_secret_and_can_be_revoked(me, neighbour):
    program = await me.with_scope("admin")
    [listed] = await me.items("/tokens")
    assert listed["id"] == program.token_id and "token" not in listed
    await neighbour.delete(f"/tokens/{listed['id']}", status=404)
    await program.get("/homes", status=200)
    await me.delete(f"/tokens/{listed['id']}", status=204)
    await program.get("/homes", status=401)


async def test_a_scope_allows_no_more_than_it_says(me, lamp):
    reader, controller = await me.with_scope("read"), await me.with_scope("control")
    path, switch_on = f"/devices/{lamp['id']}", {"set": {"on": True}}
    await reader.get(path, status=200)
    await reader.post(f"{path}/commands", switch_on, status=403)
    await controller.post(f"{path}/commands", switch_on, status=202)
    await controller.patch(path, {"name": "Mine"}, status=403)
    await controller.post("/tokens", {"name": "more", "scope": "admin"}, status=403)


async def test_the_session_cookie_works_only_from_our_own_pages(world, me):
    browser = world.visitor()
    signed_in = await browser.http.post(
        "/auth/login", json={"email": me.email, "password": PASSWORD}
    )
    cookie = signed_in.headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    browser.http.headers["Cookie"] = cookie.partition(";")[0]
    await browser.get("/homes", status=200)

    body, ours = {"name": "Home"}, {"X-Requested-With": "app", "Origin": world.deployment.url}
    await browser.post("/homes", body, status=403)
    await browser.post("/homes", body, headers=ours | {"Origin": "http://other.test"}, status=403)
    await browser.post("/homes", body, headers=ours, status=201)
    assert len(await me.items("/homes")) == 1
