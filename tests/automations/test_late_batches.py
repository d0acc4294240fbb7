import asyncio
import time

from backend_worker.accounts.credentials import authenticate
from backend_worker.db.tables.runtime import idempotency_results
from backend_worker.homes.preloading import preload
from backend_worker.runtime.executor import Executor
from backend_worker.runtime.pending import Pending
from backend_worker.runtime.registry import Operation
from smarthome_core.bus.caller import DEADLINE_S
from smarthome_core.bus.wire import NULL, Context, Request
from smarthome_core.messages.base import Write
from smarthome_core.node import Meter
from smarthome_core.settings import Settings

TRANSACTION_S = 0.2


class Count(Write[int]):
    scope = None


async def slowly(_work, requests):
    await asyncio.sleep(TRANSACTION_S)
    return [1] * len(requests)


def call(operation, name, left_s):
    request = Request(name, "Count", NULL, Context(), time.time() + left_s, "web")
    return Pending(request, Count(), operation)


def listening_executor(worker):
    answered = []
    worker.settings = Settings(secret_key="a" * 64)
    executor = Executor(worker, Meter(), authenticate, preload)

    def note_success(request, outcome, **_):
        if isinstance(outcome, bytes):
            answered.append(request.id)

    executor.answer = note_success
    return executor, answered


def backlog(operation, name):
    """What gathers in a stall: calls of every age, so that one is always about to expire."""
    return [call(operation, f"{name}-{n}", DEADLINE_S * n / 100) for n in range(1, 101)]


async def test_calls_about_to_expire_do_not_keep_the_younger_ones_from_committing(harness):
    worker, operation = harness.workers[0], Operation(Count, slowly, batched=True)
    executor, answered = listening_executor(worker)

    for name in ("first", "second"):
        await executor.run(backlog(operation, name))
        assert f"{name}-100" in answered
        assert f"{name}-1" not in answered
    async with worker.work() as work:
        assert len(await work.rows(idempotency_results.select())) == len(answered)


async def test_a_stall_does_not_drop_a_call_that_was_resent_late(harness):
    stalls_s = [1.2]

    async def stalling_once(_work, requests):
        await asyncio.sleep(stalls_s.pop() if stalls_s else 0)
        return [1] * len(requests)

    operation = Operation(Count, stalling_once, batched=True)
    executor, answered = listening_executor(harness.workers[0])
    await executor.run([call(operation, "stalled", 1)])
    assert answered == []

    await executor.run([call(operation, "resent", 2)])
    assert answered == ["resent"]
