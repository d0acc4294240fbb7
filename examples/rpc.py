"""RPC: front ends share a request queue, and each has a reply queue named after its address.

Needs AMQP_URL: see docs/contributor/patterns.md.
"""

import asyncio
import os
import secrets

import aio_pika
from aio_pika.abc import AbstractChannel, AbstractIncomingMessage

URL = os.environ["AMQP_URL"]
PREFIX = f"examples.{secrets.token_hex(4)}"
REQUESTS = f"{PREFIX}.rpc.queue"


async def start_worker(channel: AbstractChannel) -> None:
    async def answer(request: AbstractIncomingMessage) -> None:
        number = int(request.body)
        await asyncio.sleep(number / 10)  # so that replies overtake each other
        reply = aio_pika.Message(str(number**2).encode(), correlation_id=request.correlation_id)
        await channel.default_exchange.publish(reply, routing_key=request.reply_to or "")
        await request.ack()

    # One worker, so the queue can go with its connection. work_queue.py shares one among several.
    queue = await channel.declare_queue(REQUESTS, exclusive=True)
    await queue.consume(answer)


class FrontEnd:
    def __init__(self, channel: AbstractChannel, ip: str) -> None:
        self._channel = channel
        self._reply_queue = f"{PREFIX}.reply.queue_{ip}"
        self._pending: dict[str | None, asyncio.Future[bytes]] = {}

    async def start(self) -> None:
        # Exclusive: no other connection can read it, and the broker deletes it when ours closes.
        queue = await self._channel.declare_queue(self._reply_queue, exclusive=True)
        await queue.consume(self._on_reply, no_ack=True)

    async def square(self, number: int) -> int:
        call_id = secrets.token_hex(8)
        reply = self._pending[call_id] = asyncio.get_running_loop().create_future()
        request = aio_pika.Message(
            str(number).encode(), correlation_id=call_id, reply_to=self._reply_queue
        )
        try:
            async with asyncio.timeout(10):
                await self._channel.default_exchange.publish(request, routing_key=REQUESTS)
                result = int(await reply)
        finally:
            del self._pending[call_id]
        print(f"{self._reply_queue}: {number} squared is {result}")
        return result

    async def _on_reply(self, message: AbstractIncomingMessage) -> None:
        # Nobody waits for a reply that comes after its timeout, or comes twice.
        reply = self._pending.get(message.correlation_id)
        if reply and not reply.done():
            reply.set_result(message.body)


async def main() -> None:
    async with (
        await aio_pika.connect(URL) as worker,
        await aio_pika.connect(URL) as web_1,
        await aio_pika.connect(URL) as web_2,
    ):
        await start_worker(await worker.channel())
        # The addresses only name the queues. A real front end uses its own.
        one = FrontEnd(await web_1.channel(), "192.0.2.11")
        two = FrontEnd(await web_2.channel(), "192.0.2.12")
        await one.start()
        await two.start()
        await asyncio.gather(one.square(5), two.square(4), one.square(3), two.square(2))


if __name__ == "__main__":
    asyncio.run(main())
