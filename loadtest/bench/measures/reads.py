"""An authenticated read, beside a route that returns a constant; then under more and more load."""

import statistics

from loadtest.bench.figures import Figure, measure, percentile
from loadtest.bench.http_load import as_fast_as_answered, at_a_rate, device_reads
from loadtest.bench.stage import Stage
from loadtest.bench.yardsticks import yardstick

CONNECTIONS = 64
LOADS = (0.1, 0.25, 0.5, 0.75, 0.9)


@measure("reads")
async def reads(stage: Stage) -> list[Figure]:
    messages = device_reads(await stage.once("tenants", lambda: stage.tenants(stage.size(500))))
    port, seconds = stage.cluster.plan.public.port, stage.size(6)
    async with yardstick("http") as (bare_port, pid):
        await as_fast_as_answered(bare_port, messages, connections=CONNECTIONS, seconds=0.5)
        with stage.cpu({"server": pid}) as bare_cpu:
            bare = await as_fast_as_answered(
                bare_port, messages, connections=CONNECTIONS, seconds=seconds
            )
    await as_fast_as_answered(port, messages, connections=CONNECTIONS, seconds=0.5)
    with stage.cpu() as cpu:
        ours = await as_fast_as_answered(port, messages, connections=CONNECTIONS, seconds=seconds)
    return [
        Figure("Constant route", bare.per_s, "/s", cpu_us=bare_cpu.per(len(bare.good_ms))),
        Figure("GET /devices/{id}", ours.per_s, "/s", cpu_us=cpu.per(len(ours.good_ms))),
        Figure("Share of the yardstick", ours.per_s / bare.per_s, target=(">=", 0.4)),
        Figure("Failed", len(ours.refused_ms), target=("<=", 0)),
    ]


@measure("overload")
async def overload(stage: Stage) -> list[Figure]:
    messages = device_reads(await stage.once("tenants", lambda: stage.tenants(stage.size(100))))
    port = stage.cluster.plan.public.port
    # More connections make larger batches, so the peak is not at the usual number.
    tries = [await as_fast_as_answered(port, messages, connections=n, seconds=3) for n in (64, 512)]
    peak = max(each.per_s for each in tries)
    figures = [Figure("Peak", peak, "/s")]
    for share in LOADS:
        times = (await at_a_rate(port, messages, per_s=share * peak, seconds=2)).good_ms
        figures += [
            Figure(f"Median at {share} of the peak", statistics.median(times), "ms"),
            Figure(f"p99 at {share} of the peak", percentile(times, 0.99), "ms"),
        ]

    halves, memory = [], [stage.resident_bytes()]
    for _ in range(2):
        halves.append(
            await at_a_rate(
                port, messages, per_s=2 * peak, seconds=stage.size(7), open_first=stage.size(2500)
            )
        )
        memory.append(stage.resident_bytes())
    last = halves[-1]
    other = sum(count for status, count in last.statuses.items() if status not in (200, 503, -1))
    return [
        *figures,
        Figure("Useful at twice the peak", last.per_s, "/s"),
        Figure("Share of the peak", last.per_s / peak, target=(">=", 0.8)),
        Figure("p99 of the useful", percentile(last.good_ms, 0.99), "ms"),
        Figure("p99 of the 503s", percentile(last.refused_ms or [0], 0.99), "ms", ("<", 1000)),
        Figure("503s", last.statuses[503], target=(">=", 1)),
        Figure("Not sent: every connection was busy", last.statuses[-1], target=("<=", 0)),
        Figure("Neither 200 nor 503", other, target=("<=", 0)),
        Figure("Memory growth, first half", (memory[1] - memory[0]) / 2**20, "MiB"),
        Figure("Memory growth, second half", (memory[2] - memory[1]) / 2**20, "MiB", ("<", 50)),
    ]
