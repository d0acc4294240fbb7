"""One fault from start to verdict."""

import asyncio
import itertools
import time
from collections import Counter
from dataclasses import dataclass

from loadtest.bench.stage import Stage
from loadtest.drill.faults import Fault
from loadtest.drill.site import Site
from loadtest.drill.traffic import Findings, Traffic
from smarthome.api import Api
from smarthome.errors import CommandError

CALM_S = 2.0
SETTLE_WITHIN_S = 25.0
SLA_S = 5.0
# Reports, commands and STOMP messages may also have to wait for their client to reconnect.
DELIVERED_WITHIN_S = 10.0


@dataclass(frozen=True)
class Verdict:
    fault: str
    requests: int
    failed: int
    acknowledged: int
    lost: int
    doubled: int
    out_of_order: int
    disconnected: int
    longest_stall_s: float
    timings_s: dict[str, float]
    misses: list[str]


async def try_fault(stage: Stage, fault: Fault, *, judges_times: bool) -> Verdict:
    async with Api(stage.url) as api, Api(stage.url) as operator:
        sign_in = stage.cluster.plan.secrets.sign_ins()["operator"]
        await operator.sign_in(sign_in.user, sign_in.password or "")
        async with Site(stage, api, operator, judges_times=judges_times) as site:
            kinds = [kind(site) for kind in Traffic.__subclasses__()]
            for traffic in kinds:
                await traffic.prepare()
            async with asyncio.TaskGroup() as tasks:
                pacers = [tasks.create_task(_keep_pace(traffic, tasks)) for traffic in kinds]
                await asyncio.sleep(CALM_S)
                await _cause(site, fault)
                await asyncio.sleep(CALM_S)
                for pacer in pacers:
                    pacer.cancel()
            return _judge(site, fault, kinds, await _audit(site, kinds))


async def _cause(site: Site, fault: Fault) -> None:
    try:
        await fault.cause(site)
    except CommandError as error:
        site.misses.append(f"It could not be carried through: {error}")
    if dead := [node.name for node in site.cluster.status() if not node.up]:
        site.misses.append(f"Not running afterwards: {', '.join(dead)}.")
        await site.start(*dead)


async def _keep_pace(traffic: Traffic, tasks: asyncio.TaskGroup) -> None:
    started_at = time.monotonic()
    for number in itertools.count():
        await asyncio.sleep(started_at + number / traffic.per_s - time.monotonic())
        tasks.create_task(traffic.send(number))


async def _audit(site: Site, kinds: list[Traffic]) -> Findings:
    """What is still on its way is not lost, so each kind gets some time to settle."""
    total, give_up_at = Findings(), time.monotonic() + SETTLE_WITHIN_S
    for traffic in kinds:
        while (found := await traffic.audit()).lost and time.monotonic() < give_up_at:
            await asyncio.sleep(0.5)
        if found != Findings(found.acknowledged):
            counts = (
                f"{found.lost} lost, {found.doubled} doubled, {found.out_of_order} out of order"
            )
            site.misses.append(f"{type(traffic).__name__}: {counts}.")
        total += found
    return total


def _judge(site: Site, fault: Fault, kinds: list[Traffic], findings: Findings) -> Verdict:
    outcomes = site.requests.outcomes
    failures = [each for each in outcomes if not each.succeeded]
    unexpected = Counter(e.status for e in failures if e.status not in fault.failures_allowed)
    for status, count in unexpected.items():
        example = next(each.what for each in failures if each.status == status)
        site.misses.append(f"{count} requests got {status or 'no answer'}, such as {example}.")
    relapses = [each for each in failures if each.sent_at > site.recovered_at]
    site.expect(not relapses, "no request fails after the recovery")
    refusals = [each for each in failures if each.status == 503]
    site.expect(all(each.has_retry_after for each in refusals), "each 503 has Retry-After")
    slowest_s = max(each.seconds for each in outcomes)
    site.took("Slowest request", slowest_s, limit_s=SLA_S)
    longest_wait_s = max(each.longest_wait_s for each in kinds)
    if not fault.failures_allowed:
        site.took("Slowest delivery", longest_wait_s, limit_s=DELIVERED_WITHIN_S)
    for traffic in kinds:
        if traffic.disconnections and traffic.sockets_end_at not in fault.disconnects:
            site.misses.append(f"{type(traffic).__name__}: {traffic.disconnections} disconnected.")
    return Verdict(
        fault=fault.name,
        requests=len(outcomes),
        failed=len(failures),
        disconnected=sum(each.disconnections for each in kinds),
        longest_stall_s=round(max(slowest_s, longest_wait_s), 2),
        timings_s=site.timings,
        misses=list(dict.fromkeys(site.misses)),
        **vars(findings),
    )
