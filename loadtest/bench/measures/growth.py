"""A request's cost in a database of the usual size, and in one ten times as large."""

from datetime import UTC, datetime, timedelta

from loadtest.bench.figures import Figure, measure
from loadtest.bench.http_load import as_fast_as_answered, device_reads, request
from loadtest.bench.seeding import add_history
from loadtest.bench.stage import Stage

READINGS_EACH = 200


async def _populate(stage: Stage, homes_each: int) -> list[bytes]:
    """Return a mix of requests that touches every home."""
    tenants = await stage.tenants(stage.size(20), homes=homes_each, devices=4)
    await add_history(stage, [d["id"] for each in tenants for d in each.devices], READINGS_EACH)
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


async def _cost(stage: Stage, name: str, messages: list[bytes]) -> Figure:
    port = stage.cluster.plan.public.port
    with stage.cpu() as cpu:
        answers = await as_fast_as_answered(port, messages, connections=32, seconds=stage.size(5))
    if answers.refused_ms:
        raise RuntimeError(f"Requests failed: {answers.statuses}")
    cpu_us = cpu.per(len(answers.good_ms))
    return Figure(name, sum(cpu_us.values()), "µs", cpu_us=cpu_us)


@measure("growth")
async def growth(stage: Stage) -> list[Figure]:
    async def second_stage() -> Stage:
        other = Stage({}, quick=stage.quick)
        await stage.cleanup.enter_async_context(other.cleanup)
        return other

    large = await stage.once("large", second_stage)
    usual_mix = await stage.once("usual mix", lambda: _populate(stage, 5))
    large_mix = await stage.once("large mix", lambda: _populate(large, 50))
    usual = await _cost(stage, "Request, 100 homes", usual_mix)
    tenfold = await _cost(large, "Request, 1,000 homes", large_mix)
    return [
        usual,
        tenfold,
        Figure("Times the usual", tenfold.value / usual.value, target=("<=", 1.3)),
    ]
