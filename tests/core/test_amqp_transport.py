import asyncio

import aio_pika
import pytest
from structlog.testing import capture_logs
from support.waiting import eventually
from yarl import URL

from smarthome_core.bus import amqp
from smarthome_core.bus.amqp import AmqpTransport
from smarthome_core.bus.amqp_addresses import Addresses
from smarthome_core.tasks import Tasks


@pytest.mark.parametrize("error", [StopAsyncIteration, EOFError, ValueError, ConnectionError])
async def test_no_error_of_the_library_ends_the_reconnecting(monkeypatch, error):
    attempts = []

    async def connect(url, **_):
        attempts.append(url)
        raise error

    monkeypatch.setattr(aio_pika, "connect", connect)
    running = asyncio.create_task(AmqpTransport(["amqp://127.0.0.1"], "web-1").run([], list))
    await eventually(lambda: len(attempts) > 1 or running.done())

    assert not running.done()
    running.cancel()


@pytest.mark.parametrize(
    ("is_listening", "reason"), [(True, "the connection was closed"), (False, "nothing listens")]
)
async def test_the_log_says_in_words_why_there_is_no_broker(monkeypatch, is_listening, reason):
    """HAProxy without a broker takes a connection, and closes it."""
    monkeypatch.setattr(amqp, "HANDSHAKE_IN_FAILOVER_S", amqp.SETUP_TIMEOUT_S)
    server = await asyncio.start_server(lambda _, writer: writer.close(), "127.0.0.1", 0)
    url = f"amqp://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
    if not is_listening:
        server.close()
    with capture_logs() as logs:
        async with Tasks() as tasks:
            tasks.spawn(AmqpTransport([url], "test").run([], list))
            await eventually(lambda: logs)
    server.close()
    assert logs[0]["reason"].startswith(reason)


async def test_a_connection_that_gets_no_answer_is_not_waited_out(monkeypatch):
    monkeypatch.setattr(amqp, "SETUP_TIMEOUT_S", 1000)
    monkeypatch.setattr(amqp, "HANDSHAKE_IN_FAILOVER_S", 0.05)
    attempts = []
    silent = await asyncio.start_server(lambda _, writer: attempts.append(writer), "127.0.0.1", 0)
    url = f"amqp://127.0.0.1:{silent.sockets[0].getsockname()[1]}/"
    async with Tasks() as tasks:
        tasks.spawn(amqp.AmqpTransport([url], "test").run([], lambda: None))
        await eventually(lambda: len(attempts) >= 2)
    silent.close()
    for writer in attempts:
        writer.close()


async def test_a_name_with_several_addresses_has_each_tried_in_turn(monkeypatch):
    async def resolve(*_, **__):
        return [(0, 0, 0, "", (address, 0)) for address in listed]

    monkeypatch.setattr(asyncio.get_running_loop(), "getaddrinfo", resolve)
    listed, addresses = ["127.0.0.2", "127.0.0.3"], Addresses()
    url = URL("amqp://u:p@proxies:5672/")

    tried = [(await addresses.pinned(url)).host for _ in range(6)]
    assert sorted(tried[:2]) == listed and tried == tried[:2] * 3
    listed.append("127.0.0.4")
    assert await addresses.pinned(url) == url.with_host("127.0.0.4")
    assert (await addresses.pinned(url.with_scheme("amqps"))).host == "proxies"
