"""Background tasks with an owner: whoever starts one also stops it."""

import asyncio
from collections.abc import Collection, Coroutine
from typing import Any, Self

from smarthome_core.logs import get_logger

log = get_logger(__name__)


class Tasks:
    """Unlike in a `TaskGroup`, one task's crash is logged and ends no other.

    Leaving the `async with` block cancels whatever still runs.
    """

    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("task crashed", exc_info=error)

    async def drain(self, timeout_s: float) -> None:
        """Wait for the tasks, and those that they start, but no longer than `timeout_s`."""
        loop = asyncio.get_running_loop()
        end = loop.time() + timeout_s
        while self._running and loop.time() < end:
            await asyncio.wait(self._running, timeout=end - loop.time())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await cancel_all(self._running)


async def cancel_all(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Cancel until they have ended: before Python 3.12, `wait_for` can swallow a cancellation."""
    while running := [task for task in tasks if not task.done()]:
        for task in running:
            task.cancel()
        await asyncio.wait(running, timeout=1)
