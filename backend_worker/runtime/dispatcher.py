"""Takes calls off a work queue and decides what runs together."""

import asyncio
from collections import deque

from pydantic import ValidationError

from backend_worker.runtime.executor import Executor, Pending
from backend_worker.runtime.registry import OPERATIONS, Operation
from smarthome_core.bus import wire
from smarthome_core.errors import Invalid
from smarthome_core.logs import get_logger
from smarthome_core.tasks import Tasks

log = get_logger(__name__)

# Keeps a transaction, and so its locks, to a fraction of a second.
MAX_BATCH_WEIGHT = 1000


class Dispatcher:
    """A batched operation has a lane: what arrives during one transaction shares the next.

    Every other call is a task of its own, so that none waits for a slow one to end.
    """

    def __init__(self, executor: Executor, tasks: Tasks, max_weight: int) -> None:
        self._executor = executor
        self._tasks = tasks
        self._max_weight = max_weight
        self._weight = 0
        self._has_room = asyncio.Event()
        self._in_progress: set[str] = set()
        self._lanes: dict[Operation, deque[Pending]] = {}

    async def take(self, items: list[wire.Item]) -> None:
        """Start the calls. Returning acks their message: if we die, their callers resend."""
        for item in items:
            if isinstance(item, wire.Request) and item.id not in self._in_progress:
                self._admit(item)
        # Holding back the ack leaves further messages in the broker, or to the other worker.
        while self._weight >= self._max_weight:
            self._has_room.clear()
            await self._has_room.wait()

    def _admit(self, request: wire.Request) -> None:
        operation = OPERATIONS.get(request.op)
        if operation is None:
            # During an upgrade, the resend may reach a worker that knows it.
            log.warning("unknown operation", op=request.op)
            return
        try:
            pending = Pending(request, operation.call.model_validate(request.body))
        except ValidationError as error:
            self._executor.answer(request, Invalid.from_validation(error.errors()))
            return
        self._in_progress.add(request.id)
        self._weight += pending.call.weight
        if not operation.batched:
            self._tasks.spawn(self._run(operation, [pending]))
        elif operation in self._lanes:
            self._lanes[operation].append(pending)
        else:
            self._lanes[operation] = deque([pending])
            self._tasks.spawn(self._empty_lane(operation))

    async def _empty_lane(self, operation: Operation) -> None:
        lane = self._lanes[operation]
        try:
            while lane:
                batch, weight = [], 0
                while lane and weight < MAX_BATCH_WEIGHT:
                    batch.append(lane.popleft())
                    weight += batch[-1].call.weight
                await self._run(operation, batch)
        finally:
            self._release(list(self._lanes.pop(operation)))

    async def _run(self, operation: Operation, batch: list[Pending]) -> None:
        try:
            await self._executor.run(operation, batch)
        finally:
            self._release(batch)

    def _release(self, batch: list[Pending]) -> None:
        for pending in batch:
            self._in_progress.discard(pending.request.id)
            self._weight -= pending.call.weight
        self._has_room.set()
