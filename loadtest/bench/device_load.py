"""Many devices: plugs that behave, and sensors that report as fast as they are acknowledged."""

import asyncio
import contextlib
import functools
import itertools
import random
import secrets
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field

import orjson
from websockets.asyncio.client import ClientConnection, connect

from loadtest.bench.testbed import gather_limited
from loadtest.stats import REPORT_EVERY_S
from smarthome_core.tasks import Tasks


async def open_device(url: str, token: str) -> ClientConnection:
    socket = await connect(
        f"{url}?token={token}", proxy=None, compression=None, ping_interval=None, open_timeout=30
    )
    await socket.recv()  # hello
    return socket


@contextlib.asynccontextmanager
async def connected(url: str, tokens: Sequence[str]) -> AsyncIterator[list[ClientConnection]]:
    steps = (functools.partial(open_device, url, token) for token in tokens)
    sockets = await gather_limited(steps, concurrency=200)
    try:
        yield sockets
    finally:
        for socket in sockets:
            socket.transport.abort()


async def confirm_commands(socket: ClientConnection) -> None:
    while True:
        message = orjson.loads(await socket.recv(decode=False))
        if message.get("method") == "set":
            answer = {"id": message["id"], "result": {"state": message["params"]["state"]}}
            await socket.send(orjson.dumps(answer), text=True)


@contextlib.asynccontextmanager
async def plugs(url: str, tokens: Sequence[str]) -> AsyncIterator[None]:
    """Like Locust's: each confirms commands, and reports on a schedule, answered or not."""

    async def report(socket: ClientConnection, number: int) -> None:
        state = {"on": True, "power": round(random.uniform(55, 65), 1), "energy": number / 1e6}
        message = {"id": number, "method": "report", "params": {"state": state}}
        await socket.send(orjson.dumps(message), text=True)

    async def report_in_turn() -> None:
        started_at = time.monotonic()
        for number, socket in enumerate(itertools.cycle(sockets)):
            due_at = started_at + number * REPORT_EVERY_S / len(sockets)
            if (early_s := due_at - time.monotonic()) > 0:
                await asyncio.sleep(early_s)
            await report(socket, number)

    async with connected(url, tokens) as sockets, Tasks() as tasks:
        for socket in sockets:
            await report(socket, 0)
        await asyncio.gather(*(socket.recv() for socket in sockets))
        for socket in sockets:
            tasks.spawn(confirm_commands(socket))
        tasks.spawn(report_in_turn())
        yield


@dataclass
class Flood:
    seconds: float = 0
    waits_ms: list[float] = field(default_factory=list)
    """For each acknowledged report, in order."""

    @property
    def per_s(self) -> float:
        return len(self.waits_ms) / self.seconds


async def flood(sockets: Sequence[ClientConnection], seconds: float) -> Flood:
    """Each device keeps one report of three values unanswered, so no backlog can build up."""
    result, boot = Flood(), secrets.token_hex(4)
    started_at = time.monotonic()

    async def keep_reporting(socket: ClientConnection) -> None:
        seq = 0
        while (now := time.monotonic()) < started_at + seconds:
            seq += 1
            state = {"temperature": 21.5, "humidity": 40 + seq % 9, "co2": random.randint(400, 999)}
            params = {"state": state, "boot": boot, "seq": seq}
            message = {"jsonrpc": "2.0", "id": seq, "method": "report", "params": params}
            await socket.send(orjson.dumps(message), text=True)
            if "result" not in (answer := orjson.loads(await socket.recv(decode=False))):
                raise RuntimeError(f"A report was refused: {answer}")
            result.waits_ms.append(1000 * (time.monotonic() - now))

    await asyncio.gather(*map(keep_reporting, sockets))
    result.seconds = time.monotonic() - started_at
    return result
