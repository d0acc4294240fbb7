"""One broker fails, and the other takes over."""

import asyncio
import time

from loadtest.drill.context import FaultContext
from loadtest.drill.faults import DOWN_FOR_S, fault
from smarthome.cluster.layout import BROKERS, SERVICES

MASTER, STANDBY = BROKERS
ALARM_FOR_S = 12.0
_WATERMARK = "vm_memory_monitor:set_vm_memory_high_watermark"
# A service that loses one queue reconnects, and its others may vanish before we get to them.
_DELETE_QUEUES = """
    [catch rabbit_amqqueue:delete(Q, false, false, <<"drill">>) || Q <- rabbit_amqqueue:list()].
"""


def active_broker(context: FaultContext) -> str:
    return context.cluster.balancer.active_broker() or "none"


def broker_statistics(context: FaultContext, column: str) -> dict[str, int]:
    rows = context.cluster.balancer.servers()
    return {row["svname"]: int(row[column]) for row in rows if row["pxname"] == "amqp"}


async def wait_for_services_on(context: FaultContext, broker: str) -> None:
    """Wait until every service says that it is on this broker, and HAProxy agrees."""

    async def together() -> bool:
        nodes = await context.operator.items("/admin/nodes")
        there = {node["name"] for node in nodes if node["broker"] == broker}
        connections = broker_statistics(context, "scur")
        return there == set(SERVICES) and sum(connections.values()) == connections[broker]

    await context.wait_until(f"every service is on {broker}", together)


def _other(broker: str) -> str:
    return STANDBY if broker == MASTER else MASTER


async def _await_takeover(context: FaultContext, failed: str) -> None:
    await asyncio.sleep(DOWN_FOR_S)
    await wait_for_services_on(context, _other(failed))


@fault("broker-killed")
async def broker_killed(context: FaultContext) -> None:
    await context.kill(broker := active_broker(context))
    await _await_takeover(context, broker)
    await context.start(broker)


@fault("broker-frozen")
async def broker_frozen(context: FaultContext) -> None:
    context.cluster.freeze(broker := active_broker(context))
    await _await_takeover(context, broker)
    context.cluster.thaw(broker)
    await context.start(broker)
    # It still holds what it took before it froze, and now gets to deliver that.
    await wait_for_services_on(
        context, await asyncio.to_thread(context.cluster.balancer.switch_broker)
    )


@fault("broker-wiped")
async def broker_wiped(context: FaultContext) -> None:
    await asyncio.to_thread(context.cluster.wipe_broker, broker := active_broker(context))
    await _await_takeover(context, broker)
    await context.start(broker)


@fault("master-returns", disconnects=("web",))
async def master_returns(context: FaultContext) -> None:
    if active_broker(context) != MASTER:
        await asyncio.to_thread(context.cluster.balancer.switch_broker)
        await wait_for_services_on(context, MASTER)
    # Frozen first, so that it dies holding messages.
    context.cluster.freeze(MASTER)
    await asyncio.sleep(0.5)
    await context.kill(MASTER)
    await wait_for_services_on(context, STANDBY)

    connects = broker_statistics(context, "stot")
    await context.start(MASTER)
    await asyncio.sleep(DOWN_FOR_S / 2)
    context.expect(broker_statistics(context, "stot") == connects, "its return reconnects nobody")

    await context.stop("web-1", "worker-1")
    await context.start("web-1", "worker-1")
    await wait_for_services_on(context, STANDBY)

    await context.kill(STANDBY)
    await _await_takeover(context, STANDBY)
    await context.start(STANDBY)


@fault("broker-switched")
async def broker_switched(context: FaultContext) -> None:
    for _ in BROKERS:
        await wait_for_services_on(
            context, await asyncio.to_thread(context.cluster.balancer.switch_broker)
        )


async def _evaluate(context: FaultContext, broker: str, erlang: str) -> str:
    return await asyncio.to_thread(context.cluster.rabbitmqctl, broker, "eval", erlang)


async def await_recovery(context: FaultContext, fixed_at: float) -> None:
    """Recovered is when a whole second's requests have succeeded and every device is back."""

    async def recovered() -> bool:
        since = time.monotonic() - 1
        recent = [each for each in context.requests.outcomes if each.sent_at + each.seconds > since]
        steady = recent and all(each.succeeded for each in recent) and since > fixed_at
        return bool(steady) and await context.devices_are_back()

    recovered_at = await context.wait_until("it recovers by itself", recovered)
    context.recovered_at = recovered_at
    context.record_timing("Recovery", recovered_at - 1 - fixed_at, limit_s=10)


@fault("memory-alarm", failures_allowed=(503,))
async def memory_alarm(context: FaultContext) -> None:
    broker = active_broker(context)
    usual = await _evaluate(context, broker, "vm_memory_monitor:get_vm_memory_high_watermark().")
    await _evaluate(context, broker, f"{_WATERMARK}({{absolute, 1}}).")
    await asyncio.sleep(ALARM_FOR_S)
    alarms = await _evaluate(context, broker, "rabbit_alarm:get_alarms().")
    context.expect("memory" in alarms, "the broker raises its alarm")
    await _evaluate(context, broker, f"{_WATERMARK}({usual.strip()}).")
    await await_recovery(context, time.monotonic())


@fault("queues-deleted", failures_allowed=(503,))
async def queues_deleted(context: FaultContext) -> None:
    deleted = await _evaluate(context, active_broker(context), _DELETE_QUEUES)
    context.expect("{ok," in deleted, "the queues are deleted")
    await await_recovery(context, time.monotonic())
    await asyncio.sleep(DOWN_FOR_S)
