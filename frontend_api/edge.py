"""What happens to every request: an id, a size limit, our headers and a log line."""

import logging
import time

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from smarthome_core.ids import new_id
from smarthome_core.logs import get_logger
from smarthome_core.node import Node

log = get_logger(__name__)

LARGEST_BODY_BYTES = 2**20
_RESPONSE_STARTS = ("http.response.start", "websocket.accept", "websocket.http.response.start")


class Edge:
    """Plain ASGI: Starlette's middleware base class costs more than a whole call on the bus."""

    def __init__(self, app: ASGIApp, node: Node) -> None:
        self._app = app
        self._node = node
        self._headers = [
            (b"x-served-by", node.name.encode()),
            (b"x-content-type-options", b"nosniff"),
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started_at = time.monotonic()
        # HAProxy keeps a request's id when it retries on another replica.
        given = self._node.settings.behind_proxy and Headers(scope=scope).get("x-request-id")
        request_id = scope["request_id"] = given or new_id()
        status = None
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > LARGEST_BODY_BYTES:
                raise HTTPException(413, f"body: must be at most {LARGEST_BODY_BYTES} bytes")
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] in _RESPONSE_STARTS:
                status = message.get("status", 101)
                message["headers"] = [
                    *message.get("headers", ()),
                    *self._headers,
                    (b"x-request-id", request_id.encode("latin-1")),
                ]
            await send(message)

        try:
            await self._app(scope, receive_within_limit, send_with_headers)
        finally:
            if scope["type"] == "http" and scope["path"].startswith("/api/"):
                self._record(scope, status, time.monotonic() - started_at)

    def _record(self, scope: Scope, status: int | None, seconds: float) -> None:
        self._node.meter.record(seconds)
        if log.isEnabledFor(logging.DEBUG):
            log.debug(
                "request",
                method=scope["method"],
                path=scope["path"],
                status=status,
                ms=round(seconds * 1000, 1),
                request_id=scope["request_id"],
            )
