"""What depends on time, against a real database and a clock that the test moves."""

import math
from types import SimpleNamespace

import pyotp
import pytest
from support.factors import ORIGIN, Passkey

from backend_worker.accounts.credentials import authenticate
from backend_worker.db.database import Database
from backend_worker.db.migrate import migrate
from backend_worker.runtime import registry
from backend_worker.runtime.idempotency import IdempotencyStore, delete_old_results
from backend_worker.runtime.unit_of_work import Worker
from smarthome_core.bus import topology
from smarthome_core.bus.endpoint import Bus
from smarthome_core.bus.memory import MemoryBroker
from smarthome_core.bus.wire import Context
from smarthome_core.errors import PlatformError
from smarthome_core.ids import new_id
from smarthome_core.messages import factors
from smarthome_core.messages.accounts import ChangePassword, LogIn, LogOut, Register
from smarthome_core.settings import Settings

PROOF = {"password": "correct horse"}
FORM = {"email": "me@example.com", **PROOF}
HOME, HOTEL, THIEF = "192.0.2.1", "192.0.2.2", "192.0.2.3"

pytestmark = pytest.mark.slow


@pytest.fixture
async def account(tmp_path, monkeypatch):
    """Signed in, with an authenticator app. `call` returns the result, or a refusal's code."""
    registry.load_features()
    # With a random secret, or at a random time, a wrong code would now and then be a right one.
    monkeypatch.setattr(pyotp, "random_base32", lambda: "A" * 32)
    async with Database(f"sqlite:///{tmp_path}/accounts.db") as database:
        await migrate(database)
        account = SimpleNamespace(now=1_700_000_000.0)
        bus = Bus(MemoryBroker().transport(), topology.worker_inbox("test"))
        account.worker = Worker(database, bus, Settings(secret_key="one"), lambda: account.now)

        async def answer(call, address=HOME):
            try:
                async with account.worker.work() as work:
                    [user] = await authenticate(work, [(token, call)]) if call.scope else [None]
                    request = registry.Request(call, Context(client_ip=address), "", math.inf, user)
                    return (await registry.OPERATIONS[call.op].run(work, [request]))[0]
            except PlatformError as refusal:
                return refusal.code

        async def log_in(code, address=HOME):
            result = await answer(LogIn(sign_in=FORM | {"code": code}), address)
            return result if isinstance(result, str) else "ok"

        token = (await answer(Register(registration=FORM))).token
        totp = pyotp.TOTP((await answer(factors.StartTotpSetup(proof=PROOF))).secret)
        account.call, account.log_in = answer, log_in
        account.code = lambda ahead_s=0: totp.at(int(account.now + ahead_s))
        added = await answer(factors.ConfirmTotp(confirmation={"code": account.code()}))
        account.recovery_codes = added.recovery_codes
        yield account


async def test_a_code_may_be_one_step_off_and_the_throttle_refills(account):
    account.now += 3600
    tried = [await account.log_in(account.code(s)) for s in (-60, 60, -30, 30, 0)]
    assert tried == ["wrong_code", "wrong_code", "ok", "ok", "wrong_code"]
    tried = [await account.log_in(account.code()) for _ in range(5)]
    assert tried == ["wrong_code"] * 4 + ["throttled"]
    account.now += 301
    assert await account.log_in(account.code()) == "ok"


async def use_up_tries(account, address):
    for wrong in (account.code(-3600), "not a recovery code"):
        tried = [await account.log_in(wrong, address) for _ in range(6)]
        assert tried == ["wrong_code"] * 5 + ["throttled"]


async def test_someone_with_the_password_cannot_keep_its_owner_out(account):
    await use_up_tries(account, THIEF)
    assert await account.log_in(account.code(30), HOTEL) == "throttled"
    assert await account.log_in(account.recovery_codes[0], HOTEL) == "ok"
    assert await account.log_in(account.code(30), HOME) == "ok"

    await use_up_tries(account, HOME)  # as behind a proxy that makes all addresses one
    account.now += 60
    same = dict.fromkeys(("current_password", "new_password"), PROOF["password"])
    assert await account.call(ChangePassword(change=same | {"code": account.code()})) is None
    assert await account.log_in(account.code(30), THIEF) == "ok"


async def test_patient_guessing_is_slowed_further(account):
    tried = []
    for _ in range(27):
        account.now += 300
        tried.append(await account.log_in(account.code(-3600), THIEF))
    assert tried == ["wrong_code"] * 25 + ["throttled"] * 2


async def test_a_right_code_is_not_counted_when_the_request_fails_for_another_reason(account):
    account.now += 601
    removal = factors.RemovePasskey(passkey_id=new_id(), proof=PROOF | {"code": account.code()})
    assert [await account.call(removal) for _ in range(6)] == ["not_found"] * 6


async def test_an_older_session_needs_the_second_step_and_set_ups_expire(account):
    account.now += 601
    for change in (factors.RemoveTotp, factors.StartTotpSetup, factors.ReplaceRecoveryCodes):
        assert await account.call(change(proof=PROOF)) == "second_factor_required"
    proof = PROOF | {"code": account.code()}
    setup = await account.call(factors.StartPasskeySetup(proof=proof, origin=ORIGIN))
    assert await account.call(factors.RemoveTotp(proof=proof)) == "wrong_code"
    account.now += 301
    new = {"name": "Late", "credential": Passkey().create(setup.options)}
    assert await account.call(factors.AddPasskey(passkey=new)) == "challenge_expired"


async def test_recovery_codes_outlast_the_servers_key(account):
    account.worker.settings = Settings(secret_key="another")
    assert await account.log_in(account.code(30)) == "wrong_code"
    assert await account.log_in(account.recovery_codes[0]) == "ok"


async def test_a_passkey_follows_the_app_to_another_port_of_its_public_address(account):
    passkey, earlier = Passkey(), f"{ORIGIN}:8443"
    setup = await account.call(factors.StartPasskeySetup(proof=PROOF, origin=earlier))
    new = {"name": "Phone", "credential": passkey.create(setup.options, earlier)}
    await account.call(factors.AddPasskey(passkey=new))
    started = await account.call(factors.StartPasskeySignIn(origin=ORIGIN))
    signing_in = factors.LogInWithPasskey(sign_in={"passkey": passkey.answer(started.options)})
    assert await account.call(signing_in) == "wrong_passkey"
    account.worker.settings = Settings(secret_key="one", public_url="https://Home.example.com:443/")
    assert (await account.call(signing_in)).user.email == FORM["email"]


async def test_a_stored_answer_that_signs_in_is_kept_only_for_retries(account):
    store, worker = IdempotencyStore("one"), account.worker
    context = Context(key="a client's", key_is_clients=True, token="a session")
    calls = LogIn(sign_in=FORM), factors.ReplaceRecoveryCodes(proof=PROOF), LogOut()
    sent = [(SimpleNamespace(op=call.op, context=context), call) for call in calls]
    async with worker.work() as work:
        await store.save(work, [(*each, b"null") for each in sent])
    account.now += 601
    async with worker.work() as work:
        await delete_old_results(work)
    async with worker.work() as work:
        assert [*await store.lookup(work, sent)] == [2]
