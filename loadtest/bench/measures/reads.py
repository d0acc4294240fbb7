"""An authenticated read, beside a route that returns a constant."""

from loadtest.bench.baselines import baseline
from loadtest.bench.figures import Figure, measure
from loadtest.bench.http_load import closed_loop, device_reads
from loadtest.bench.testbed import Testbed

CONNECTIONS = 64


@measure("reads")
async def reads(testbed: Testbed) -> list[Figure]:
    messages = device_reads(
        await testbed.once("tenants", lambda: testbed.tenants(testbed.scaled(500)))
    )
    port, seconds = testbed.cluster.plan.public.port, testbed.scaled(6)
    async with baseline("http") as (bare_port, pid):
        await closed_loop(bare_port, messages, connections=CONNECTIONS, seconds=0.5)
        with testbed.cpu({"server": pid}) as bare_cpu:
            bare = await closed_loop(bare_port, messages, connections=CONNECTIONS, seconds=seconds)
    await closed_loop(port, messages, connections=CONNECTIONS, seconds=0.5)
    with testbed.cpu() as cpu:
        ours = await closed_loop(port, messages, connections=CONNECTIONS, seconds=seconds)
    return [
        Figure("Constant route", bare.per_s, "/s", cpu_us=bare_cpu.per(len(bare.success_ms))),
        Figure("GET /devices/{id}", ours.per_s, "/s", cpu_us=cpu.per(len(ours.success_ms))),
        Figure("Share of the baseline", ours.per_s / bare.per_s, target=(">=", 0.5)),
        Figure("Failed", len(ours.failure_ms), target=("<=", 0)),
    ]
