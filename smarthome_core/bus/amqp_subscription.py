"""One consumer on a RabbitMQ channel."""

import asyncio
import contextlib

import aiormq

from smarthome_core.bus.transport import Consumer
from smarthome_core.logs import get_logger

log = get_logger(__name__)

# What aiormq raises for a broken connection depends on the moment, down to StopAsyncIteration.
# A list would miss one, and that would end the process in the middle of a failover.
FAULTS = (Exception,)
ACK_WITHIN_S = 0.2


class Subscription:
    """On a shared queue it needs a channel of its own, because one ack covers several messages.

    An ack costs nearly as much as a message. A late one is harmless: at worst a message that was
    handled is delivered again.
    """

    def __init__(self, consumer: Consumer, channel: aiormq.abc.AbstractChannel) -> None:
        self._consumer = consumer
        self._channel = channel
        self._tag = ""
        self._in_progress = 0
        self._finished: list[int] = []

    async def start(self) -> None:
        queue = self._consumer.queue
        if queue.shared:
            await self._channel.basic_qos(prefetch_count=self._consumer.prefetch)
        started = await self._channel.basic_consume(queue.name, self._take, no_ack=not queue.shared)
        self._tag = started.consumer_tag or ""

    async def stop(self) -> None:
        await self._channel.basic_cancel(self._tag)

    async def _take(self, message: aiormq.abc.DeliveredMessage) -> None:
        self._in_progress += 1
        try:
            await self._consumer.receive(message.body)
        except Exception:
            # Requeuing would only crash again. Whoever waits for it sends it again.
            log.exception("dropped a message", queue=self._consumer.queue.name)
        finally:
            self._in_progress -= 1
        if self._consumer.queue.shared and message.delivery_tag is not None:
            self._finished.append(message.delivery_tag)
            if len(self._finished) >= self._consumer.prefetch // 2:
                await self._acknowledge()
            elif len(self._finished) == 1:
                await asyncio.sleep(ACK_WITHIN_S)
                await self._acknowledge()

    async def _acknowledge(self) -> None:
        finished, self._finished = self._finished, []
        with contextlib.suppress(*FAULTS):
            if finished and not self._in_progress:
                await self._channel.basic_ack(max(finished), multiple=True, wait=False)
            else:
                for tag in finished:
                    await self._channel.basic_ack(tag, wait=False)
