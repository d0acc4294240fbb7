"""A JSON-RPC link to a gateway that outlives its WebSockets."""

import asyncio
import functools
import logging
import random
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

import orjson
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from smarthome.client.clock import CloudClock
from smarthome.client.errors import Closed, Rejected, Replaced, Unauthorized
from smarthome.client.inbox import Handler, Inbox
from smarthome.client.outbox import Outbox, WhenFull

log = logging.getLogger("smarthome.client")

FIRST_RETRY_S = 0.5
LONGEST_RETRY_S = 4.0
OPEN_TIMEOUT_S = 10.0  # for the handshake, and again for `hello`
SEND_TIMEOUT_S = 30.0  # a gateway that reads nothing for this long is abandoned
RESEND_PAUSE_S = 0.5  # after an error that asks for a retry
STEADY_AFTER_S = 2.0  # a connection that lasted this long starts the retry delays afresh

CLOSE_REPLACED = 4001
CLOSE_REVOKED = 4003

Listener = Callable[[dict[str, Any]], None]


def retry_delays() -> Iterator[float]:
    """Random, so that the devices of a gateway that died do not all return at once."""
    ceiling = FIRST_RETRY_S
    while True:
        yield random.uniform(ceiling / 5, ceiling)
        ceiling = min(ceiling * 2, LONGEST_RETRY_S)


def device_endpoint(url: str) -> str:
    """Accept a gateway's address with or without `/device`."""
    parts = urlsplit(url)
    if parts.scheme not in ("ws", "wss") or not parts.hostname or parts.port == 0:
        raise ValueError("A gateway's address looks like ws://HOST:8081 or wss://HOST.")
    path = parts.path.rstrip("/").removesuffix("/device")
    return parts._replace(path=f"{path}/device").geturl()


@functools.cache
def system_tls() -> ssl.SSLContext:
    # Loading the CA certificates once per connection would dominate a large simulation.
    return ssl.create_default_context()


class Link:
    """Sends the outbox's requests until they are answered, and feeds the inbox."""

    def __init__(
        self,
        url: str,
        token: str,
        *,
        handlers: Mapping[str, Handler],
        on_hello: Listener,
        on_update: Listener,
        buffer_size: int,
        when_full: WhenFull,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        if not (token and token.isascii() and token.isprintable()):
            raise ValueError("A device token is one line of ASCII. Copy it again.")
        self.clock = CloudClock()
        self.outbox = Outbox(self.clock, buffer_size, when_full)
        self.last_problem: str | None = None
        self.url = device_endpoint(url)
        self.tls = (tls or system_tls()) if self.url.startswith("wss:") else None
        self.token = token
        self._on_hello, self._on_update = on_hello, on_update
        self._inbox = Inbox(handlers, self._send)
        self._socket: ClientConnection | None = None
        self._paused_until = 0.0

    @property
    def connected(self) -> bool:
        return self._socket is not None

    async def run(self) -> Closed:
        """Stay connected until cancelled, or until retrying cannot help; then return why."""
        reason = Closed("The client is closed.")
        try:
            await self._keep_connecting()
        except Closed as final:
            reason = final
        finally:
            self.outbox.close(reason)
            await self._inbox.close()
        return reason

    async def _keep_connecting(self) -> None:
        delays = retry_delays()
        while True:
            try:
                async with self._connect() as socket:
                    opened_at = time.monotonic()
                    try:
                        await self._run_session(socket)
                    except asyncio.CancelledError:
                        await socket.close()  # or the library would report an internal error
                        raise
                    finally:
                        if time.monotonic() - opened_at >= STEADY_AFTER_S:
                            delays = retry_delays()
            except (OSError, EOFError, WebSocketException) as problem:
                _raise_if_final(problem)
                self.last_problem = str(problem) or "no answer in time"
                log.info("No connection to the gateway (%s); trying again.", self.last_problem)
            await asyncio.sleep(next(delays))

    def _connect(self) -> connect:
        return connect(
            self.url,
            additional_headers={"Authorization": f"Bearer {self.token}"},
            ssl=self.tls,
            compression=None,  # it would take four times the memory of the connection itself
            open_timeout=OPEN_TIMEOUT_S,
            close_timeout=1,
        )

    async def _run_session(self, socket: ClientConnection) -> None:
        async with asyncio.timeout(OPEN_TIMEOUT_S):
            while (message := _parse(await socket.recv())).get("method") != "hello":
                pass
        hello = _params(message)
        if isinstance(hello.get("time"), int | float):
            self.clock.set(hello["time"])
        else:
            self.clock.set(time.time())
        self.outbox.rewind()
        self._socket, self.last_problem = socket, None
        writer = asyncio.create_task(self._write_requests())
        try:
            self._on_hello(hello)
            while True:
                self._dispatch(_parse(await socket.recv()))
        finally:
            self._socket = None
            writer.cancel()
            if socket.transport.get_write_buffer_size():
                socket.transport.abort()  # a polite close would wait for the buffer to drain

    def _dispatch(self, message: dict[str, Any]) -> None:
        message_id, method = message.get("id"), message.get("method")
        if isinstance(method, str):
            if isinstance(message_id, str | int):
                self._inbox.receive(message_id, method, _params(message))
            elif method == "update":
                self._on_update(_params(message))
        elif isinstance(error := message.get("error"), dict):
            self._handle_error(message_id, error)
        elif isinstance(message_id, int) and "result" in message:
            self.outbox.succeed(message_id, message["result"])

    def _handle_error(self, request_id: object, error: dict[str, Any]) -> None:
        rejected = Rejected(error)
        if not isinstance(request_id, int):
            log.warning("The cloud could not read a message: %s", rejected)
        elif isinstance(rejected.data, dict) and rejected.data.get("retry"):
            self._paused_until = time.monotonic() + RESEND_PAUSE_S
            self.outbox.send_again(request_id)
        else:
            log.warning("The cloud rejected a message: %s", rejected)
            self.outbox.fail(request_id, rejected)

    async def _write_requests(self) -> None:
        while True:
            await self.outbox.wait_for_unsent()
            if (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            if frame := self.outbox.take_unsent():
                await self._send(frame)

    async def _send(self, frame: bytes) -> None:
        """Send if connected. A frame that is lost here is sent, or asked for, again."""
        if (socket := self._socket) is None:
            return
        try:
            async with asyncio.timeout(SEND_TIMEOUT_S):
                await socket.send(frame, text=True)
        except TimeoutError:
            # Pings cannot notice this: their timer starts only once the write buffer drains.
            socket.transport.abort()
        except ConnectionClosed:
            pass  # the reader sees it too, and reconnects


def _raise_if_final(problem: Exception) -> None:
    if isinstance(problem, InvalidStatus) and problem.response.status_code == 401:
        raise Unauthorized(
            "The cloud does not know this device token. Copy it again, or make a new one."
        )
    if isinstance(problem, ConnectionClosed) and problem.rcvd is not None:
        if problem.rcvd.code == CLOSE_REVOKED:
            raise Unauthorized("The device was deleted, or its token was replaced by a new one.")
        if problem.rcvd.code == CLOSE_REPLACED:
            raise Replaced("Another program connected with this device token and took over.")
        if problem.rcvd.code == 1009:
            # Sending the same frame again would be cut off again, for ever.
            raise Closed("A message was larger than the gateway accepts.")


def _parse(frame: str | bytes) -> dict[str, Any]:
    try:
        message = orjson.loads(frame)
    except orjson.JSONDecodeError:
        message = None
    if isinstance(message, dict):
        return message
    log.warning("Skipped a frame that is not a JSON object.")
    return {}


def _params(message: dict[str, Any]) -> dict[str, Any]:
    params = message.get("params")
    return params if isinstance(params, dict) else {}
