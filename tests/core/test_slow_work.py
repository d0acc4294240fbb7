"""Slow work waits for a worker's quick calls, and for nothing else."""

import asyncio
import time
from types import SimpleNamespace

import pytest

from backend_worker.runtime.dispatcher import Dispatcher


def holding(*, age_s=1, is_slow=False, throttled=False, home_id=None):
    dispatcher = Dispatcher(None, None, None)
    dispatcher._in_progress["call"] = SimpleNamespace(
        received_at=time.monotonic() - age_s,
        call=SimpleNamespace(is_slow=is_slow),
        throttled=throttled,
        home_id=home_id,
    )
    return dispatcher


async def start_yielding(dispatcher):
    yielding = asyncio.ensure_future(dispatcher.yield_to_calls(60))
    await asyncio.sleep(0)
    return yielding


@pytest.mark.parametrize("call", [{}, {"throttled": True, "home_id": "home"}])
async def test_it_waits_until_a_late_call_is_answered(call):
    dispatcher = holding(**call)
    yielding = await start_yielding(dispatcher)
    assert not yielding.done()

    dispatcher._in_progress.clear()
    await asyncio.wait_for(yielding, 10)


@pytest.mark.parametrize("call", [{"age_s": -60}, {"is_slow": True}, {"throttled": True}])
async def test_it_does_not_wait_for_a_new_or_slow_call_or_one_behind_its_own_account(call):
    assert (await start_yielding(holding(**call))).done()


async def test_it_goes_on_although_a_call_stays_late():
    dispatcher = holding()
    await asyncio.wait_for(dispatcher.yield_to_calls(0.05), 10)
    assert dispatcher._in_progress
