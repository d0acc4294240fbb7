"""The RabbitMQ transport.

One loop owns the connection and rebuilds everything after any fault. aio-pika's robust connection
restores piece by piece, and can come back without a channel or a consumer.
"""

import asyncio
import contextlib
import itertools
import random
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import aio_pika
import aiormq
from aio_pika.abc import AbstractChannel, AbstractConnection
from yarl import URL

from smarthome_core.bus.amqp_addresses import Addresses
from smarthome_core.bus.amqp_faults import BrokerSwitched, describe_fault
from smarthome_core.bus.amqp_subscription import FAULTS, Subscription
from smarthome_core.bus.topology import EXCHANGES, RPC_EXCHANGE, WORK_QUEUES, Queue, Route
from smarthome_core.bus.transport import AddressInUse, Consumer, LinkDown
from smarthome_core.logs import get_logger

log = get_logger(__name__)

HEARTBEAT_S = 5
SETUP_TIMEOUT_S = 5
# When HAProxy gives up on a broker whose address has vanished, it leaves the clients that it was
# still connecting to it without an answer. So does a dead proxy that DNS still lists.
# So during a failover we soon try again.
FAILOVER_S = 10
HANDSHAKE_IN_FAILOVER_S = 1
PUBLISH_TIMEOUT_S = 5

# With an id of ours, aiormq makes no UUID for each message.
_TRANSIENT = aiormq.spec.Basic.Properties(delivery_mode=1, message_id="-")


@dataclass
class _Link:
    """One stay on one broker."""

    broken: asyncio.Future[str]
    handshake_s: float
    connections: list[AbstractConnection] = field(default_factory=list)
    channels: list[AbstractChannel] = field(default_factory=list)
    publishers: dict[bool, aiormq.Channel] = field(default_factory=dict)
    work: list[Subscription] = field(default_factory=list)

    def fail(self, reason: str) -> None:
        if not self.broken.done():
            self.broken.set_result(reason)

    async def connect(self, url: URL, name: str) -> AbstractConnection:
        connection = await aio_pika.connect(
            url, timeout=self.handshake_s, client_properties={"connection_name": name}
        )
        self.connections.append(connection)
        connection.close_callbacks.add(lambda _, error: self.fail(describe_fault(error)))
        return connection

    async def open_channel(
        self, connection: AbstractConnection, *, confirms: bool = False
    ) -> AbstractChannel:
        channel = await connection.channel(publisher_confirms=confirms, on_return_raises=confirms)
        self.channels.append(channel)
        channel.close_callbacks.add(lambda _, error: self.fail(describe_fault(error)))
        raw = await channel.get_underlay_channel()
        raw.on_consumer_cancel_callbacks.add(lambda _: self.fail("a queue was deleted"))
        return channel

    async def close(self) -> None:
        # A frozen or blocked broker never answers the closing handshake.
        closing = [asyncio.ensure_future(each.close()) for each in self.connections]
        for task in closing:
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        if closing:
            _, stuck = await asyncio.wait(closing, timeout=0.2)
            for task in stuck:
                task.cancel()


class AmqpTransport:
    def __init__(self, urls: Sequence[str], name: str) -> None:
        """Each connect tries the next of `urls`."""
        self.broker: str | None = None
        self._has_connected = False
        shuffled = random.sample(urls, len(urls))
        self._urls = itertools.cycle(URL(u).update_query(heartbeat=HEARTBEAT_S) for u in shuffled)
        self._addresses = Addresses()
        self._name = name
        self._link: _Link | None = None
        self._taking_work = True

    async def run(self, consumers: Sequence[Consumer], on_connect: Callable[[], None]) -> None:
        last_reason = ""
        lost_at = time.monotonic()
        for url in self._urls:
            in_failover = time.monotonic() < lost_at + FAILOVER_S
            link = _Link(
                asyncio.get_running_loop().create_future(),
                HANDSHAKE_IN_FAILOVER_S if in_failover else SETUP_TIMEOUT_S,
            )
            try:
                async with asyncio.timeout(SETUP_TIMEOUT_S):
                    pinned = await self._addresses.pinned(url)
                    self.broker = await self._set_up(link, pinned, consumers)
                self._link, self._has_connected, last_reason = link, True, ""
                log.info("connected to the broker", broker=self.broker)
                on_connect()
                reason = await link.broken
                lost_at = time.monotonic()
            except AddressInUse:
                raise
            except FAULTS as error:
                reason = describe_fault(error)
            except asyncio.CancelledError:
                _reraise_if_ours()
                reason = "connection closed"
            finally:
                self._link = self.broker = None
                await link.close()
            if reason != last_reason:
                log.warning("no broker; retrying", reason=reason, at=url.host_port_subcomponent)
            last_reason = reason
            await asyncio.sleep(random.uniform(0.05, 0.2))

    async def _set_up(self, link: _Link, url: URL, consumers: Sequence[Consumer]) -> str:
        # Under a memory alarm the broker stops reading a connection that publishes, acks
        # included. With two connections, consumers can still drain the queues.
        inward, outward = [await link.connect(url, f"{self._name} {use}") for use in ("in", "out")]
        if _broker_name(inward) != _broker_name(outward):
            raise BrokerSwitched
        channel = await link.open_channel(inward)
        for name, kind in EXCHANGES.items():
            await channel.declare_exchange(name, kind, durable=True)
        # Publishers declare these too, so that work waits for workers that are still on their way.
        for queue in WORK_QUEUES:
            await _declare(channel, queue)
        for confirms in (False, True):
            publisher = await link.open_channel(outward, confirms=confirms)
            link.publishers[confirms] = cast(aiormq.Channel, await publisher.get_underlay_channel())
        for consumer in consumers:
            if not consumer.queue.shared:
                own = replace(consumer, queue=await self._declare_own(inward, consumer.queue))
                await Subscription(own, await channel.get_underlay_channel()).start()
        self._link = link  # The first call may arrive, and be answered, before the last consume.
        for consumer in consumers:
            if consumer.queue.shared and self._taking_work:
                own_channel = await (await link.open_channel(inward)).get_underlay_channel()
                link.work.append(Subscription(consumer, own_channel))
                await link.work[-1].start()
        return _broker_name(inward)

    async def _declare_own(self, connection: AbstractConnection, queue: Queue) -> Queue:
        """If its name is held, take another with the same binding.

        Our own connection through a proxy that died holds it until the broker misses its
        heartbeats, and so does another process at this address.
        """
        while True:
            channel = await connection.channel(publisher_confirms=False)  # A refusal closes it.
            try:
                await _declare(channel, queue)
            except aiormq.exceptions.ChannelLockedResource:
                if queue.route.exchange == RPC_EXCHANGE and not self._has_connected:
                    raise AddressInUse from None
                queue = replace(queue, name=f"{queue.name}.{secrets.token_hex(4)}")
            else:
                await channel.close()
                return queue

    async def publish(self, route: Route, body: bytes) -> None:
        link = self._link
        if link is None:
            raise LinkDown
        try:
            async with asyncio.timeout(PUBLISH_TIMEOUT_S):
                await link.publishers[route.persistent].basic_publish(
                    body,
                    exchange=route.exchange,
                    routing_key=route.key,
                    properties=aiormq.spec.Basic.Properties(delivery_mode=2)
                    if route.persistent
                    else _TRANSIENT,
                    mandatory=route.persistent,
                    wait=route.persistent,
                )
        except FAULTS as error:
            raise LinkDown from error
        except asyncio.CancelledError as error:
            _reraise_if_ours()
            raise LinkDown from error

    def reconnect(self, reason: str) -> None:
        if self._link:
            self._link.fail(reason)

    async def stop_taking_work(self) -> None:
        self._taking_work = False
        with contextlib.suppress(*FAULTS):
            async with asyncio.timeout(1):
                for subscription in self._link.work if self._link else ():
                    await subscription.stop()

    async def depths(self) -> dict[str, int]:
        if self._link is None:
            raise LinkDown
        try:
            channel = await self._link.channels[0].get_underlay_channel()
            # Cancelling a declare would close the channel.
            answers = [
                await asyncio.shield(channel.queue_declare(queue.name, passive=True))
                for queue in WORK_QUEUES
            ]
        except FAULTS as error:
            raise LinkDown from error
        except asyncio.CancelledError as error:
            _reraise_if_ours()
            raise LinkDown from error
        return {str(answer.queue): answer.message_count or 0 for answer in answers}


async def _declare(channel: AbstractChannel, queue: Queue) -> None:
    declared = await channel.declare_queue(
        queue.name,
        durable=queue.shared,
        exclusive=not queue.shared,
        arguments={"x-message-ttl": queue.ttl_s * 1000, "x-max-length-bytes": queue.max_bytes},
    )
    await declared.bind(queue.route.exchange, queue.route.key)


def _broker_name(connection: AbstractConnection) -> str:
    if connection.transport is None:
        raise ConnectionError("closed while connecting")
    return str(connection.transport.connection.server_properties["cluster_name"])


def _reraise_if_ours() -> None:
    """aiormq cancels whatever waits on a closing channel. That is a fault, not our shutdown."""
    task = asyncio.current_task()
    if task is None or task.cancelling():
        raise asyncio.CancelledError
