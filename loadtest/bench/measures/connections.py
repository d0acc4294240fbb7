"""What 9,000 connected devices cost the gateways, and how soon they are back after a restart."""

import asyncio
import contextlib
import random
import time

import psutil
from websockets.exceptions import WebSocketException

from loadtest.bench.device_load import connected, open_device
from loadtest.bench.figures import Figure, measure
from loadtest.bench.stage import Stage
from loadtest.bench.yardsticks import yardstick
from smarthome.cluster.layout import GATEWAYS

LONGEST_RETRY_S = 4  # As in `smarthome.client`.
GIVE_UP_AFTER_S = 180


class _Crowd:
    """Devices that stay connected, retrying with jitter."""

    def __init__(self, url: str, tokens: list[str]) -> None:
        self.greeted: set[str] = set()
        self._url = url
        self._tokens = tokens

    async def stay(self, token: str) -> None:
        while True:
            await asyncio.sleep(random.uniform(0.5, LONGEST_RETRY_S))
            with contextlib.suppress(OSError, WebSocketException):
                socket = await open_device(self._url, token)
                self.greeted.add(token)
                try:
                    await socket.wait_closed()
                finally:
                    self.greeted.discard(token)
                    socket.transport.abort()

    async def all_back(self) -> None:
        async with asyncio.timeout(GIVE_UP_AFTER_S):
            while len(self.greeted) < len(self._tokens):
                await asyncio.sleep(0.1)


@measure("connections")
async def connections(stage: Stage) -> list[Figure]:
    tenants = await stage.once(
        "tenants", lambda: stage.tenants(stage.size(30), homes=10, devices=30)
    )
    tokens = [device["token"] for tenant in tenants for device in tenant.devices]
    async with yardstick("websocket") as (port, pid):
        before = psutil.Process(pid).memory_info().rss
        async with connected(f"ws://127.0.0.1:{port}/", tokens[:2000]) as sockets:
            bare = (psutil.Process(pid).memory_info().rss - before) / len(sockets)

    async def restart_gateways() -> None:
        await asyncio.to_thread(stage.cluster.stop, *GATEWAYS)
        await asyncio.to_thread(stage.cluster.start, *GATEWAYS)

    await restart_gateways()  # Python keeps the memory that an earlier run needed.
    empty = stage.resident_bytes("gateway")
    crowd = _Crowd(stage.device_url, tokens)
    async with asyncio.TaskGroup() as tasks:
        staying = [tasks.create_task(crowd.stay(token)) for token in tokens]
        await crowd.all_back()
        each = (stage.resident_bytes("gateway") - empty) / len(tokens)
        started_at = time.monotonic()
        await restart_gateways()
        await crowd.all_back()
        back_s = time.monotonic() - started_at
        for task in staying:
            task.cancel()
    return [
        Figure("Devices", len(tokens)),
        Figure("Bare server, each", bare / 1024, "KiB"),
        Figure("Gateways, each", each / 1024, "KiB", ("<=", 30)),
        Figure("All back after every gateway restarts", back_s, "s", ("<=", 60)),
    ]
