"""STOMP's two doors: its TCP port, and `/stomp` on the gateway's WebSocket port."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator
from functools import partial

from netty_gateway.gateway import Conversation, Endpoint, Gateway, adapter
from netty_gateway.sockets import Lobby, Socket
from netty_gateway.stomp.bells import Bells
from netty_gateway.stomp.connection import Connection, Shared
from netty_gateway.stomp.heartbeats import SHORTEST_FROM_BROWSERS_MS
from netty_gateway.stomp.links import TcpLink, WebSocketLink
from netty_gateway.stomp.session import Session
from netty_gateway.stomp.topics import Topics
from smarthome_core.errors import Unavailable
from smarthome_core.live import LiveViews
from smarthome_core.tasks import Tasks

SUBPROTOCOLS = ("v12.stomp", "v11.stomp", "v10.stomp")
# Well over a frame's limit, so that a frame that is too large still gets its ERROR.
LARGEST_WEBSOCKET_MESSAGE_BYTES = 4 * 2**20
DRAIN_S = 2.0


@adapter
@contextlib.asynccontextmanager
async def serve_stomp(gateway: Gateway) -> AsyncIterator[None]:
    node = gateway.node
    shared = Shared(node, Topics(node.bus), LiveViews(node.bus), Bells(node.bus), Lobby())
    on_tcp: set[Connection] = set()

    async def admit(websocket: Socket) -> Conversation:
        return partial(_converse, shared, websocket)

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # Without heart-beats, nothing else would ever find that the client has vanished.
        with contextlib.suppress(OSError):
            writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        connection = Connection(shared, TcpLink(reader, writer), Session())
        on_tcp.add(connection)
        try:
            with node.meter.connection():
                await connection.run()
        finally:
            on_tcp.remove(connection)

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        tasks.spawn(converse(reader, writer))

    gateway.endpoints["/stomp"] = Endpoint(admit, SUBPROTOCOLS, LARGEST_WEBSOCKET_MESSAGE_BYTES)
    async with Tasks() as tasks:
        address = (node.settings.listen_host, node.settings.stomp_port)
        server = await asyncio.start_server(accept, *address, backlog=1024)
        try:
            yield
        finally:
            server.close()
            for connection in on_tcp:
                connection.end(Unavailable("The server is restarting.", code="restarting"))
            await tasks.drain(DRAIN_S)


async def _converse(shared: Shared, websocket: Socket) -> None:
    await Connection(shared, WebSocketLink(websocket), Session(SHORTEST_FROM_BROWSERS_MS)).run()
