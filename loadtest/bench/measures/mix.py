"""Locust's mix at rising rates, and then at twice and four times the peak."""

import asyncio
import json
import statistics
import time
from collections.abc import Coroutine, Mapping
from dataclasses import replace
from datetime import datetime

from loadtest.bench.baselines import baseline
from loadtest.bench.device_load import plugs
from loadtest.bench.figures import Figure, measure, percentile
from loadtest.bench.http_load import closed_loop, device_reads
from loadtest.bench.mix_load import COMMAND, Household, Mix, add_households
from loadtest.bench.seeding import run_sql
from loadtest.bench.testbed import Testbed
from loadtest.stats import offered_per_s

HOUSEHOLDS = 2500
USERS = (500, 1000, 1500, 2000, 2500, 3000, 3500, 4000, 5000)
STEP_S = 10
FLOOD_S = 20
RECOVERY_S = 5
# HAProxy admits no more than this, so the generator need not open any during a step.
OPEN_FIRST = 1400

_TIMES_OFFLINE = """
    SELECT count(*) FROM timeline_notes
    WHERE entry->>'online' = 'false' AND (entry->>'ts')::timestamptz > to_timestamp(%(since)s)
"""


def _goodput_curve(figures: Mapping[str, float]) -> str:
    offered = [round(offered_per_s(users)) for users in USERS]
    served = [round(figures[f"{users:,} users: goodput"]) for users in USERS]
    return (
        "xychart-beta\n"
        f'    x-axis "Offered per second" {json.dumps([str(each) for each in offered])}\n'
        f'    y-axis "Served per second" 0 --> {round(1.2 * max(served))}\n'
        f"    line {served}\n"
    )


@measure("mix", draw=_goodput_curve)
async def mix(testbed: Testbed) -> list[Figure]:
    households = await testbed.once(
        "households", lambda: add_households(testbed, testbed.scaled(HOUSEHOLDS))
    )
    load = Mix(testbed.cluster.plan.public.port, households)
    bare_us = await _bare_request_us(testbed, households)
    figures = [Figure("A bare FastAPI request", bare_us, "µs")]
    async with plugs(testbed.device_url, [h.tenant.devices[0]["token"] for h in households]):
        await load.offer(offered_per_s(USERS[0]), 2)
        peak = cost_us = 0.0
        usual_ms = []
        for users in USERS:
            with testbed.cpu() as cpu:
                step = await load.offer(
                    offered_per_s(users),
                    testbed.scaled(STEP_S),
                    open_first=min(users // 5, OPEN_FIRST),
                )
            served = max(step.served.total(), 1)
            usual_ms.append(percentile(step.served_ms or [0], 0.95))
            figures += [
                Figure(f"{users:,} users: goodput", step.goodput, "/s", cpu_us=cpu.per(served)),
                Figure(f"{users:,} users: p95", usual_ms[-1], "ms"),
                Figure(f"{users:,} users: refused", len(step.refused_ms) / step.seconds, "/s"),
                Figure(f"{users:,} users: failed", step.failed / step.seconds, "/s"),
            ]
            if step.goodput > peak:
                peak, cost_us = step.goodput, 1e6 * cpu.without_generator / served
        figures += [
            Figure("Peak", peak, "/s"),
            Figure("CPU per request at the peak", cost_us, "µs"),
            Figure("Times a bare request", cost_us / bare_us, target=("<=", 12)),
        ]
        for times in (2, 4):
            figures += await _flood(testbed, load, households[0], times, peak, usual_ms[0])
    return figures


async def _bare_request_us(testbed: Testbed, households: list[Household]) -> float:
    messages = device_reads([each.tenant for each in households])
    async with baseline("http") as (port, pid):
        await closed_loop(port, messages, connections=64, seconds=0.5)
        with testbed.cpu({"server": pid}) as cpu:
            bare = await closed_loop(port, messages, connections=64, seconds=testbed.scaled(4))
    return 1e6 * cpu.without_generator / len(bare.success_ms)


async def _flood(
    testbed: Testbed, load: Mix, household: Household, times: int, peak: float, usual_ms: float
) -> list[Figure]:
    seconds, started_at = testbed.scaled(FLOOD_S), time.time()
    timer = await _start_timer(testbed, household, seconds / 2)
    halfway = asyncio.create_task(_resident_bytes_after(testbed, seconds / 2))
    with testbed.cpu() as cpu:
        flood = await load.offer(times * peak, seconds, open_first=OPEN_FIRST)
    growth = testbed.resident_bytes() - await halfway
    await load.offer(offered_per_s(USERS[0]), testbed.scaled(RECOVERY_S))
    after = await load.offer(offered_per_s(USERS[0]), testbed.scaled(RECOVERY_S))
    [(offline,)] = await run_sql(testbed.database_url, _TIMES_OFFLINE, since=started_at)
    late_s = await timer
    figures = [
        Figure("goodput", flood.goodput, "/s", cpu_us=cpu.per(flood.served.total())),
        Figure("share of the peak", flood.goodput / peak, target=(">=", 0.8)),
        Figure("median of the served", statistics.median(flood.served_ms or [0]), "ms"),
        Figure("p99 of the 503s", percentile(flood.refused_ms or [0], 0.99), "ms", ("<", 1000)),
        Figure("neither served nor refused", flood.failed, target=("<=", 0)),
        Figure("commands' share, of their due", flood.share_served(COMMAND), target=(">=", 0.9)),
        Figure("devices shown offline", offline, target=("<=", 0)),
        Figure("memory added in the second half", growth / 2**20, "MiB", ("<", 50)),
        Figure("a timer's delay", late_s, "s", ("<", 2)),
        Figure(
            "p95 afterwards, times the usual",
            percentile(after.served_ms or [float("inf")], 0.95) / usual_ms,
            target=("<=", 2),
        ),
    ]
    return [replace(each, name=f"{times} times the peak: {each.name}") for each in figures]


async def _resident_bytes_after(testbed: Testbed, delay_s: float) -> int:
    """Buffers for the flood's connections are there by then. What comes later is a backlog."""
    await asyncio.sleep(delay_s)
    return testbed.resident_bytes()


async def _start_timer(
    testbed: Testbed, household: Household, delay_s: float
) -> Coroutine[None, None, float]:
    """Start a rule that waits and then notifies. Await the result later, for how late that was."""
    api, home = await testbed.api(household.tenant.token), f"/homes/{household.tenant.home_id}"
    device_id = household.tenant.devices[0]["id"]
    rule = {
        "name": "Timer",
        "triggers": [{"type": "offline", "device_id": device_id, "for_s": 3600}],
        "actions": [{"type": "delay", "for_s": delay_s}, {"type": "notification", "message": "Up"}],
    }
    made = await api.call("POST", f"{home}/automations", rule)
    run = await api.call("POST", f"/automations/{made['id']}/runs")
    due_at = datetime.fromisoformat(run["ts"]).timestamp() + delay_s

    async def lateness() -> float:
        await api.call("DELETE", f"/automations/{made['id']}")
        posted = await api.items(f"{home}/notifications")
        times = [datetime.fromisoformat(each["created_at"]).timestamp() for each in posted]
        return min((each - due_at for each in times if each > due_at - 0.01), default=float("inf"))

    return lateness()
