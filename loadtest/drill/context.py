"""What a fault and its traffic share: the cluster, a new account, and the failed checks."""

import asyncio
import contextlib
import itertools
import math
import secrets
import time
from collections.abc import Awaitable, Callable
from typing import Any, Self

import httpx
from websockets.asyncio.client import connect

from loadtest.bench.seeding import run_sql
from loadtest.bench.testbed import Testbed
from loadtest.drill.requests import Requests
from smarthome.api import Api, Json
from smarthome.client import DeviceClient, SetHandler

HOMES = 3
WAIT_TIMEOUT_S = 60.0
POLL_INTERVAL_S = 0.1


class FaultContext:
    """`api` and `operator` retry, and are for setting up and auditing. Traffic uses `requests`."""

    def __init__(self, testbed: Testbed, api: Api, operator: Api, *, check_timings: bool) -> None:
        self.testbed = testbed
        self.cluster = testbed.cluster
        self.api = api
        self.operator = operator
        self.email = f"{secrets.token_hex(8)}@example.com"
        self.token = ""
        self.cleanup = contextlib.AsyncExitStack()
        """Closed after the audit."""
        self.home_ids: list[str] = []
        self.devices: dict[str, DeviceClient] = {}
        """The devices that stay connected, by id. None of them may ever be shown offline."""
        self.misses: list[str] = []
        self.timings: dict[str, float] = {}
        self.recovered_at = math.inf
        """No request sent after this may fail."""
        self._check_timings = check_timings
        self._device_count = itertools.count()

    async def __aenter__(self) -> Self:
        await self.api.sign_in(self.email, secrets.token_hex(), register_as="Drill")
        self.token = self.api.token or ""
        self.requests = Requests(self.cluster.plan.public.port, self.token)
        self.cleanup.callback(self.requests.close)
        self.home_ids = [await self.add_home() for _ in range(HOMES)]
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.cleanup.aclose()

    async def add_home(self) -> str:
        return str((await self.api.call("POST", "/homes", {"name": "Drill"}))["id"])

    async def add_device(self, kind: str, home_id: str | None = None) -> Json:
        """By default it goes to one of the shared homes, which the viewers watch."""
        home_id = home_id or self.home_ids[next(self._device_count) % HOMES]
        return await self.api.call(
            "POST", f"/homes/{home_id}/devices", {"name": kind, "type": kind}
        )

    async def connect_device(self, device: Json, on_set: SetHandler | None = None) -> DeviceClient:
        client = DeviceClient(self.testbed.device_url, device["token"], on_set=on_set)
        await (await self.cleanup.enter_async_context(client)).wait_connected()
        self.devices[device["id"]] = client
        return client

    def live_socket(self, home_id: str) -> connect:
        url = f"ws{self.testbed.url.removeprefix('http')}/api/v1/homes/{home_id}/live"
        headers = {"Authorization": f"Bearer {self.token}"}
        return connect(url, additional_headers=headers, proxy=None, ping_interval=None)

    async def download(self, job_id: str) -> str:
        async with httpx.AsyncClient(headers={"Authorization": f"Bearer {self.token}"}) as http:
            answer = await http.get(f"{self.testbed.url}/api/v1/jobs/{job_id}/result", timeout=30)
        return answer.raise_for_status().text

    async def sql(self, statement: str, **parameters: object) -> list[tuple[Any, ...]]:
        return await run_sql(self.testbed.database_url, statement, **parameters)

    async def start(self, *nodes: str) -> None:
        await asyncio.to_thread(self.cluster.start, *nodes)

    async def stop(self, *nodes: str) -> None:
        await asyncio.to_thread(self.cluster.stop, *nodes)

    async def kill(self, *nodes: str) -> None:
        await asyncio.gather(*(asyncio.to_thread(self.cluster.kill, node) for node in nodes))

    def expect(self, condition: object, description: str) -> None:
        if not condition:
            self.misses.append(f"Not so: {description}.")

    def record_timing(self, what: str, seconds: float, *, limit_s: float) -> None:
        self.timings[what] = round(seconds, 2)
        if self._check_timings and seconds >= limit_s:
            self.misses.append(f"{what}: {seconds:.1f} s, and the limit is {limit_s:g} s.")

    async def wait_until(
        self, description: str, condition: Callable[[], Awaitable[object]]
    ) -> float:
        """Wait for something to become true, and return the time at which it was."""
        deadline = time.monotonic() + WAIT_TIMEOUT_S
        while not await condition():
            if time.monotonic() > deadline:
                self.expect(False, description)
                break
            await asyncio.sleep(POLL_INTERVAL_S)
        return time.monotonic()

    async def devices_are_back(self) -> bool:
        return all(client.connected for client in self.devices.values())
