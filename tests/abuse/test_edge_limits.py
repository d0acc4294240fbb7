import asyncio
import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from frontend_api import shares
from frontend_api.edge import json_depth
from frontend_api.shares import CALLS_AT_ONCE, MOST_WAITING, Shares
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
    fair, answered, running = Shares(calls_per_s=1000), asyncio.Event(), []

    async def call(client):
        async with fair.turn(client):
            running.append(client)
            await answered.wait()

    flood = [asyncio.create_task(call("noisy")) for _ in range(CALLS_AT_ONCE + MOST_WAITING)]
    with pytest.raises(TooMany):
        await asyncio.create_task(call("noisy"))
    async with fair.turn("quiet"):
        assert running == ["noisy"] * CALLS_AT_ONCE
    answered.set()
    await asyncio.gather(*flood)
    assert len(running) == len(flood)


async def test_a_wait_in_line_is_bounded(monkeypatch):
    monkeypatch.setattr(shares, "CALLS_AT_ONCE", 1)
    monkeypatch.setattr(shares, "LONGEST_WAIT_S", 0.01)
    fair = Shares(calls_per_s=1000)
    async with fair.turn("noisy"):
        with pytest.raises(Unavailable):
            async with fair.turn("noisy"):
                pass


async def test_past_its_burst_a_client_is_slowed_to_the_rate(monkeypatch):
    monkeypatch.setattr(shares, "BURST_S", 0.1)
    fair, started = Shares(calls_per_s=100), time.monotonic()
    waits = []
    for _ in range(31):
        async with fair.turn("noisy") as waited_s:
            waits.append(waited_s)
    assert time.monotonic() - started >= max(0.19, sum(waits))
    assert min(waits) > 0
