"""MQTT's two listeners, its TCP port and `/mqtt`, and what the workers say to their clients."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from functools import partial

from netty_gateway.addresses import client_address
from netty_gateway.announcements import Announcements
from netty_gateway.gateway import ConnectionHandler, Endpoint, Gateway, adapter
from netty_gateway.mqtt.connection import Clients, Connection
from netty_gateway.mqtt.disconnections import PASSWORD_REPLACED
from netty_gateway.mqtt.links import Link, TcpLink, WebSocketLink
from netty_gateway.sockets import Socket
from netty_gateway.tcp import listening_with
from smarthome_core import clock
from smarthome_core.messages.mqtt_sessions import (
    AnnounceMqttConnections,
    CompareMqttConnections,
    DeliverMqtt,
    EndMqttConnections,
    MqttQueued,
)
from smarthome_core.mqtt.model import MAX_PACKET_BYTES, Reason, decode_deliveries
from smarthome_core.session_digests import Buckets
from smarthome_core.tasks import Tasks

CHECK_EVERY_S = 0.5
DRAIN_TIMEOUT_S = 2.0
SUBPROTOCOLS = ("mqtt", "mqttv3.1")
TAKEN_OVER = "Another connection has this client id, or the session has ended."


@adapter
@contextlib.asynccontextmanager
async def serve_mqtt(gateway: Gateway) -> AsyncIterator[None]:
    node, settings = gateway.node, gateway.node.settings
    async with Tasks() as tasks, Tasks() as chores, contextlib.AsyncExitStack() as stack:
        clients = Clients(node, tasks, gateway.proxies)

        async def handle_websocket(websocket: Socket, address: str | None) -> None:
            link = WebSocketLink(websocket, tasks)
            node.meter.connections -= 1  # Its connection counts it.
            try:
                await link.run(Connection(clients, link, address))
            finally:
                node.meter.connections += 1

        async def accept_websocket(websocket: Socket) -> ConnectionHandler:
            return partial(handle_websocket, websocket, gateway.address_of(websocket))

        def start(link: Link) -> Connection:
            address = client_address(link.transport, None, behind_proxy=settings.behind_proxy)
            return Connection(clients, link, address)

        # Over the limit, so that a packet that is too large still gets its DISCONNECT.
        gateway.endpoints["/mqtt"] = Endpoint(accept_websocket, SUBPROTOCOLS, 2 * MAX_PACKET_BYTES)
        node.bus.on(DeliverMqtt, partial(_deliver, clients))
        node.bus.on(MqttQueued, partial(_note_queued, clients))
        node.bus.on(EndMqttConnections, partial(_end, clients))
        chores.spawn(_check_keep_alives(clients))
        announcements = Announcements(node, CompareMqttConnections)
        times, announce = partial(_opening_times, clients), partial(_announce, clients)
        chores.spawn(announcements.repeat(times, announce))
        plain_port = None if settings.behind_proxy else settings.mqtt_plain_port
        for port, tls in ((settings.mqtt_port, gateway.tls), (plain_port, None)):
            if port:
                server = await asyncio.get_running_loop().create_server(
                    lambda: TcpLink(start, behind_proxy=settings.behind_proxy),
                    settings.listen_host,
                    port,
                    backlog=4096,
                    **listening_with(tls),
                )
                stack.callback(server.close)
        try:
            yield
        finally:
            await stack.aclose()
            for connection in [*clients.by_id.values()]:
                connection.end(Reason.SHUTTING_DOWN, "The server is restarting.")
            await tasks.drain(DRAIN_TIMEOUT_S)


def _deliver(clients: Clients, notice: DeliverMqtt) -> None:
    found = decode_deliveries(notice.deliveries)
    for connection_id, deliveries in found.by_connection.items():
        if connection := clients.by_id.get(connection_id):
            for delivery in deliveries:
                connection.session.deliver(found.messages[delivery.message], delivery)
            connection.proceed()


def _note_queued(clients: Clients, notice: MqttQueued) -> None:
    for connection_id, last_seq in notice.last_seqs.items():
        if connection := clients.by_id.get(connection_id):
            connection.session.note_queued(last_seq)
            connection.proceed()


def _end(clients: Clients, notice: EndMqttConnections) -> None:
    if connection := clients.by_id.get(notice.connection_id or ""):
        connection.end(Reason.TAKEN_OVER, TAKEN_OVER, is_void=True)
    for each in [*clients.by_id.values()] if notice.device_id else ():
        device = each.device
        if (
            device
            and device.device_id == notice.device_id
            and device.token_version <= notice.token_version
        ):
            each.end(Reason.NOT_AUTHORIZED, PASSWORD_REPLACED, is_void=True)


async def _check_keep_alives(clients: Clients) -> None:
    while True:
        await asyncio.sleep(CHECK_EVERY_S)
        now = time.monotonic()
        for connection in [*clients.by_id.values()]:
            connection.check_keep_alive(now)


def _opening_times(clients: Clients) -> list[float]:
    now = time.monotonic()
    # Not as soon as their last client has left: reconnecting must not refill the buckets.
    clients.accounts = {
        key: each
        for key, each in clients.accounts.items()
        if each.connections or not (each.messages.is_full(now) and each.readings.is_full(now))
    }
    return [each.opened_at for each in clients.by_id.values() if each.session.opened]


async def _announce(clients: Clients, buckets: Buckets) -> bool:
    connections = clients.by_id.values()
    # One that is still opening is not listed, and must not be taken for one that is gone.
    opening = [each.opened_at for each in connections if not each.session.opened]
    announcement = AnnounceMqttConnections(
        gateway_id=clients.node.id,
        as_of=min([clock.now(), *opening]),
        connection_ids=[
            each.id for each in connections if each.session.opened and buckets.hold(each.opened_at)
        ],
        buckets=buckets,
    )
    for connection_id in await clients.node.bus.caller.attempt(announcement):
        _end(clients, EndMqttConnections(connection_id=connection_id))
    return True
