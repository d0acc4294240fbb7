"""Failover: kill the active broker while this runs, and each call still counts exactly once.

The standby starts empty. So both sides reconnect and declare their queues again, the client resends
until it is answered, and the worker answers a repeat with its first result.

Needs AMQP_URL: see docs/contributor/patterns.md. An argument sets the number of calls.
"""

import asyncio
import logging
import os
import secrets
import sys
from collections.abc import Awaitable, Callable

import aio_pika
from aio_pika.abc import AbstractChannel, AbstractIncomingMessage

URL = os.environ["AMQP_URL"]
PREFIX = f"examples.{secrets.token_hex(4)}"


class Endpoint:
    """Consumes a queue of its own on whichever broker HAProxy leads to."""

    def __init__(
        self, name: str, receive: Callable[[AbstractIncomingMessage], Awaitable[None]]
    ) -> None:
        self.has_connected = asyncio.Event()
        self._name = name
        self._receive = receive
        self._channel: AbstractChannel | None = None

    async def stay_connected(self) -> None:
        while True:
            # A broken connection raises almost anything, even CancelledError. gather() returns
            # all of that, and still lets a cancellation of this task through.
            [error] = await asyncio.gather(self._connect_and_consume(), return_exceptions=True)
            self._channel = None
            print(f"{self._name} has no broker: {type(error).__name__}", flush=True)
            await asyncio.sleep(0.5)

    async def _connect_and_consume(self) -> None:
        async with await aio_pika.connect(URL, timeout=2) as connection:
            closed = asyncio.Event()
            channel = await connection.channel(publisher_confirms=False)
            channel.close_callbacks.add(lambda *_: closed.set())
            queue = await channel.declare_queue(f"{PREFIX}.{self._name}", exclusive=True)
            await queue.consume(self._receive, no_ack=True)
            self._channel = channel
            self.has_connected.set()
            print(f"{self._name} is connected", flush=True)
            await closed.wait()
            raise ConnectionError

    async def send(self, to: str, call_id: str | None, body: bytes = b"") -> None:
        """Send if possible. Whatever is lost here is made good by the client's resend."""
        if self._channel and not self._channel.is_closed:
            message = aio_pika.Message(body, correlation_id=call_id)
            sending = self._channel.default_exchange.publish(
                message, routing_key=f"{PREFIX}.{to}", mandatory=False
            )
            await asyncio.gather(sending, return_exceptions=True)


class Worker:
    """Adds one to a counter for each call."""

    def __init__(self) -> None:
        self.endpoint = Endpoint("worker", self._on_request)
        # A real worker commits these two in one database transaction.
        self.counter = 0
        self._results: dict[str | None, int] = {}

    async def _on_request(self, request: AbstractIncomingMessage) -> None:
        call_id = request.correlation_id
        if call_id in self._results:
            print(f"worker has already counted {call_id}", flush=True)
        else:
            self.counter += 1
            self._results[call_id] = self.counter
        await asyncio.sleep(0.2)  # A kill in this pause loses the reply to a call that counted.
        await self.endpoint.send("client", call_id, str(self._results[call_id]).encode())


class Client:
    def __init__(self) -> None:
        self.endpoint = Endpoint("client", self._on_reply)
        self._pending: dict[str | None, asyncio.Future[bytes]] = {}

    async def call(self, call_id: str) -> int:
        reply = self._pending[call_id] = asyncio.get_running_loop().create_future()
        for _ in range(30):
            await self.endpoint.send("worker", call_id)
            await asyncio.wait([reply], timeout=1)
            if reply.done():
                return int(reply.result())
            print(f"client has no answer to {call_id} yet", flush=True)
        raise TimeoutError(f"{call_id} may or may not have counted")

    async def _on_reply(self, message: AbstractIncomingMessage) -> None:
        if reply := self._pending.pop(message.correlation_id, None):
            reply.set_result(message.body)


async def main(calls: int) -> None:
    worker, client = Worker(), Client()
    async with asyncio.TaskGroup() as tasks:
        loops = [tasks.create_task(each.endpoint.stay_connected()) for each in (worker, client)]
        async with asyncio.timeout(10):
            await worker.endpoint.has_connected.wait()
            await client.endpoint.has_connected.wait()
        for number in range(1, calls + 1):
            print(f"call-{number} returned {await client.call(f'call-{number}')}", flush=True)
        for each in loops:
            each.cancel()
    print(f"{calls} calls, and the counter is {worker.counter}")


if __name__ == "__main__":
    logging.getLogger("aiormq").setLevel(logging.CRITICAL)  # It logs each lost connection's trace.
    asyncio.run(main(int(sys.argv[1]) if len(sys.argv) > 1 else 100))
