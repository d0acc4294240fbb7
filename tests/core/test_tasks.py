import asyncio
import contextlib

from smarthome_core.tasks import cancel_all


async def test_a_task_that_swallows_a_cancellation_is_still_ended():
    async def stubborn():
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.Future()
        await asyncio.Future()

    task = asyncio.create_task(stubborn())
    await asyncio.sleep(0)
    await cancel_all([task])

    assert task.cancelled()
