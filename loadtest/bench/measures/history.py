"""A month's chart as the database grows tenfold, and an export's memory as its length does."""

import asyncio
import statistics
import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import httpx
import psutil

from loadtest.bench.figures import Figure, measure
from loadtest.bench.seeding import add_history
from loadtest.bench.testbed import Tenant, Testbed

MINUTES_IN_MONTH = 30 * 24 * 60
CHARTS = 30


class _Export(NamedTuple):
    file_mb: float
    peak_mb: float
    """The most that the workers and web replicas held together, while writing and serving it."""


async def _home_with_history(testbed: Testbed, devices: int) -> Tenant:
    [tenant] = await testbed.tenants(1, devices=devices)
    await add_history(
        testbed.database_url,
        [each["id"] for each in tenant.devices],
        testbed.scaled(MINUTES_IN_MONTH),
    )
    return tenant


async def _chart(testbed: Testbed, name: str, tenant: Tenant) -> Figure:
    api, times = await testbed.api(tenant.token), []
    path = f"/devices/{tenant.devices[0]['id']}/history"
    month_ago = datetime.now(UTC) - timedelta(days=31)
    query = {"property": "co2", "step_s": 3600, "from": month_ago.isoformat()}
    with testbed.cpu() as cpu:
        for _ in range(CHARTS):
            started_at = time.perf_counter()
            points = await api.items(path, query)
            times.append(1000 * (time.perf_counter() - started_at))
            if len(points) < testbed.scaled(MINUTES_IN_MONTH) // 60:
                raise RuntimeError(f"The chart has only {len(points)} points.")
    return Figure(name, statistics.median(times), "ms", cpu_us=cpu.per(CHARTS))


async def _exported_bytes(testbed: Testbed, tenant: Tenant) -> int:
    api = await testbed.api(tenant.token)
    job = await api.call("POST", f"/homes/{tenant.home_id}/exports")
    while not job["finished_at"]:
        await asyncio.sleep(0.2)
        job = await api.call("GET", f"/jobs/{job['id']}")
    url, lines = f"{testbed.url}/api/v1/jobs/{job['id']}/result", 0
    headers = {"Authorization": f"Bearer {tenant.token}"}
    async with (
        httpx.AsyncClient(headers=headers, trust_env=False) as client,
        client.stream("GET", url) as response,
    ):
        size = 0
        async for chunk in response.aiter_bytes():
            size, lines = size + len(chunk), lines + chunk.count(b"\n")
    if lines != 1 + len(tenant.devices) * testbed.scaled(MINUTES_IN_MONTH):
        raise RuntimeError(f"The export has {lines} lines: {job}")
    return size


async def _export(testbed: Testbed, tenant: Tenant) -> _Export:
    processes = [
        psutil.Process(pid)
        for name, pid in testbed.processes().items()
        if name.startswith(("worker", "web"))
    ]
    export, peak = asyncio.create_task(_exported_bytes(testbed, tenant)), 0
    while not export.done():
        peak = max(peak, sum(each.memory_info().rss for each in processes))
        await asyncio.wait([export], timeout=0.02)
    return _Export(await export / 1e6, peak / 1e6)


async def _one_run(testbed: Testbed) -> list[Figure]:
    small = await _home_with_history(testbed, 2)
    usual = await _chart(testbed, "Month's chart, 2 devices", small)
    # Its readings lie among those of 17 other devices, as they would have arrived.
    large = await _home_with_history(testbed, 18)
    tenfold = await _chart(testbed, "Month's chart, 20 devices", large)
    # Three, so that every replica has served one before the long export is compared with them.
    short = max([await _export(testbed, small) for _ in range(3)], key=lambda each: each.peak_mb)
    long = await _export(testbed, large)
    growth = (long.peak_mb - short.peak_mb) / (long.file_mb - short.file_mb)
    return [
        usual,
        tenfold,
        Figure("Times the usual", tenfold.value / usual.value, target=("<=", 2)),
        Figure("Short export", short.file_mb, "MB"),
        Figure("Long export", long.file_mb, "MB"),
        Figure("Memory, short export", short.peak_mb, "MB"),
        Figure("Memory, long export", long.peak_mb, "MB"),
        # Holding the file anywhere would make this 1 or more.
        Figure("Memory added per MB more", growth, "MB", target=("<=", 0.2)),
    ]


@measure("history")
async def history(testbed: Testbed) -> list[Figure]:
    """A cluster for each run: a process keeps memory that it once took, which would hide growth."""
    fresh = Testbed({}, quick=testbed.quick)
    async with fresh.cleanup:
        return await _one_run(fresh)
