"""What happens to every request: an id, limits on its body, our headers, and a record."""

import functools
import logging
import time
from itertools import accumulate

from prometheus_client import Counter, Histogram
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from smarthome_core.ids import new_id
from smarthome_core.logs import get_logger
from smarthome_core.messages.firmware import IMAGES_PATH
from smarthome_core.metrics import BUCKETS_S
from smarthome_core.node import Node

log = get_logger(__name__)

ETAG = "etag"
"""In the scope of a request that has one for its response."""
STREAMS_BODY = "streams_body"
"""In the scope of a request whose route limits the body itself, and never holds all of it."""
TRANSPORT = "transport"
"""In each request's scope: its connection, which ASGI gives no way to tune or to break."""
MCP_PATH = "/mcp"
MAX_BODY_BYTES = 2**20
MAX_JSON_DEPTH = 32
MAX_REQUESTS = 400
# Below our own limit, because HAProxy counts for all replicas together and they are never even.
PROXY_SHARE = 0.8

REQUEST_SECONDS = Histogram(
    "smarthome_request_seconds",
    "An API request's time in a web replica.",
    ["route"],
    buckets=BUCKETS_S,
)
RESPONSES = Counter("smarthome_responses", "API responses, by HTTP status.", ["status"])
for _status in (200, 429, 500, 503):
    RESPONSES.labels(_status)  # Prometheus sees no increase in a series that starts at 1.

_histogram_of = functools.cache(REQUEST_SECONDS.labels)
_counter_of = functools.cache(RESPONSES.labels)

_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))
_RESPONSE_STARTS = ("http.response.start", "websocket.accept", "websocket.http.response.start")


class RequestMiddleware:
    """Plain ASGI: Starlette's middleware base class costs more than a whole call on the bus."""

    def __init__(self, app: ASGIApp, node: Node) -> None:
        self._app = app
        self._node = node
        self._requests_under_way = 0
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
        body = bytearray()

        async def receive_within_limit() -> Message:
            message = await receive()
            if message["type"] == "http.request" and STREAMS_BODY not in scope:
                body.extend(message.get("body", b""))
                _check_body(scope, body, whole=not message.get("more_body"))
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
                if etag := scope.get(ETAG):
                    message["headers"].append((b"etag", etag.encode()))
                if given:
                    message["headers"].append((b"x-max-requests", b"%d" % self._max_requests()))
            await send(message)

        is_call = scope["type"] == "http" and scope["path"].startswith(("/api/", MCP_PATH))
        # A transfer takes as long as its client likes, and HAProxy does not count it either.
        counts = is_call and not _is_transfer(scope)
        self._requests_under_way += counts
        try:
            await self._app(scope, receive_within_limit, send_with_headers)
        finally:
            if is_call:
                _counter_of(status or 500).inc()
            if counts:
                self._requests_under_way -= 1
                self._record(scope, status, time.monotonic() - started_at)

    def _max_requests(self) -> int:
        """How many HAProxy should let in for each replica. It refuses far more cheaply than we do.

        Those that wait for a device, or behind their own client, take no worker's time.
        """
        caller = self._node.bus.caller
        waiting = max(self._requests_under_way - caller.calls_under_way, 0)
        return min(int(PROXY_SHARE * caller.limit.calls) + waiting, MAX_REQUESTS)

    def _record(self, scope: Scope, status: int | None, seconds: float) -> None:
        self._node.meter.record(seconds)
        _histogram_of(getattr(scope.get("route"), "name", "none")).observe(seconds)
        if log.is_enabled_for(logging.DEBUG):
            log.debug(
                "request",
                method=scope["method"],
                path=scope["path"],
                status=status,
                ms=round(seconds * 1000, 1),
                request_id=scope["request_id"],
            )


def is_download(scope: Scope) -> bool:
    path: str = scope["path"]
    return scope["method"] == "GET" and path.endswith("/image") and path.startswith(IMAGES_PATH)


def _is_transfer(scope: Scope) -> bool:
    return is_download(scope) or (scope["method"] == "POST" and scope["path"].endswith("/firmware"))


def _check_body(scope: Scope, body: bytearray, *, whole: bool) -> None:
    if len(body) > MAX_BODY_BYTES:
        raise HTTPException(413, f"The body must be at most {MAX_BODY_BYTES:,} bytes.")
    if (
        whole
        and body.count(b"[") + body.count(b"{") > MAX_JSON_DEPTH
        and "json" in Headers(scope=scope).get("content-type", "").lower()
        and json_depth(bytes(body)) > MAX_JSON_DEPTH
    ):
        raise HTTPException(400, f"The body must be at most {MAX_JSON_DEPTH} levels deep.")


def json_depth(text: bytes) -> int:
    """Measure it without parsing, since a parser recurses once for each level."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    outside_strings = b"".join(unescaped.split(b'"')[::2])
    steps = outside_strings.translate(_DEPTH_STEPS, _ALL_BUT_BRACKETS)
    return max(accumulate(memoryview(steps).cast("b")), default=0)
