"""Sign-in throttling, against a real database and a clock that the test moves."""

import asyncio
import math
import time
from types import SimpleNamespace

import pytest

from backend_worker.accounts import sign_in, sign_in_throttle
from backend_worker.accounts.credentials import authenticate
from backend_worker.accounts.users import issue_password
from backend_worker.db.database import Database
from backend_worker.db.migrate import migrate
from backend_worker.runtime.registry import Request
from backend_worker.runtime.unit_of_work import Worker
from backend_worker.sharing import sign_up
from smarthome_core.bus import topology
from smarthome_core.bus.endpoint import Bus
from smarthome_core.bus.memory import MemoryBroker
from smarthome_core.bus.wire import Context
from smarthome_core.errors import PlatformError
from smarthome_core.messages.accounts import GetAccount, LogIn, Register
from smarthome_core.settings import Settings

EMAIL, PASSWORD, AT_HOME = "me@example.com", "correct horse", "192.0.2.1"


@pytest.fixture
async def auth(tmp_path):
    async with Database(f"sqlite:///{tmp_path}/accounts.db") as database:
        await migrate(database)
        auth = SimpleNamespace(now=time.time())
        bus = Bus(MemoryBroker().transport(), topology.worker_inbox("test"))
        auth.worker = Worker(database, bus, Settings(sign_ups_per_hour=2), lambda: auth.now)

        async def answer(handler, call, address):
            try:
                async with auth.worker.work() as work:
                    auth.session = await handler(
                        work, Request(call, Context(client_ip=address), "", math.inf)
                    )
            except PlatformError as refusal:
                return refusal.code
            return "ok"

        auth.register = lambda address, email: answer(
            sign_up.register, Register(registration={"email": email, "password": PASSWORD}), address
        )
        auth.log_in = lambda address, password, email=EMAIL: answer(
            sign_in.log_in, LogIn(sign_in={"email": email, "password": password}), address
        )
        assert await auth.register(AT_HOME, EMAIL) == "ok"
        yield auth


@pytest.fixture
def no_hashing(monkeypatch):
    """For tests of hundreds of guesses, which would take a minute."""

    async def matches(stored, password, deadline):
        return stored is not None and password == PASSWORD

    monkeypatch.setattr(sign_in_throttle, "password_matches", matches)


async def test_guesses_sent_together_get_ten_answers_and_then_one_a_minute(auth):
    codes = await asyncio.gather(*(auth.log_in(AT_HOME, f"guess {n}") for n in range(14)))
    assert sorted(codes) == ["throttled"] * 4 + ["wrong_credentials"] * 10
    assert await auth.log_in(AT_HOME, PASSWORD) == "throttled"
    auth.now += 60
    assert await auth.log_in(AT_HOME, "one more") == "wrong_credentials"
    assert await auth.log_in(AT_HOME, PASSWORD) == "throttled"
    auth.now += 60
    assert await auth.log_in(AT_HOME, PASSWORD) == "ok"


async def test_many_addresses_share_one_allowance_and_cannot_lock_the_owner_out(auth, no_hashing):
    codes = [await auth.log_in(f"198.51.100.{n}", "guess") for n in range(52)]
    assert codes == ["wrong_credentials"] * 50 + ["throttled"] * 2
    assert await auth.log_in("203.0.113.1", PASSWORD) == "throttled"
    assert await auth.log_in(AT_HOME, PASSWORD) == "ok"


async def test_one_address_cannot_try_a_password_on_every_account(auth, no_hashing):
    codes = [await auth.log_in(AT_HOME, "guess", f"{n}@example.com") for n in range(101)]
    assert codes == ["wrong_credentials"] * 100 + ["throttled"]
    assert await auth.log_in(AT_HOME, PASSWORD) == "ok"


async def test_an_ipv6_network_is_one_address(auth, no_hashing):
    codes = [await auth.log_in(f"2001:db8::{n:x}", "guess") for n in range(1, 12)]
    assert codes[-2:] == ["wrong_credentials", "throttled"]
    assert await auth.log_in("2001:db8:0:1::1", PASSWORD) == "ok"


async def test_a_reset_lifts_the_throttle(auth, no_hashing):
    for _ in range(10):
        await auth.log_in(AT_HOME, "guess")
    async with auth.worker.work() as work:
        await issue_password(work, auth.session.user.id, math.inf, revoke_api_tokens=False)
    assert await auth.log_in(AT_HOME, "guess") == "wrong_credentials"


async def test_sign_ups_are_counted_for_each_address(auth):
    assert await auth.register(AT_HOME, "second@example.com") == "ok"
    assert await auth.register(AT_HOME, "third@example.com") == "throttled"
    assert await auth.register("192.0.2.2", "third@example.com") == "ok"
    auth.now += 1800
    assert await auth.register(AT_HOME, "fourth@example.com") == "ok"


async def test_one_session_too_many_ends_the_oldest(auth, no_hashing, monkeypatch):
    monkeypatch.setattr(sign_in, "MAX_SESSIONS", 3)
    issued = [auth.session.token]
    for _ in range(4):
        await auth.log_in(AT_HOME, PASSWORD)
        issued.append(auth.session.token)
    async with auth.worker.work() as work:
        verdicts = await authenticate(work, [(token, GetAccount()) for token in issued])
    assert [isinstance(each, PlatformError) for each in verdicts] == [True] * 2 + [False] * 3
