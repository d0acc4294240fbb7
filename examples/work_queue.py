"""Work queue: each job goes to one worker, and to another if that one dies before its ack.

Needs AMQP_URL: see docs/contributor/patterns.md.
"""

import asyncio
import os
import secrets

import aio_pika
from aio_pika.abc import AbstractIncomingMessage

URL = os.environ["AMQP_URL"]
QUEUE = f"examples.{secrets.token_hex(4)}.jobs.queue"
JOBS = 6


async def crashing_worker() -> None:
    async with await aio_pika.connect(URL) as connection:
        queue = await (await connection.channel()).get_queue(QUEUE)
        message = await queue.get()
        print(f"worker-0 took {message.body.decode()} and died")
    # The connection closed without an ack, so the broker puts the job back.


async def worker(name: str, finished: asyncio.Queue[bytes]) -> None:
    async def handle(message: AbstractIncomingMessage) -> None:
        await asyncio.sleep(0.3)  # the work
        await message.ack()
        note = " (redelivered)" if message.redelivered else ""
        print(f"{name} finished {message.body.decode()}{note}")
        finished.put_nowait(message.body)

    async with await aio_pika.connect(URL) as connection:
        channel = await connection.channel()
        # Without a prefetch limit, the first worker to connect would be sent every waiting job.
        await channel.set_qos(prefetch_count=1)
        await (await channel.get_queue(QUEUE)).consume(handle)
        await asyncio.Future()  # until cancelled


async def main() -> None:
    async with await aio_pika.connect(URL) as connection:
        channel = await connection.channel()
        # Durable, so that waiting jobs survive a broker's restart. These brokers also refuse a
        # queue that is neither durable nor exclusive. x-expires deletes it if we are killed.
        queue = await channel.declare_queue(QUEUE, durable=True, arguments={"x-expires": 60_000})
        try:
            for number in range(1, JOBS + 1):
                job = aio_pika.Message(
                    f"job {number}".encode(), delivery_mode=aio_pika.DeliveryMode.PERSISTENT
                )
                # The default exchange routes to the queue that the key names.
                await channel.default_exchange.publish(job, routing_key=QUEUE)
            await crashing_worker()

            finished: asyncio.Queue[bytes] = asyncio.Queue()
            async with asyncio.timeout(30), asyncio.TaskGroup() as tasks:
                workers = [tasks.create_task(worker(f"worker-{n}", finished)) for n in (1, 2)]
                for _ in range(JOBS):
                    await finished.get()
                for each in workers:
                    each.cancel()
        finally:
            await queue.delete(if_unused=False, if_empty=False)


if __name__ == "__main__":
    asyncio.run(main())
