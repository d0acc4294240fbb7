"""Where a measure runs: its cluster, its tenants, and a meter on every process."""

import asyncio
import contextlib
import copy
import functools
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import psutil

from loadtest.bench.seeding import add_accounts
from smarthome.api import Api, Json
from smarthome.cluster.launcher import Cluster
from smarthome.cluster.throwaway import lower_priority, throwaway_cluster

T = TypeVar("T")


@dataclass(frozen=True)
class Tenant:
    token: str
    home_id: str
    devices: list[Json]


@dataclass
class CpuUse:
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def without_generator(self) -> float:
        return sum(used for name, used in self.seconds.items() if name != "generator")

    def per(self, operations: int) -> dict[str, float]:
        return {name: 1e6 * used / max(operations, 1) for name, used in self.seconds.items()}


class Testbed:
    def __init__(
        self, variables: Mapping[str, str], *, quick: bool, low_priority: bool = False
    ) -> None:
        self.quick = quick
        self.cleanup = contextlib.AsyncExitStack()
        self._variables = variables
        self._low_priority = low_priority
        self._prepared: dict[str, Any] = {}

    def scaled(self, full: int) -> int:
        """A count or a duration. `--quick` shrinks it, to check the benchmark itself."""
        return max(full // 10, 2) if self.quick else full

    @functools.cached_property
    def cluster(self) -> Cluster:
        """Started at its first use."""
        cluster = self.cleanup.enter_context(throwaway_cluster(self._variables))
        if self._low_priority:
            lower_priority(cluster)
        return cluster

    @property
    def url(self) -> str:
        return self.cluster.plan.public.url

    @property
    def database_url(self) -> str:
        return self.cluster.plan.database_url

    @property
    def device_url(self) -> str:
        return f"ws://127.0.0.1:{self.cluster.plan.public.gateway_port}/device"

    async def once(self, name: str, prepare: Callable[[], Awaitable[T]]) -> T:
        """Prepare something in the first run, and reuse it in the others."""
        if name not in self._prepared:
            self._prepared[name] = await prepare()
        prepared: T = self._prepared[name]
        return prepared

    async def api(self, token: str | None = None) -> Api:
        """The testbed's one client, acting with `token`."""
        shared = await self.once("api", lambda: self.cleanup.enter_async_context(Api(self.url)))
        acting = copy.copy(shared)
        acting.token = token
        return acting

    async def tenants(
        self, accounts: int, *, homes: int = 1, devices: int = 1, kind: str = "climate_sensor"
    ) -> list[Tenant]:
        """Make accounts with `homes` each, and `devices` in each home. Returns one per home."""

        async def add_homes(token: str) -> list[Tenant]:
            api, made = await self.api(token), []
            for _ in range(homes):
                home = await api.call("POST", "/homes", {"name": "Flat"})
                path, body = f"/homes/{home['id']}/devices", {"name": "Device", "type": kind}
                added = [await api.call("POST", path, body) for _ in range(devices)]
                made.append(Tenant(token, home["id"], added))
            return made

        tokens = await add_accounts(self.database_url, accounts)
        steps = (functools.partial(add_homes, token) for token in tokens)
        made = await gather_limited(steps, concurrency=16)
        return [tenant for of_account in made for tenant in of_account]

    def processes(self) -> dict[str, int]:
        return {node.name: node.pid for node in self.cluster.status() if node.pid}

    def resident_bytes(self, prefix: str = "") -> int:
        pids = [pid for name, pid in self.processes().items() if name.startswith(prefix)]
        return sum(psutil.Process(pid).memory_info().rss for pid in pids)

    @contextlib.contextmanager
    def cpu(self, processes: Mapping[str, int] | None = None) -> Iterator[CpuUse]:
        """Meter these processes, by default the cluster's, and this one as `generator`."""
        pids = self.processes() if processes is None else processes

        def read() -> dict[str, float]:
            own = {"generator": sum(psutil.Process().cpu_times()[:2])}
            return {name: _cpu_seconds(pid) for name, pid in pids.items()} | own

        use, before = CpuUse(), read()
        yield use
        use.seconds = {name: used - before[name] for name, used in read().items()}


def _cpu_seconds(pid: int) -> float:
    """With its children, living and dead: PostgreSQL works in those."""
    parent, total = psutil.Process(pid), 0.0
    for process in (parent, *parent.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


async def gather_limited(
    steps: Iterable[Callable[[], Awaitable[T]]], *, concurrency: int
) -> list[T]:
    semaphore = asyncio.Semaphore(concurrency)

    async def run_limited(step: Callable[[], Awaitable[T]]) -> T:
        async with semaphore:
            return await step()

    return await asyncio.gather(*map(run_limited, steps))
