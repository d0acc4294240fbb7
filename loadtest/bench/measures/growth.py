"""A request's cost in a database of the usual size, and in one ten times as large."""

from datetime import UTC, datetime, timedelta

from loadtest.bench.figures import Figure, measure
from loadtest.bench.http_load import closed_loop, device_reads, request
from loadtest.bench.seeding import add_history, until_compacted
from loadtest.bench.testbed import Testbed

READINGS_EACH = 200


async def _populate(testbed: Testbed, homes_each: int) -> list[bytes]:
    """Return a mix of requests that touches every home."""
    tenants = await testbed.tenants(testbed.scaled(20), homes=homes_each, devices=4)
    await add_history(
        testbed.database_url, [d["id"] for each in tenants for d in each.devices], READINGS_EACH
    )
    await until_compacted(testbed.database_url)
    hour = f"from={datetime.now(UTC) - timedelta(hours=1):%Y-%m-%dT%H:%M:%SZ}&limit=30"
    messages = []
    for tenant in tenants:
        device = f"/devices/{tenant.devices[0]['id']}"
        messages += [
            *device_reads([tenant])[:2],
            request("GET", f"/homes/{tenant.home_id}/devices", tenant.token),
            request("GET", f"{device}/history?property=co2&{hour}", tenant.token),
            request("PATCH", device, tenant.token, {"name": "Renamed"}),
        ]
    return messages


async def _cost(testbed: Testbed, name: str, messages: list[bytes]) -> Figure:
    port = testbed.cluster.plan.public.port
    with testbed.cpu() as cpu:
        results = await closed_loop(port, messages, connections=32, seconds=testbed.scaled(5))
    if results.failure_ms:
        raise RuntimeError(f"Requests failed: {results.statuses}")
    cpu_us = cpu.per(len(results.success_ms))
    return Figure(name, sum(cpu_us.values()), "µs", cpu_us=cpu_us)


@measure("growth")
async def growth(testbed: Testbed) -> list[Figure]:
    async def second_testbed() -> Testbed:
        other = Testbed({}, quick=testbed.quick)
        await testbed.cleanup.enter_async_context(other.cleanup)
        return other

    large = await testbed.once("large", second_testbed)
    usual_mix = await testbed.once("usual mix", lambda: _populate(testbed, 5))
    large_mix = await testbed.once("large mix", lambda: _populate(large, 50))
    usual = await _cost(testbed, "Request, 100 homes", usual_mix)
    tenfold = await _cost(large, "Request, 1,000 homes", large_mix)
    return [
        usual,
        tenfold,
        Figure("Times the usual", tenfold.value / usual.value, target=("<=", 1.3)),
    ]
