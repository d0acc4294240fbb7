"""An HTTP load generator that costs little, since it shares its cores with what it measures."""

import asyncio
import itertools
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import httptools
import orjson

from loadtest.bench.testbed import Tenant

MAX_CONNECTIONS = 4000


def request(method: str, path: str, token: str, body: object = None) -> bytes:
    head = f"{method} /api/v1{path} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {token}\r\n"
    if body is None:
        return f"{head}\r\n".encode()
    content = orjson.dumps(body)
    head += f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
    return head.encode() + content


def device_reads(tenants: Sequence[Tenant]) -> list[bytes]:
    return [request("GET", f"/devices/{d['id']}", t.token) for t in tenants for d in t.devices]


class Connection(asyncio.Protocol):
    """One request at a time. A lost connection answers with status 0."""

    def __init__(self) -> None:
        self.body = b""
        self.has_retry_after = False
        self._parser = httptools.HttpResponseParser(cast(Any, self))
        self._answer: asyncio.Future[int] | None = None

    @classmethod
    async def open(cls, port: int) -> "Connection":
        return (await asyncio.get_running_loop().create_connection(cls, "127.0.0.1", port))[1]

    def send(self, message: bytes) -> asyncio.Future[int]:
        self.body, self.has_retry_after = b"", False
        self._answer = asyncio.get_running_loop().create_future()
        if self.transport.is_closing():
            self._finish(0)
        else:
            self.transport.write(message)
        return self._answer

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_header(self, name: bytes, _value: bytes) -> None:
        if name.lower() == b"retry-after":
            self.has_retry_after = True

    def on_body(self, part: bytes) -> None:
        self.body += part

    def on_message_complete(self) -> None:
        self._finish(self._parser.get_status_code())

    def connection_lost(self, _error: Exception | None) -> None:
        self._finish(0)

    def _finish(self, status: int) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result(status)


@dataclass
class HttpResults:
    seconds: float = 0
    success_ms: list[float] = field(default_factory=list)
    failure_ms: list[float] = field(default_factory=list)
    statuses: Counter[int] = field(default_factory=Counter)

    def add(self, status: int, due_at: float) -> None:
        self.statuses[status] += 1
        times = self.success_ms if 200 <= status < 300 else self.failure_ms
        times.append(1000 * (time.monotonic() - due_at))

    @property
    def per_s(self) -> float:
        return len(self.success_ms) / self.seconds


async def closed_loop(
    port: int, messages: Sequence[bytes], *, connections: int, seconds: float
) -> HttpResults:
    """Each connection sends its next request as soon as the last one is answered."""
    results, next_messages = HttpResults(), itertools.cycle(messages)
    opened = [await Connection.open(port) for _ in range(connections)]
    started_at = time.monotonic()

    async def keep_sending(connection: Connection) -> None:
        while (now := time.monotonic()) < started_at + seconds:
            results.add(status := await connection.send(next(next_messages)), now)
            if status == 0:
                break
        connection.transport.close()

    await asyncio.gather(*map(keep_sending, opened))
    results.seconds = time.monotonic() - started_at
    return results


async def open_loop(
    port: int,
    messages: Sequence[bytes],
    *,
    per_s: float,
    seconds: float,
    open_first: int = 0,
    on_answer: Callable[[bytes, int, Connection, float], None] | None = None,
) -> HttpResults:
    """Does not wait for answers, and times each from when it was due.

    A request that finds `MAX_CONNECTIONS` busy is not sent, and counts as status -1.
    Opening thousands on the way would put the generator itself behind: see `open_first`.
    `on_answer` gets each request, its status, its connection and the time when it was due.
    """
    results, next_messages = HttpResults(), itertools.cycle(messages)
    idle = [await Connection.open(port) for _ in range(open_first)]
    busy = 0

    async def send(due_at: float) -> None:
        nonlocal busy
        while idle and idle[-1].transport.is_closing():
            idle.pop()
        connection = idle.pop() if idle else await Connection.open(port)
        results.add(status := await connection.send(message := next(next_messages)), due_at)
        if on_answer:
            on_answer(message, status, connection, due_at)
        busy -= 1
        if not connection.transport.is_closing():
            idle.append(connection)

    started_at = time.monotonic()
    async with asyncio.TaskGroup() as tasks:
        for number in range(int(per_s * seconds)):
            due_at = started_at + number / per_s
            if (early_s := due_at - time.monotonic()) > 0.001:
                await asyncio.sleep(early_s)
            if busy < MAX_CONNECTIONS:
                busy += 1
                tasks.create_task(send(due_at))
            else:
                results.statuses[-1] += 1
    results.seconds = time.monotonic() - started_at
    for connection in idle:
        connection.transport.close()
    return results
