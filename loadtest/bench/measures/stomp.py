"""One producer and one consumer of 200-byte messages, beside RabbitMQ's own STOMP plugin."""

import asyncio
import secrets
import time
from dataclasses import dataclass, replace
from pathlib import Path

from loadtest.bench.figures import Figure, measure
from loadtest.bench.stage import Stage
from loadtest.stomp_client import StompClient, stomp_connection
from smarthome.cluster import rabbitmq
from smarthome.errors import CommandError
from smarthome.host import PublicPorts

MESSAGES = 40_000
BODY_BYTES = 200
# How far the producer may be ahead of the consumer and of its receipts, for both servers.
WINDOW = 4000
BURST = 100
FINISH_WITHIN_S = 120


@dataclass(frozen=True)
class Server:
    port: int
    login: str
    passcode: str


class Flow:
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
            asyncio.timeout(FINISH_WITHIN_S),
            stomp_connection(*login) as producer,
            stomp_connection(*login) as consumer,
        ):
            # Our brokers refuse the plugin's queue for a topic unless it is exclusive.
            terms = b"exclusive:true"
            if self._is_queue:
                terms = b"ack:client-individual\nprefetch-count:%d" % WINDOW
            subscribe = b"SUBSCRIBE\nid:1\ndestination:%b\n%b\nreceipt:1\n\n\0"
            consumer.write(subscribe % (self._destination, terms))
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


async def _ours(stage: Stage) -> Server:
    form = {"email": f"{secrets.token_hex(8)}@example.com", "password": secrets.token_hex()}
    session = await (await stage.api()).call("POST", "/auth/register", form)
    return Server(stage.cluster.plan.public.stomp_port, form["email"], session["token"])


async def _plugin(stage: Stage) -> Server:
    """On the idle standby broker of the stage's own cluster, and reached without HAProxy."""
    plan, port = stage.cluster.plan, PublicPorts.any_free().port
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
async def stomp(stage: Stage) -> list[Figure]:
    servers = {
        "smarthome": await stage.once("ours", lambda: _ours(stage)),
        "RabbitMQ's plugin": await stage.once("plugin", lambda: _plugin(stage)),
    }
    figures, count = [], stage.size(MESSAGES)
    for kind, title in (("topic", "Topic"), ("queue", "Acknowledged queue")):
        for name, server in servers.items():
            with stage.cpu() as cpu:
                rate = await Flow(kind, count).rate_on(server)
            figures.append(Figure(f"{title}, {name}", rate, "/s", cpu_us=cpu.per(count)))
        share = figures[-2].value / figures[-1].value
        figures.append(Figure(f"{title}, share of the plugin's rate", share, target=(">=", 0.5)))
    return figures
