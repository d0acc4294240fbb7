"""Committed reports, beside a server that only acknowledges them."""

import asyncio
import contextlib
import functools
import statistics
from collections.abc import AsyncIterator, Sequence

from websockets.asyncio.client import ClientConnection, connect

from loadtest.bench.baselines import baseline
from loadtest.bench.device_load import Flood, connected, flood
from loadtest.bench.figures import Figure, measure, percentile
from loadtest.bench.http_load import device_reads, open_loop
from loadtest.bench.seeding import add_history, until_compacted
from loadtest.bench.testbed import Tenant, Testbed, gather_limited


def _tokens(tenants: Sequence[Tenant]) -> list[str]:
    return [device["token"] for tenant in tenants for device in tenant.devices]


async def _thousand_devices(testbed: Testbed) -> list[Tenant]:
    return await testbed.tenants(testbed.scaled(20), homes=10, devices=5)


async def _thousand_with_rules(testbed: Testbed) -> list[Tenant]:
    async def add_rule(tenant: Tenant) -> None:
        # Judged at every report of that device, and crossed by about one in a hundred.
        device_id = tenant.devices[0]["id"]
        rule = {
            "name": "Stale air",
            "triggers": [
                {"type": "state", "device_id": device_id, "property": "co2", "above": 993}
            ],
            "actions": [{"type": "notification", "message": "Open a window"}],
        }
        api = await testbed.api(tenant.token)
        await api.call("POST", f"/homes/{tenant.home_id}/automations", rule)

    tenants = await _thousand_devices(testbed)
    await gather_limited((functools.partial(add_rule, each) for each in tenants), concurrency=8)
    return tenants


@contextlib.asynccontextmanager
async def _with_viewers(testbed: Testbed, tenants: Sequence[Tenant]) -> AsyncIterator[None]:
    async def read_all(socket: ClientConnection) -> None:
        while True:
            await socket.recv(decode=False)

    async with contextlib.AsyncExitStack() as stack, asyncio.TaskGroup() as tasks:
        readers = []
        for tenant in tenants:
            url = f"ws{testbed.url.removeprefix('http')}/api/v1/homes/{tenant.home_id}/live"
            headers = {"Authorization": f"Bearer {tenant.token}"}
            viewer = await connect(url, additional_headers=headers, proxy=None)
            stack.callback(viewer.transport.abort)
            readers.append(tasks.create_task(read_all(viewer)))
        yield
        for reader in readers:
            reader.cancel()


async def _measure_flood(
    testbed: Testbed, name: str, tenants: list[Tenant], seconds: int
) -> tuple[Flood, Figure]:
    async with connected(testbed.device_url, _tokens(tenants)) as sockets:
        with testbed.cpu() as cpu:
            result = await flood(sockets, seconds)
    return result, Figure(name, result.per_s, "/s", cpu_us=cpu.per(len(result.waits_ms)))


@measure("reports")
async def reports(testbed: Testbed) -> list[Figure]:
    plain = await testbed.once("plain", lambda: _thousand_devices(testbed))
    with_rules = await testbed.once("with rules", lambda: _thousand_with_rules(testbed))
    async with (
        baseline("websocket") as (port, pid),
        connected(f"ws://127.0.0.1:{port}/", _tokens(plain)) as sockets,
    ):
        with testbed.cpu({"server": pid}) as bare_cpu:
            bare = await flood(sockets, testbed.scaled(6))
    ours, committed = await _measure_flood(testbed, "Committed reports", plain, testbed.scaled(60))
    async with _with_viewers(testbed, with_rules[::10]):
        busy, watched = await _measure_flood(
            testbed, "With viewers and rules", with_rules, testbed.scaled(15)
        )
    fifth = len(ours.waits_ms) // 5
    return [
        Figure("Bare server", bare.per_s, "/s", cpu_us=bare_cpu.per(len(bare.waits_ms))),
        committed,
        Figure("Share of the baseline", ours.per_s / bare.per_s, target=(">=", 0.35)),
        Figure("Median wait, first fifth", statistics.median(ours.waits_ms[:fifth]), "ms"),
        Figure("Median wait, last fifth", statistics.median(ours.waits_ms[-fifth:]), "ms"),
        watched,
        Figure("Share of the plain rate", busy.per_s / ours.per_s, target=(">=", 0.8)),
        *await _reads_during_flood_and_exports(testbed, plain),
    ]


async def _reads_during_flood_and_exports(testbed: Testbed, tenants: list[Tenant]) -> list[Figure]:
    """The two homes have far more history than can be exported meanwhile."""

    async def two_large_homes() -> list[Tenant]:
        large = await testbed.tenants(2)
        await add_history(
            testbed.database_url, [each.devices[0]["id"] for each in large], testbed.scaled(300_000)
        )
        await until_compacted(testbed.database_url)
        return large

    large = await testbed.once("large", two_large_homes)
    port, seconds = testbed.cluster.plan.public.port, testbed.scaled(8)
    async with connected(testbed.device_url, _tokens(tenants)) as sockets:
        apis = [await testbed.api(each.token) for each in large]
        jobs = [
            await api.call("POST", f"/homes/{each.home_id}/exports", {})
            for api, each in zip(apis, large, strict=True)
        ]
        _, reads = await asyncio.gather(
            flood(sockets, seconds),
            open_loop(port, device_reads(tenants), per_s=100, seconds=seconds),
        )
    running = 0
    for api, job in zip(apis, jobs, strict=True):
        running += (await api.call("GET", f"/jobs/{job['id']}"))["status"] == "running"
    for api, job in zip(apis, jobs, strict=True):
        while (await api.call("GET", f"/jobs/{job['id']}"))["finished_at"] is None:
            await asyncio.sleep(0.2)
    return [
        Figure("Reads in a flood, p99", percentile(reads.success_ms, 0.99), "ms", ("<", 1000)),
        Figure("Reads in a flood, failed", len(reads.failure_ms), target=("<=", 0)),
        Figure("Exports running throughout", running, target=(">=", 2)),
    ]
