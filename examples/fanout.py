"""Fanout: every process that listens gets a copy, and one that starts later has missed it.

Needs AMQP_URL: see docs/contributor/patterns.md.
"""

import asyncio
import os
import secrets

import aio_pika
from aio_pika.abc import AbstractChannel, AbstractIncomingMessage

URL = os.environ["AMQP_URL"]
PREFIX = f"examples.{secrets.token_hex(4)}"
EXCHANGE = f"{PREFIX}.fanout.exchange"


async def listen(channel: AbstractChannel, name: str, applied: asyncio.Queue[str]) -> None:
    async def apply(message: AbstractIncomingMessage) -> None:
        print(f"{name} set its log level to {message.body.decode()}")
        applied.put_nowait(name)

    # A queue for each listener. On a shared one they would take turns, as workers do.
    queue = await channel.declare_queue(f"{PREFIX}.fanout.queue_{name}", exclusive=True)
    await queue.bind(EXCHANGE)
    await queue.consume(apply, no_ack=True)


async def main() -> None:
    async with await aio_pika.connect(URL) as connection, asyncio.timeout(30):
        channel = await connection.channel()
        # auto_delete: it goes when its last queue does, and those go with the connection.
        exchange = await channel.declare_exchange(
            EXCHANGE, aio_pika.ExchangeType.FANOUT, auto_delete=True
        )
        applied: asyncio.Queue[str] = asyncio.Queue()

        async def broadcast(level: str, listeners: int) -> None:
            # A fanout exchange ignores the routing key.
            await exchange.publish(aio_pika.Message(level.encode()), routing_key="")
            for _ in range(listeners):
                await applied.get()

        await listen(channel, "web-1", applied)
        await listen(channel, "web-2", applied)
        await broadcast("DEBUG", listeners=2)
        await listen(channel, "web-3", applied)
        await broadcast("INFO", listeners=3)


if __name__ == "__main__":
    asyncio.run(main())
