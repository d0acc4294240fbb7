import asyncio
import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frontend_api import rate_limiter
from frontend_api.middleware import json_depth
from frontend_api.rate_limiter import MAX_CONCURRENT_CALLS, MAX_WAITING, RateLimiter
from smarthome_core.errors import TooMany, Unavailable

TEXTS = st.text('[]{}"\\a', max_size=6)
DOCUMENTS = st.recursive(
    TEXTS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3)
)


def depth(document):
    if isinstance(document, str):
        return 0
    children = document.values() if isinstance(document, dict) else document
    return 1 + max(map(depth, children), default=0)


@settings(derandomize=True, deadline=None)
@given(DOCUMENTS)
def test_brackets_in_a_text_are_no_nesting(document):
    assert json_depth(json.dumps(document).encode()) == depth(document)


async def test_a_flood_fills_only_its_own_line():
    limiter, answered, running = RateLimiter(calls_per_s=1000), asyncio.Event(), []

    async def call(client):
        async with limiter.admit(client):
            running.append(client)
            await answered.wait()

    flood = [asyncio.create_task(call("noisy")) for _ in range(MAX_CONCURRENT_CALLS + MAX_WAITING)]
    with pytest.raises(TooMany):
        await asyncio.create_task(call("noisy"))
    async with limiter.admit("quiet"):
        assert running == ["noisy"] * MAX_CONCURRENT_CALLS
    answered.set()
    await asyncio.gather(*flood)
    assert len(running) == len(flood)


async def test_a_wait_in_line_is_bounded(monkeypatch):
    monkeypatch.setattr(rate_limiter, "MAX_CONCURRENT_CALLS", 1)
    monkeypatch.setattr(rate_limiter, "MAX_WAIT_S", 0.01)
    limiter = RateLimiter(calls_per_s=1000)
    async with limiter.admit("noisy"):
        with pytest.raises(Unavailable):
            async with limiter.admit("noisy"):
                pass


async def test_past_its_burst_a_client_is_slowed_to_the_rate(monkeypatch):
    monkeypatch.setattr(rate_limiter, "BURST_S", 0.1)
    limiter, started = RateLimiter(calls_per_s=100), time.monotonic()
    waits = []
    for _ in range(31):
        async with limiter.admit("noisy") as waited_s:
            waits.append(waited_s)
    assert time.monotonic() - started >= max(0.19, sum(waits))
    assert min(waits) > 0


async def test_more_tokens_give_an_account_no_more_room_and_lock_out_none_of_them():
    limiter, release = RateLimiter(calls_per_s=1000), asyncio.Event()

    async def call(client):
        async with limiter.admit(client):
            await release.wait()

    scripts = [f"script {n}" for n in range(8)]
    for client in [*scripts, "browser"]:
        limiter.admit(client)
        limiter.set_account(client, "noisy")
    calls = [asyncio.ensure_future(call(client)) for client in scripts * 100]
    others = [asyncio.ensure_future(call(client)) for client in ("browser", *["neighbour"] * 20)]
    await asyncio.sleep(0)
    release.set()

    outcomes = await asyncio.gather(*calls, return_exceptions=True)
    assert outcomes.count(None) == rate_limiter.MAX_CALLS_PER_ACCOUNT
    assert {type(each) for each in outcomes if each} == {TooMany}
    await asyncio.gather(*others)
