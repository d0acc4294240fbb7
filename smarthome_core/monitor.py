"""The private port on which any process answers `/readyz` and `/metrics`."""

import contextlib
from collections.abc import AsyncIterator, Callable
from http import HTTPStatus

from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from smarthome_core import metrics
from smarthome_core.settings import Settings


def health_response(connection: ServerConnection, healthy: bool) -> Response:
    if healthy:
        return connection.respond(HTTPStatus.OK, "ok\n")
    return connection.respond(HTTPStatus.SERVICE_UNAVAILABLE, "not ready\n")


@contextlib.asynccontextmanager
async def monitoring(settings: Settings, is_ready: Callable[[], bool]) -> AsyncIterator[None]:
    async def answer(connection: ServerConnection, request: Request) -> Response:
        if request.path == "/readyz":
            return health_response(connection, is_ready())
        if request.path == "/metrics":
            response = connection.respond(HTTPStatus.OK, await metrics.scrape())
            del response.headers["Content-Type"]
            response.headers["Content-Type"] = metrics.MEDIA_TYPE
            return response
        return connection.respond(HTTPStatus.NOT_FOUND, "Try /readyz or /metrics.\n")

    if settings.monitor_port is None:
        yield
        return
    # Every request is answered as plain HTTP, so the WebSocket handler never runs.
    async with serve(
        ServerConnection.close, settings.listen_host, settings.monitor_port, process_request=answer
    ):
        yield
