import asyncio
import time

from backend_worker.runtime.executor import Executor, Pending
from backend_worker.runtime.registry import Operation
from backend_worker.runtime.tables import remembered_results
from smarthome_core.bus.caller import DEADLINE_S
from smarthome_core.bus.wire import Context, Request
from smarthome_core.messages.base import Write
from smarthome_core.node import Meter
from smarthome_core.settings import Settings

TRANSACTION_S = 0.2


class Count(Write[int]):
    scope = None


async def slowly(_work, asks):
    await asyncio.sleep(TRANSACTION_S)
    return [1] * len(asks)


def backlog(name):
    """What gathers in a stall: calls of every age, so that one is always about to expire."""
    now = time.time()
    return [
        Pending(
            Request(f"{name}-{n}", "Count", {}, Context(), now + DEADLINE_S * n / 100, "web"),
            Count(),
        )
        for n in range(1, 101)
    ]


async def test_calls_about_to_expire_do_not_keep_the_younger_ones_from_committing(house):
    worker, answered = house.workers[0], []
    worker.settings = Settings(secret_key="a" * 64)
    executor, operation = Executor(worker, Meter()), Operation(Count, slowly, batched=True)
    executor.answer = lambda request, _outcome: answered.append(request.id)

    for name in ("first", "second"):
        await executor.run(operation, backlog(name))
        assert f"{name}-100" in answered
        assert f"{name}-1" not in answered
    async with worker.work() as work:
        assert len(await work.rows(remembered_results.select())) == len(answered)
