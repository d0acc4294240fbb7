"""Starts and stops a gateway."""

import asyncio
import contextlib
import ssl
from collections.abc import AsyncIterator, Sequence
from functools import partial
from http import HTTPStatus
from typing import cast

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response
from websockets.typing import Subprotocol

from netty_gateway.devices.sessions import Sessions
from netty_gateway.downloads import SocketOrDownload
from netty_gateway.gateway import ADAPTERS, Gateway
from netty_gateway.handshakes import PendingHandshakes
from netty_gateway.proxies import INSTANCE_HEADER
from netty_gateway.sockets import Socket, keep_alive
from smarthome_core.bus.transport import Transport
from smarthome_core.discovery import import_modules
from smarthome_core.errors import PlatformError
from smarthome_core.handover import Handover
from smarthome_core.monitor import health_response
from smarthome_core.node import Node
from smarthome_core.settings import Settings
from smarthome_core.tasks import Tasks

# Long enough for HAProxy's health check to see that this gateway is leaving.
LAME_DUCK_S = 1.0
DRAIN_TIMEOUT_S = 3.0


@contextlib.asynccontextmanager
async def running(
    settings: Settings,
    transport: Transport,
    handover: Handover | None = None,
    tls: ssl.SSLContext | None = None,
) -> AsyncIterator[Node]:
    list(import_modules("netty_gateway"))
    node = Node("gateway", settings, transport)
    async with node.running(), Tasks() as tasks, contextlib.AsyncExitStack() as adapters:
        gateway = Gateway(node, Sessions(node, tasks), tls)
        for start in ADAPTERS:
            await adapters.enter_async_context(start(gateway))
        router = _Router(gateway)
        kind = partial(SocketOrDownload, handover=handover) if handover else Socket
        server = await serve(
            router.handle,
            settings.listen_host,
            settings.gateway_port,
            create_connection=cast(type[Socket], partial(kind, handshakes=PendingHandshakes())),
            process_request=router.process_request,
            process_response=router.add_served_by,
            select_subprotocol=router.select_subprotocol,
            compression=None,  # It would quadruple a connection's memory.
            ping_interval=None,
            max_queue=4,
            server_header=None,
            backlog=4096,
            ssl=tls,
        )
        tasks.spawn(keep_alive(lambda: cast(set[Socket], server.connections)))
        tasks.spawn(gateway.sessions.announce_periodically())
        try:
            yield node
        finally:
            node.draining = True
            await _drain(server, gateway, tasks)


async def _drain(server: Server, gateway: Gateway, tasks: Tasks) -> None:
    if gateway.node.settings.behind_proxy:
        await asyncio.sleep(LAME_DUCK_S)
    server.close(close_connections=False)
    for socket in cast(set[Socket], server.connections):
        tasks.spawn(socket.close_or_abort(CloseCode.SERVICE_RESTART, "restarting"))
    # Each handler first hands over the reports that it still holds.
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(server.wait_closed(), DRAIN_TIMEOUT_S)


class _Router:
    """Routes each handshake to its adapter."""

    def __init__(self, gateway: Gateway) -> None:
        self._node = gateway.node
        self._endpoints = gateway.endpoints
        self._proxies = gateway.proxies

    async def process_request(
        self, connection: ServerConnection, request: Request
    ) -> Response | None:
        socket, path = cast(Socket, connection), _path(request)
        if path == "/healthz":
            if self._node.settings.behind_proxy:
                for instance in request.headers.get_all(INSTANCE_HEADER):
                    self._proxies.note_check(socket.transport, instance)
                    if self._node.draining:  # HAProxy would cut the sockets of one that fails.
                        return socket.respond(HTTPStatus.NOT_FOUND, "leaving\n")
            return health_response(socket, not self._node.draining)
        if path == "/readyz":
            return health_response(socket, self._node.is_ready())
        if path not in self._endpoints:
            return socket.respond(HTTPStatus.NOT_FOUND, f"Try {' or '.join(self._endpoints)}.\n")
        endpoint = self._endpoints[path]
        socket.proxy = self._proxies.of(socket.transport)
        socket.protocol.max_message_size = endpoint.max_message_bytes
        try:
            socket.endpoint_handler = await endpoint.accept(socket)
        except PlatformError as error:
            if error.kind == "unauthenticated":
                response = socket.respond(HTTPStatus.UNAUTHORIZED, f"{error.message}\n")
                response.headers["WWW-Authenticate"] = "Bearer"
            else:
                response = socket.respond(HTTPStatus.SERVICE_UNAVAILABLE, f"{error.message}\n")
                response.headers["Retry-After"] = "1"
            return response
        socket.handshake_accepted()
        return None

    def add_served_by(
        self, _connection: ServerConnection, _request: Request, response: Response
    ) -> None:
        response.headers["X-Served-By"] = self._node.name

    def select_subprotocol(
        self, connection: ServerConnection, offered: Sequence[Subprotocol]
    ) -> Subprotocol | None:
        ours = self._endpoints[_path(connection.request)].subprotocols
        return next((Subprotocol(each) for each in ours if each in offered), None)

    async def handle(self, connection: ServerConnection) -> None:
        # The handshake's headers would stay for the connection's life, and take several KiB.
        for message in (connection.request, connection.response):
            if message:
                message.headers.clear()
        with self._node.meter.connection(), contextlib.suppress(ConnectionClosed):
            await cast(Socket, connection).endpoint_handler()


def _path(request: Request | None) -> str:
    return request.path.partition("?")[0] if request else ""
