"""Starts and stops a web replica."""

import asyncio
import contextlib
import ssl
from collections.abc import AsyncIterator, Iterator
from typing import cast

import uvicorn
from starlette.types import Receive, Scope, Send
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from frontend_api.app import create_app
from frontend_api.middleware import TRANSPORT, is_download
from frontend_api.problems import problem_response
from smarthome_core.bus.transport import Transport
from smarthome_core.errors import NotFound
from smarthome_core.handover import Handover
from smarthome_core.node import Node
from smarthome_core.settings import Settings

# Longer than HAProxy keeps an idle connection, so that it never reuses one that we are closing.
KEEP_ALIVE_S = 3600
# Long enough for HAProxy's health check to see that this replica is leaving.
LAME_DUCK_S = 1
GRACEFUL_S = 5


class _OneWrite:
    """Joins a response's head to its body. Apart, each is a system call and wakes HAProxy."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head: bytes | None = None
        self._has_head = False

    def write(self, data: bytes) -> None:
        if self._has_head:
            head, self._head = self._head, None
            self._transport.write(head + data if head else data)
        else:
            self._head, self._has_head = data, True
            asyncio.get_running_loop().call_soon(self._flush)

    def is_closing(self) -> bool:
        return self._transport.is_closing()

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._head and not self.is_closing():
            self.write(b"")


class _Connection(HttpToolsProtocol):
    def on_headers_complete(self) -> None:
        cast(Scope, self.scope)[TRANSPORT] = self.transport
        super().on_headers_complete()
        if self.cycle and self.cycle.transport is self.transport:
            self.cycle.transport = cast(asyncio.Transport, _OneWrite(self.transport))

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        # HAProxy closes with a reset, after which uvicorn's idle timer would keep this in memory.
        if self.timeout_keep_alive_task:
            self.timeout_keep_alive_task.cancel()


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # Signals belong to whoever runs the service: it may share its process.

    def connection_for_downloads(self) -> asyncio.Protocol:
        """It came through the gateway's port, which must not become a way to the whole API."""

        async def only_downloads(scope: Scope, receive: Receive, send: Send) -> None:
            refusal = NotFound("This port serves only firmware images over HTTP.")
            app = self.config.loaded_app if is_download(scope) else problem_response(refusal)
            await app(scope, receive, send)

        connection = _Connection(self.config, self.server_state, app_state={})
        connection.app, connection.ws_protocol_class = only_downloads, None
        return connection


@contextlib.asynccontextmanager
async def running(
    settings: Settings,
    transport: Transport,
    handover: Handover | None = None,
    tls: ssl.SSLContext | None = None,
) -> AsyncIterator[Node]:
    handover = handover or Handover()
    node = Node("web", settings, transport)
    server = _Server(
        uvicorn.Config(
            create_app(node),
            host=settings.listen_host,
            port=settings.http_port,
            http=_Connection,
            ssl_context_factory=(lambda *_: tls) if tls else None,
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=settings.behind_proxy,
            forwarded_allow_ips="*",
            ws="websockets-sansio",
            ws_max_size=4096,
            ws_per_message_deflate=False,
            timeout_keep_alive=KEEP_ALIVE_S if settings.behind_proxy else 75,
            timeout_lame_duck=LAME_DUCK_S if settings.behind_proxy else 0,
            timeout_graceful_shutdown=GRACEFUL_S,
        )
    )
    async with node.running():
        serving = asyncio.create_task(server.serve())
        try:
            while not server.started:
                if (await asyncio.wait([serving], timeout=0.01))[0]:
                    break
            handover.new_protocol = server.connection_for_downloads
            yield node
        finally:
            handover.new_protocol = None
            node.draining = server.should_exit = True
            await serving
