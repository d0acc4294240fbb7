"""A home of 30 devices with a year of readings: its disk, charts, export, backup and restore."""

import asyncio
import contextlib
import functools
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import psutil

from loadtest.bench.figures import Figure, measure, percentile
from loadtest.bench.seeding import add_history, copy_history, run_sql, until_compacted
from loadtest.bench.testbed import Tenant, Testbed
from smarthome.api import Api

DEVICES = 30
DAYS = 365
REPEATS = 15
CHARTS_AT_ONCE = 12
PROPERTIES = [
    {"key": "temperature", "kind": "number", "unit": "°C"},
    {"key": "co2", "kind": "number", "unit": "ppm"},
    {"key": "energy", "kind": "number", "unit": "kWh", "meaning": "energy"},
]

_HAS_BLOCKS = "SELECT 1 FROM reading_blocks LIMIT 1"
_DISK = """
    SELECT sum(pg_total_relation_size(oid)) FROM pg_class
    WHERE relkind = 'r' AND relname LIKE 'reading%'
"""


class _Cost(NamedTuple):
    seconds: float
    peak_mb: float


class _Home:
    def __init__(self, testbed: Testbed, tenant: Tenant, api: Api) -> None:
        self.testbed, self.tenant, self.api = testbed, tenant, api
        self.ids: list[str] = []
        self.days = testbed.scaled(DAYS)
        self.readings_each = self.days * 24 * 60
        self.readings = DEVICES * self.readings_each

    async def fill_first_device(self) -> Figure:
        """From rows, as the workers migrate a history in format 0001."""
        kind = {"key": "room", "name": "Room", "properties": PROPERTIES}
        await self.api.call("POST", "/device-types", kind)
        path, body = f"/homes/{self.tenant.home_id}/devices", {"name": "Device", "type": "room"}
        self.ids = [(await self.api.call("POST", path, body))["id"] for _ in range(DEVICES)]
        url = self.testbed.database_url
        await add_history(url, self.ids[:1], self.readings_each, rising="energy")
        while not await run_sql(url, _HAS_BLOCKS):
            await asyncio.sleep(0.2)
        [(left,)] = await run_sql(url, "SELECT count(*) FROM readings")
        started_at = time.monotonic()
        await until_compacted(url)
        return Figure("Compaction of one device", left / (time.monotonic() - started_at), "/s")

    async def day_chart(self) -> None:
        await self._read("history", 288, property="co2", step_s=300, **self._since(1))

    async def year_chart(self) -> None:
        await self._read("history", self.days, property="co2", step="day", **self._since(self.days))

    async def year_of_energy(self) -> None:
        first = self._since(self.days)["from"][:10]
        await self._read("energy", self.days, limit=1000, **{"from": first})

    async def export(self, days: int) -> int:
        """Return the file's size."""
        path = f"/homes/{self.tenant.home_id}/exports"
        job = await self.api.call("POST", path, self._since(days))
        while not job["finished_at"]:
            await asyncio.sleep(0.2)
            job = await self.api.call("GET", f"/jobs/{job['id']}")
        url, size, lines = f"{self.testbed.url}/api/v1/jobs/{job['id']}/result", 0, 0
        headers = {"Authorization": f"Bearer {self.tenant.token}"}
        async with (
            httpx.AsyncClient(headers=headers, trust_env=False) as client,
            client.stream("GET", url) as response,
        ):
            async for chunk in response.aiter_bytes():
                size, lines = size + len(chunk), lines + chunk.count(b"\n")
        if days > self.days and lines != 1 + self.readings:
            raise RuntimeError(f"The export has {lines} lines: {job}")
        return size

    async def _read(self, what: str, at_least: int, **query: Any) -> None:
        items = await self.api.items(f"/devices/{self.ids[0]}/{what}", query)
        if len(items) < at_least:
            raise RuntimeError(f"The {what} has only {len(items)} items.")

    def _since(self, days: int) -> dict[str, str]:
        return {"from": (datetime.now(UTC) - timedelta(days=days)).isoformat()}


async def _time_ms(action: Callable[[], Awaitable[object]]) -> float:
    started_at = time.perf_counter()
    await action()
    return 1000 * (time.perf_counter() - started_at)


async def _charts(home: _Home, among: str) -> list[Figure]:
    reads = (home.day_chart, home.year_chart, home.year_of_energy)
    rounds = [[await _time_ms(read) for read in reads] for _ in range(REPEATS)]
    day, year, energy = map(statistics.median, zip(*rounds, strict=True))
    allowed = round(2 * day + 100)
    return [
        Figure(f"Day's chart, {among}", day, "ms"),
        Figure(f"Year's chart, {among}", year, "ms", ("<=", allowed)),
        Figure(f"Year of energy, {among}", energy, "ms", ("<=", allowed)),
    ]


async def _commands_beside_charts(home: _Home) -> Figure:
    [other] = await home.testbed.tenants(1, kind="light")
    api, path = await home.testbed.api(other.token), f"/devices/{other.devices[0]['id']}/commands"
    command = functools.partial(api.call, "POST", path, {"set": {"on": True}})
    times: list[float] = []
    for _ in range(3):
        charts = asyncio.gather(*(home.year_chart() for _ in range(CHARTS_AT_ONCE)))
        while not charts.done():
            times.append(await _time_ms(command))
        await charts
    name = f"Another's command beside {CHARTS_AT_ONCE} year charts, p99"
    return Figure(name, percentile(times, 0.99), "ms", ("<", 500))


async def _cost(task: asyncio.Future[Any], pids: list[int]) -> _Cost:
    started_at, peak, processes = time.monotonic(), 0, [psutil.Process(pid) for pid in pids]
    while not task.done():
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in processes))
        await asyncio.wait([task], timeout=0.1)
    return _Cost(time.monotonic() - started_at, peak / 1e6)


async def _exports(home: _Home) -> list[Figure]:
    processes = home.testbed.processes().items()
    pids = [pid for name, pid in processes if name.startswith(("worker", "web"))]
    costs, sizes_mb = [], []
    # Three short ones, so that every replica has served one before the long one is compared.
    for days in (3, 3, 3, home.days + 1):
        export = asyncio.create_task(home.export(days))
        costs.append(await _cost(export, pids))
        sizes_mb.append(await export / 1e6)
    growth = (costs[-1].peak_mb - costs[-2].peak_mb) / (sizes_mb[-1] - sizes_mb[-2])
    return [
        Figure("Export and download", home.readings / costs[-1].seconds, "readings/s"),
        # Holding the file anywhere would make this 1 or more.
        Figure("Memory added per MB more of it", growth, "MB", ("<=", 0.2)),
    ]


async def _backup_and_restore(home: _Home) -> list[Figure]:
    other, figures = Testbed({}, quick=home.testbed.quick), []
    async with other.cleanup:
        file = Path(other.cleanup.enter_context(tempfile.TemporaryDirectory())) / "home.backup"
        for command, testbed in (("backup", home.testbed), ("restore", other)):
            arguments = (command, file, "--data-dir", testbed.cluster.plan.data_dir)
            process = await asyncio.create_subprocess_exec(
                sys.executable, "-m", "smarthome", *arguments, stdout=asyncio.subprocess.DEVNULL
            )
            cost = await _cost(asyncio.create_task(process.wait()), [process.pid])
            if process.returncode:
                raise RuntimeError(f"The {command} failed.")
            figures += [
                Figure(command.title(), home.readings / cost.seconds, "readings/s"),
                Figure(f"{command.title()}, memory", cost.peak_mb, "MB", ("<=", 200)),
            ]
    return figures


async def _one_run(testbed: Testbed) -> list[Figure]:
    [tenant] = await testbed.tenants(1, devices=0)
    home = _Home(testbed, tenant, await testbed.api(tenant.token))
    figures = [await home.fill_first_device(), *await _charts(home, "alone")]
    await copy_history(testbed.database_url, home.ids[0], home.ids[1:])
    [(disk,)] = await run_sql(testbed.database_url, _DISK)
    return [
        *figures,
        *await _charts(home, f"among {DEVICES} devices"),
        await _commands_beside_charts(home),
        Figure("Disk for a reading", float(disk) / home.readings, "bytes", ("<=", 80)),
        *await _backup_and_restore(home),
        *await _exports(home),
    ]


@measure("history")
async def history(testbed: Testbed) -> list[Figure]:
    """A cluster for each run: a process keeps memory that it once took, which would hide growth."""
    fresh = Testbed({}, quick=testbed.quick)
    async with fresh.cleanup:
        return await _one_run(fresh)
