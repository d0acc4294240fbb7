import asyncio

import pytest
from support.factors import (
    ORIGIN,
    PRESENT,
    App,
    Passkey,
    add_app,
    add_passkey,
    start_passkey,
)
from support.people import PASSWORD

PROOF = {"password": PASSWORD}


async def outcome(person, path, body, **options):
    answer = await person.http.post(path, json=body, **options)
    return "ok" if answer.is_success else answer.json()["code"]


def log_in(person, password=PASSWORD, **second_step):
    body = {"email": person.email, "password": password, **second_step}
    return outcome(person.world.visitor(), "/auth/login", body)


async def test_an_authenticator_app_from_set_up_to_removal(world, me):
    elsewhere, program = await world.log_in(me.email), await me.with_scope("admin")
    assert await outcome(me, "/auth/totp/setup", {"password": "wrong"}) == "wrong_password"
    await program.post("/auth/totp/setup", PROOF, status=403)
    setup = await me.post("/auth/totp/setup", PROOF)
    assert await me.post("/auth/totp/setup", PROOF) == setup  # as in a second tab
    app = App(setup["secret"])
    assert setup["uri"].startswith("otpauth://totp/") and setup["secret"] in setup["uri"]
    assert await outcome(me, "/auth/totp", {"code": app.wrong_code()}) == "wrong_code"
    first = app.code()
    assert await outcome(elsewhere, "/auth/totp", {"code": first}) == "challenge_expired"
    assert await log_in(me) == "ok"

    recovery = (await me.post("/auth/totp", {"code": first}))["recovery_codes"]
    await elsewhere.get("/auth/me", status=401)
    assert (await program.get("/auth/me"))["second_factor"]
    asked = await world.visitor().post("/auth/login", {"email": me.email, **PROOF}, status=401)
    assert asked["code"] == "second_factor_required"
    assert [each["field"] for each in asked["errors"]] == ["code"]
    assert await log_in(me, code=first) == "wrong_code"
    assert await log_in(me, "wrong", code=recovery[0]) == "wrong_credentials"
    retyped = recovery[0].upper().replace("-", " ", 1).replace("-", "\N{EN DASH}")
    for code in (app.code(), f" {retyped}. "):
        together = await asyncio.gather(*(log_in(me, code=code) for _ in range(3)))
        assert sorted(together) == ["ok", "wrong_code", "wrong_code"]
    assert (await me.get("/auth/factors"))["recovery_codes_left"] == 9

    renewed = (await me.post("/auth/recovery-codes", PROOF))["recovery_codes"]
    assert [await log_in(me, code=each[1]) for each in (recovery, renewed)] == ["wrong_code", "ok"]
    await me.post("/auth/totp/removal", PROOF)
    assert await log_in(me) == "ok"
    assert (await me.get("/auth/factors"))["recovery_codes_left"] == 0
    assert await outcome(me, "/auth/recovery-codes", PROOF) == "no_second_factor"


async def test_a_passkey_signs_in_alone_or_as_the_second_step(world, me, neighbour):
    passkey, theirs, visitor = await add_passkey(me), await add_passkey(neighbour), world.visitor()
    assert len(passkey.recovery_codes) == 10

    def alone(assertion):
        return outcome(visitor, "/auth/passkey-login", {"passkey": assertion})

    assertion = await passkey.get(visitor)
    together = await asyncio.gather(alone(assertion), alone(assertion))
    assert sorted(together) == ["challenge_expired", "ok"]
    assert await log_in(me) == "second_factor_required"
    assert await log_in(me, passkey=await theirs.get(visitor)) == "unknown_passkey"
    passkey.count = 5
    assert await log_in(me, passkey=await passkey.get(visitor)) == "ok"
    assert await alone(await passkey.get(visitor)) == "wrong_passkey"  # as a clone's count would be

    passkey.count = 6
    assert await alone(await passkey.get(visitor, f"{ORIGIN}:8443")) == "wrong_passkey"
    assert await alone(await passkey.get(visitor, flags=PRESENT)) == "wrong_passkey"
    good = await passkey.get(visitor)
    for part in good["response"]:
        assert (
            await alone(good | {"response": good["response"] | {part: "AAAAA"}}) == "wrong_passkey"
        )
    session = await visitor.post("/auth/passkey-login", {"passkey": good})
    assert (await world.visitor(session["token"]).get("/auth/me"))["id"] == me.id

    [listed] = (await me.get("/auth/factors"))["passkeys"]
    assert listed["origin"] == ORIGIN and listed["last_used_at"]
    removal = f"/auth/passkeys/{listed['id']}/removal"
    await neighbour.post(removal, PROOF, status=404)
    assert await outcome(me, removal, {"password": "wrong"}) == "wrong_password"
    await me.post(removal, PROOF)
    assert await alone(await passkey.get(visitor)) == "unknown_passkey"


@pytest.mark.slow
async def test_a_passkey_that_cannot_work_is_not_added(me, neighbour):
    for origin in ("http://home.example.com", "https://192.0.2.1", "https://[", "null"):
        refusal = await outcome(me, "/auth/passkeys/setup", PROOF, headers={"Origin": origin})
        assert refusal == "passkeys_unavailable"
    theirs, options = await add_passkey(neighbour), await start_passkey(me)
    assert await start_passkey(me) == options

    def add(credential):
        return outcome(me, "/auth/passkeys", {"name": "Key", "credential": credential})

    assert await add(theirs.create(options)) == "passkey_exists"
    assert await add(Passkey().create(options, "https://other.example.com")) == "wrong_passkey"
    assert await add(Passkey().create({"challenge": "AAAA"})) == "wrong_passkey"
    assert await add(Passkey().create(options)) == "ok"
    assert await add(Passkey().create(options)) == "challenge_expired"
    for _ in range(19):
        assert (await add_passkey(me)).recovery_codes == []
    full = await outcome(me, "/auth/passkeys/setup", PROOF, headers={"Origin": ORIGIN})
    assert full == "too_many_passkeys"


@pytest.mark.slow
async def test_wrong_codes_sent_together_are_throttled_and_leave_the_other_ways_in(world, me):
    app, passkey = await add_app(me), await add_passkey(me)
    wrong = await asyncio.gather(*(log_in(me, code=app.wrong_code()) for _ in range(8)))
    assert sorted(wrong) == ["throttled"] * 3 + ["wrong_code"] * 5
    assert await log_in(me, code=app.recovery_codes[0]) == "ok"
    assert await log_in(me, passkey=await passkey.get(world.visitor())) == "ok"
    assert await log_in(me, code=app.code()) == "throttled"
    assert await log_in(me, code=(await add_app(me)).code()) == "ok"


@pytest.mark.slow
async def test_used_up_recovery_codes_are_not_asked_for(world, me):
    for code in (await add_passkey(me)).recovery_codes:
        assert await log_in(me, code=code) == "ok"
    asked = await world.visitor().post("/auth/login", {"email": me.email, **PROOF}, status=401)
    assert asked["errors"][0]["message"] == "You have no recovery codes left."


@pytest.mark.slow
async def test_a_repeated_sign_in_gets_its_session_again(world, me):
    body = {"email": me.email, "code": (await add_app(me)).code(), **PROOF}
    first, again = [
        await world.visitor().post("/auth/login", body, headers={"Idempotency-Key": "once"})
        for _ in range(2)
    ]
    assert first == again


async def test_nothing_else_that_takes_a_password_gets_around_it(me, operator):
    codes = (await add_app(me)).recovery_codes
    change = {"current_password": PASSWORD, "new_password": "another password"}
    assert await outcome(me, "/auth/password", change) == "second_factor_required"
    await me.post("/auth/password", change | {"code": codes[0]})

    issued = (await operator.post(f"/admin/users/{me.id}/password-reset"))["password"]
    assert await log_in(me, issued) == "second_factor_required"
    await me.sign_in("login", me.email, issued, code=codes[1])
    proof = {"password": issued}
    assert await outcome(me, "/auth/delete-account", proof) == "second_factor_required"
    assert await outcome(me, "/auth/delete-account", proof | {"code": codes[1]}) == "wrong_code"
    await me.post("/auth/delete-account", proof | {"code": codes[2]})


@pytest.mark.slow
async def test_an_operator_disables_an_account_or_resets_its_factors(world, me, operator):
    passkey, visitor, account = await add_passkey(me), world.visitor(), f"/admin/users/{me.id}"
    assert (await operator.patch(account, {"disabled": True}))["second_factor"]
    refusal = await outcome(visitor, "/auth/passkey-login", {"passkey": await passkey.get(visitor)})
    assert refusal == "account_disabled"
    await operator.patch(account, {"disabled": False})
    await me.sign_in("login", me.email, PASSWORD, code=passkey.recovery_codes[0])

    await operator.delete(f"{account}/factors")
    await me.get("/auth/me", status=401)
    assert await log_in(me) == "ok"
    assert (await operator.delete(f"{account}/factors", status=409))["code"] == "no_second_factor"
    own = await operator.delete(f"/admin/users/{operator.id}/factors", status=409)
    assert own["code"] == "own_account"


@pytest.mark.slow
@pytest.mark.only_on("embedded", "cluster")
async def test_an_operator_without_one_cannot_require_it(operator):
    path, optional = "/admin/sign-in-policy", {"second_factor_for": "nobody"}
    await operator.put(path, optional)
    await operator.put(path, {"second_factor_for": "everyone"}, status=409)
    assert await operator.get(path) == optional
