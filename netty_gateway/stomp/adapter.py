"""STOMP's two listeners: its TCP port, and `/stomp` on the gateway's WebSocket port."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator
from functools import partial

from netty_gateway.gateway import ConnectionHandler, Endpoint, Gateway, adapter
from netty_gateway.handshakes import PendingHandshakes
from netty_gateway.sockets import Socket
from netty_gateway.stomp.connection import Connection, SharedState
from netty_gateway.stomp.heartbeats import MIN_BROWSER_INTERVAL_MS
from netty_gateway.stomp.links import TcpLink, WebSocketLink
from netty_gateway.stomp.session import Session
from netty_gateway.stomp.topics import Topics
from netty_gateway.stomp.wakeups import Wakeups
from netty_gateway.tcp import listening_with
from smarthome_core.errors import Unavailable
from smarthome_core.live import LiveViews
from smarthome_core.tasks import Tasks

SUBPROTOCOLS = ("v12.stomp", "v11.stomp", "v10.stomp")
# Well over a frame's limit, so that a frame that is too large still gets its ERROR.
MAX_WEBSOCKET_MESSAGE_BYTES = 4 * 2**20
DRAIN_TIMEOUT_S = 2.0


@adapter
@contextlib.asynccontextmanager
async def serve_stomp(gateway: Gateway) -> AsyncIterator[None]:
    node = gateway.node
    shared = SharedState(
        node, Topics(node.bus), LiveViews(node.bus), Wakeups(node.bus), PendingHandshakes()
    )
    tcp_connections: set[Connection] = set()

    async def accept_websocket(websocket: Socket) -> ConnectionHandler:
        return partial(_handle_websocket, shared, websocket)

    async def handle_tcp(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Without heart-beats, nothing else would ever find that the client has vanished.
        with contextlib.suppress(OSError):
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        connection = Connection(shared, TcpLink(reader, writer), Session())
        tcp_connections.add(connection)
        try:
            with node.meter.connection():
                await connection.run()
        finally:
            tcp_connections.remove(connection)

    def accept_tcp(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        tasks.spawn(handle_tcp(reader, writer))

    gateway.endpoints["/stomp"] = Endpoint(
        accept_websocket, SUBPROTOCOLS, MAX_WEBSOCKET_MESSAGE_BYTES
    )
    async with Tasks() as tasks:
        address = (node.settings.listen_host, node.settings.stomp_port)
        options = listening_with(gateway.tls)
        server = await asyncio.start_server(accept_tcp, *address, backlog=1024, **options)
        try:
            yield
        finally:
            server.close()
            for connection in tcp_connections:
                connection.end(Unavailable("The server is restarting.", code="restarting"))
            await tasks.drain(DRAIN_TIMEOUT_S)


async def _handle_websocket(shared: SharedState, websocket: Socket) -> None:
    await Connection(shared, WebSocketLink(websocket), Session(MIN_BROWSER_INTERVAL_MS)).run()
