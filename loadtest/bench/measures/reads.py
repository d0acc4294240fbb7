"""An authenticated read, beside a route that returns a constant; then under more and more load."""

import statistics

from loadtest.bench.baselines import baseline
from loadtest.bench.figures import Figure, measure, percentile
from loadtest.bench.http_load import closed_loop, device_reads, open_loop
from loadtest.bench.testbed import Testbed

CONNECTIONS = 64
LOADS = (0.1, 0.25, 0.5, 0.75, 0.9)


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
        Figure("Share of the baseline", ours.per_s / bare.per_s, target=(">=", 0.4)),
        Figure("Failed", len(ours.failure_ms), target=("<=", 0)),
    ]


@measure("overload")
async def overload(testbed: Testbed) -> list[Figure]:
    messages = device_reads(
        await testbed.once("tenants", lambda: testbed.tenants(testbed.scaled(100)))
    )
    port = testbed.cluster.plan.public.port
    # More connections make larger batches, so the peak is not at the usual number.
    tries = [await closed_loop(port, messages, connections=n, seconds=3) for n in (64, 512)]
    peak = max(each.per_s for each in tries)
    figures = [Figure("Peak", peak, "/s")]
    for share in LOADS:
        times = (await open_loop(port, messages, per_s=share * peak, seconds=2)).success_ms
        figures += [
            Figure(f"Median at {share} of the peak", statistics.median(times), "ms"),
            Figure(f"p99 at {share} of the peak", percentile(times, 0.99), "ms"),
        ]

    halves, memory = [], [testbed.resident_bytes()]
    for _ in range(2):
        halves.append(
            await open_loop(
                port,
                messages,
                per_s=2 * peak,
                seconds=testbed.scaled(7),
                open_first=testbed.scaled(2500),
            )
        )
        memory.append(testbed.resident_bytes())
    last = halves[-1]
    other = sum(count for status, count in last.statuses.items() if status not in (200, 503, -1))
    return [
        *figures,
        Figure("Useful at twice the peak", last.per_s, "/s"),
        Figure("Share of the peak", last.per_s / peak, target=(">=", 0.8)),
        Figure("p99 of the useful", percentile(last.success_ms, 0.99), "ms"),
        Figure("p99 of the 503s", percentile(last.failure_ms or [0], 0.99), "ms", ("<", 1000)),
        Figure("503s", last.statuses[503], target=(">=", 1)),
        Figure("Not sent: every connection was busy", last.statuses[-1], target=("<=", 0)),
        Figure("Neither 200 nor 503", other, target=("<=", 0)),
        Figure("Memory growth, first half", (memory[1] - memory[0]) / 2**20, "MiB"),
        Figure("Memory growth, second half", (memory[2] - memory[1]) / 2**20, "MiB", ("<", 50)),
    ]
