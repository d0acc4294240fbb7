"""A month's chart as the database grows tenfold, and an export's memory as its length does."""

import asyncio
import statistics
import time
from datetime import UTC, datetime, timedelta

import httpx

from loadtest.bench.figures import Figure, measure
from loadtest.bench.seeding import add_history
from loadtest.bench.stage import Stage, Tenant

MINUTES_IN_MONTH = 30 * 24 * 60
CHARTS = 15


async def _home_with_history(stage: Stage, devices: int) -> Tenant:
    [tenant] = await stage.tenants(1, devices=devices)
    await add_history(stage, [each["id"] for each in tenant.devices], stage.size(MINUTES_IN_MONTH))
    return tenant


async def _chart_ms(stage: Stage, tenant: Tenant) -> float:
    api, times = await stage.api(tenant.token), []
    month = {"from": (datetime.now(UTC) - timedelta(days=31)).isoformat()}
    for _ in range(CHARTS):
        started_at = time.perf_counter()
        points = await api.items(
            f"/devices/{tenant.devices[0]['id']}/history",
            {"property": "co2", "step_s": 3600, **month},
        )
        times.append(1000 * (time.perf_counter() - started_at))
        if len(points) < stage.size(MINUTES_IN_MONTH) // 60:
            raise RuntimeError(f"The chart has only {len(points)} points.")
    return statistics.median(times)


async def _export(stage: Stage, tenant: Tenant) -> None:
    api = await stage.api(tenant.token)
    job = await api.call("POST", f"/homes/{tenant.home_id}/exports")
    while not job["finished_at"]:
        await asyncio.sleep(0.2)
        job = await api.call("GET", f"/jobs/{job['id']}")
    url, lines = f"{stage.url}/api/v1/jobs/{job['id']}/result", 0
    async with (
        httpx.AsyncClient(headers={"Authorization": f"Bearer {tenant.token}"}) as client,
        client.stream("GET", url) as response,
    ):
        async for chunk in response.aiter_bytes():
            lines += chunk.count(b"\n")
    if lines != 1 + len(tenant.devices) * stage.size(MINUTES_IN_MONTH):
        raise RuntimeError(f"The export has {lines} lines: {job}")


async def _peak_mb(stage: Stage, tenant: Tenant) -> float:
    """The most that the workers and web replicas hold together, while writing and serving it."""
    export, peak = asyncio.create_task(_export(stage, tenant)), 0
    while not export.done():
        peak = max(peak, stage.resident_bytes("worker") + stage.resident_bytes("web"))
        await asyncio.wait([export], timeout=0.1)
    await export
    return peak / 1e6


async def _chart_alone(stage: Stage) -> tuple[Tenant, float]:
    usual = await _home_with_history(stage, 2)
    return usual, await _chart_ms(stage, usual)


@measure("history")
async def history(stage: Stage) -> list[Figure]:
    usual, usual_ms = await stage.once("usual", lambda: _chart_alone(stage))
    # The second home's readings lie among those of 17 other devices, as they would have arrived.
    large = await stage.once("large", lambda: _home_with_history(stage, 18))
    large_ms = await _chart_ms(stage, large)
    short_mb, long_mb = await _peak_mb(stage, usual), await _peak_mb(stage, large)
    return [
        Figure("Month's chart, 2 devices", usual_ms, "ms"),
        Figure("Month's chart, 20 devices", large_ms, "ms"),
        Figure("Chart, times the usual", large_ms / usual_ms, target=("<=", 2)),
        Figure("Memory, export of 2 devices", short_mb, "MB"),
        Figure("Memory, export of 18 devices", long_mb, "MB"),
        Figure("Memory, times the short one", long_mb / short_mb, target=("<=", 1.05)),
    ]
