"""A broker inside the process, for the embedded deployment. It routes as RabbitMQ does."""

import asyncio
from collections.abc import Callable, Sequence

from smarthome_core.bus.topology import WORK_QUEUES, Queue, Route
from smarthome_core.bus.transport import Consumer
from smarthome_core.logs import get_logger
from smarthome_core.tasks import Tasks

log = get_logger(__name__)

MAX_MESSAGES_PER_QUEUE = 10_000


class MemoryBroker:
    def __init__(self) -> None:
        self._bound: dict[Route, dict[str, asyncio.Queue[bytes]]] = {}
        for queue in WORK_QUEUES:
            self.declare(queue)

    def transport(self) -> "MemoryTransport":
        return MemoryTransport(self)

    def declare(self, queue: Queue) -> asyncio.Queue[bytes]:
        queues = self._bound.setdefault(queue.route, {})
        return queues.setdefault(queue.name, asyncio.Queue(MAX_MESSAGES_PER_QUEUE))

    def route(self, route: Route, body: bytes) -> None:
        for messages in self._bound.get(route, {}).values():
            if messages.full():
                messages.get_nowait()
            messages.put_nowait(body)


class MemoryTransport:
    def __init__(self, broker: MemoryBroker) -> None:
        self.broker: str | None = "embedded"
        self._memory = broker
        self._work: list[asyncio.Task[None]] = []

    async def run(self, consumers: Sequence[Consumer], on_connect: Callable[[], None]) -> None:
        async with Tasks() as tasks:
            for consumer in consumers:
                messages = self._memory.declare(consumer.queue)
                for _ in range(consumer.prefetch):
                    task = tasks.spawn(_consume(consumer, messages))
                    if consumer.queue.shared:
                        self._work.append(task)
            on_connect()
            await asyncio.Future()

    async def publish(self, route: Route, body: bytes) -> None:
        self._memory.route(route, body)

    def reconnect(self, reason: str) -> None:
        """There is no connection to lose."""

    async def stop_taking_work(self) -> None:
        for task in self._work:
            task.cancel()

    async def depths(self) -> dict[str, int]:
        return {queue.name: self._memory.declare(queue).qsize() for queue in WORK_QUEUES}


async def _consume(consumer: Consumer, messages: asyncio.Queue[bytes]) -> None:
    while True:
        body = await messages.get()
        try:
            await consumer.receive(body)
        except Exception:
            log.exception("dropped a message", queue=consumer.queue.name)
