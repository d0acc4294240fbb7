"""One producer and one consumer of 200-byte messages, beside RabbitMQ's own STOMP plugin."""

import asyncio
import secrets
import time
from dataclasses import dataclass, replace
from pathlib import Path

from loadtest.bench.figures import Figure, measure
from loadtest.bench.testbed import Testbed
from loadtest.stomp_client import StompClient, stomp_connection
from smarthome.cluster import rabbitmq
from smarthome.errors import CommandError
from smarthome.host import PublicPorts

MESSAGES = 40_000
BODY_BYTES = 200
# How far the producer may be ahead of the consumer and of its receipts, for both servers.
WINDOW = 4000
BURST = 100
RUN_TIMEOUT_S = 120


@dataclass(frozen=True)
class Server:
    port: int
    login: str
    passcode: str


class ThroughputRun:
    """On a queue, each message is persistent, has its own RECEIPT, and gets its own ACK."""

    def __init__(self, kind: str, count: int) -> None:
        self._is_queue = kind == "queue"
        self._destination = f"/{kind}/bench-{secrets.token_hex(4)}".encode()
        self._count = count
        self._received = 0
        self._receipted = 0 if self._is_queue else count
        self._progress = asyncio.Event()

    async def rate_on(self, server: Server) -> float:
        login = ("127.0.0.1", server.port, server.login, server.passcode)
        async with (
            asyncio.timeout(RUN_TIMEOUT_S),
            stomp_connection(*login) as producer,
            stomp_connection(*login) as consumer,
        ):
            # Our brokers refuse the plugin's queue for a topic unless it is exclusive.
            options = b"exclusive:true"
            if self._is_queue:
                options = b"ack:client-individual\nprefetch-count:%d" % WINDOW
            subscribe = b"SUBSCRIBE\nid:1\ndestination:%b\n%b\nreceipt:1\n\n\0"
            consumer.write(subscribe % (self._destination, options))
            await consumer.read()
            started_at = time.monotonic()
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._produce(producer))
                tasks.create_task(self._count_receipts(producer))
                tasks.create_task(self._consume(consumer))
            return self._count / (time.monotonic() - started_at)

    async def _produce(self, client: StompClient) -> None:
        head = b"SEND\ndestination:%b\n" % self._destination
        for first in range(0, self._count, BURST):
            while first - min(self._received, self._receipted) >= WINDOW:
                self._progress.clear()
                await self._progress.wait()
            frames = []
            for number in range(first, min(first + BURST, self._count)):
                kept = b"persistent:true\nreceipt:%d\n" % number if self._is_queue else b""
                frames.append(b"%b%b\n%0*d\0" % (head, kept, BODY_BYTES, number))
            client.write(b"".join(frames))

    async def _count_receipts(self, client: StompClient) -> None:
        while self._receipted < self._count:
            receipts = await client.read()
            self._receipted += len(receipts)
            self._progress.set()

    async def _consume(self, client: StompClient) -> None:
        while self._received < self._count:
            messages = await client.read()
            for message in messages:
                if int(message.body) != self._received:
                    raise CommandError(f"Message {self._received} was lost or overtaken.")
                self._received += 1
            if self._is_queue:
                client.write(b"".join(b"ACK\nid:%b\n\n\0" % m.header(b"ack") for m in messages))
            self._progress.set()
        client.write(b"DISCONNECT\nreceipt:1\n\n\0")  # Its RECEIPT follows the last ACK's commit.
        await client.read()


async def _ours(testbed: Testbed) -> Server:
    form = {"email": f"{secrets.token_hex(8)}@example.com", "password": secrets.token_hex()}
    session = await (await testbed.api()).call("POST", "/auth/register", form)
    return Server(testbed.cluster.plan.public.stomp_port, form["email"], session["token"])


async def _plugin(testbed: Testbed) -> Server:
    """On the idle standby broker of the testbed's own cluster, and reached without HAProxy."""
    plan, port = testbed.cluster.plan, PublicPorts.any_free().port
    listeners = f'rabbitmq_stomp, tcp_listeners, [{{"127.0.0.1", {port}}}], [{{persistent, true}}]'
    setting = f"application:set_env({listeners})."
    configure = rabbitmq.control_command(plan, "broker-standby", "eval", setting)
    script = Path(configure.argv[0]).with_name("rabbitmq-plugins")
    for command in (configure, replace(configure, argv=[script, "enable", "rabbitmq_stomp"])):
        succeeded, output = await asyncio.to_thread(command.run, 120)
        if not succeeded:
            raise CommandError(f"RabbitMQ's STOMP plugin did not start: {output}")
    return Server(port, "smarthome", plan.secrets.ensure("broker_password"))


@measure("stomp")
async def stomp(testbed: Testbed) -> list[Figure]:
    servers = {
        "smarthome": await testbed.once("ours", lambda: _ours(testbed)),
        "RabbitMQ's plugin": await testbed.once("plugin", lambda: _plugin(testbed)),
    }
    figures, count = [], testbed.scaled(MESSAGES)
    for kind, title in (("topic", "Topic"), ("queue", "Acknowledged queue")):
        for name, server in servers.items():
            with testbed.cpu() as cpu:
                rate = await ThroughputRun(kind, count).rate_on(server)
            figures.append(Figure(f"{title}, {name}", rate, "/s", cpu_us=cpu.per(count)))
        share = figures[-2].value / figures[-1].value
        figures.append(Figure(f"{title}, share of the plugin's rate", share, target=(">=", 0.5)))
    return figures
