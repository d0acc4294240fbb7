import asyncio

import aio_pika
import pytest
from support.waiting import eventually

from smarthome_core.bus.amqp import AmqpTransport


@pytest.mark.parametrize("error", [StopAsyncIteration, EOFError, ValueError, ConnectionError])
async def test_no_error_of_the_library_ends_the_reconnecting(monkeypatch, error):
    attempts = []

    async def connect(url, **_):
        attempts.append(url)
        raise error

    monkeypatch.setattr(aio_pika, "connect", connect)
    running = asyncio.create_task(AmqpTransport("amqp://127.0.0.1", "web-1").run([], list))
    await eventually(lambda: len(attempts) > 1 or running.done())

    assert not running.done()
    running.cancel()
