"""One broker fails, and the other takes over."""

import asyncio
import time

from loadtest.drill.faults import DOWN_FOR_S, fault
from loadtest.drill.site import Site
from smarthome.cluster.layout import BROKERS, SERVICES

MASTER, STANDBY = BROKERS
ALARM_FOR_S = 12.0
_WATERMARK = "vm_memory_monitor:set_vm_memory_high_watermark"
# A service that loses one queue reconnects, and its others may vanish before we get to them.
_DELETE_QUEUES = """
    [catch rabbit_amqqueue:delete(Q, false, false, <<"drill">>) || Q <- rabbit_amqqueue:list()].
"""


def active_broker(site: Site) -> str:
    return site.cluster.balancer.active_broker() or "none"


def broker_statistics(site: Site, column: str) -> dict[str, int]:
    rows = site.cluster.balancer.servers()
    return {row["svname"]: int(row[column]) for row in rows if row["pxname"] == "amqp"}


async def all_meet_on(site: Site, broker: str) -> None:
    """Wait until every service says that it is on this broker, and HAProxy agrees."""

    async def together() -> bool:
        nodes = await site.operator.items("/admin/nodes")
        there = {node["name"] for node in nodes if node["broker"] == broker}
        connections = broker_statistics(site, "scur")
        return there == set(SERVICES) and sum(connections.values()) == connections[broker]

    await site.until(f"every service is on {broker}", together)


def _other(broker: str) -> str:
    return STANDBY if broker == MASTER else MASTER


async def _await_takeover(site: Site, failed: str) -> None:
    await asyncio.sleep(DOWN_FOR_S)
    await all_meet_on(site, _other(failed))


@fault("broker-killed")
async def broker_killed(site: Site) -> None:
    await site.kill(broker := active_broker(site))
    await _await_takeover(site, broker)
    await site.start(broker)


@fault("broker-frozen")
async def broker_frozen(site: Site) -> None:
    site.cluster.freeze(broker := active_broker(site))
    await _await_takeover(site, broker)
    site.cluster.thaw(broker)
    await site.start(broker)
    # It still holds what it took before it froze, and now gets to deliver that.
    await all_meet_on(site, await asyncio.to_thread(site.cluster.balancer.switch_broker))


@fault("broker-wiped")
async def broker_wiped(site: Site) -> None:
    await asyncio.to_thread(site.cluster.wipe_broker, broker := active_broker(site))
    await _await_takeover(site, broker)
    await site.start(broker)


@fault("master-returns", disconnects=("web",))
async def master_returns(site: Site) -> None:
    if active_broker(site) != MASTER:
        await asyncio.to_thread(site.cluster.balancer.switch_broker)
        await all_meet_on(site, MASTER)
    # Frozen first, so that it dies holding messages.
    site.cluster.freeze(MASTER)
    await asyncio.sleep(0.5)
    await site.kill(MASTER)
    await all_meet_on(site, STANDBY)

    connects = broker_statistics(site, "stot")
    await site.start(MASTER)
    await asyncio.sleep(DOWN_FOR_S / 2)
    site.expect(broker_statistics(site, "stot") == connects, "its return reconnects nobody")

    await site.stop("web-1", "worker-1")
    await site.start("web-1", "worker-1")
    await all_meet_on(site, STANDBY)

    await site.kill(STANDBY)
    await _await_takeover(site, STANDBY)
    await site.start(STANDBY)


@fault("broker-switched")
async def broker_switched(site: Site) -> None:
    for _ in BROKERS:
        await all_meet_on(site, await asyncio.to_thread(site.cluster.balancer.switch_broker))


async def _evaluate(site: Site, broker: str, erlang: str) -> str:
    return await asyncio.to_thread(site.cluster.rabbitmqctl, broker, "eval", erlang)


async def await_recovery(site: Site, mended_at: float) -> None:
    """Recovered is when a whole second's requests have succeeded and every device is back."""

    async def recovered() -> bool:
        since = time.monotonic() - 1
        recent = [each for each in site.requests.outcomes if each.sent_at + each.seconds > since]
        steady = recent and all(each.succeeded for each in recent) and since > mended_at
        return bool(steady) and await site.devices_are_back()

    recovered_at = await site.until("it recovers by itself", recovered)
    site.recovered_at = recovered_at
    site.took("Recovery", recovered_at - 1 - mended_at, limit_s=10)


@fault("memory-alarm", failures_allowed=(503,))
async def memory_alarm(site: Site) -> None:
    broker = active_broker(site)
    usual = await _evaluate(site, broker, "vm_memory_monitor:get_vm_memory_high_watermark().")
    await _evaluate(site, broker, f"{_WATERMARK}({{absolute, 1}}).")
    await asyncio.sleep(ALARM_FOR_S)
    alarms = await _evaluate(site, broker, "rabbit_alarm:get_alarms().")
    site.expect("memory" in alarms, "the broker raises its alarm")
    await _evaluate(site, broker, f"{_WATERMARK}({usual.strip()}).")
    await await_recovery(site, time.monotonic())


@fault("queues-deleted", failures_allowed=(503,))
async def queues_deleted(site: Site) -> None:
    deleted = await _evaluate(site, active_broker(site), _DELETE_QUEUES)
    site.expect("{ok," in deleted, "the queues are deleted")
    await await_recovery(site, time.monotonic())
    await asyncio.sleep(DOWN_FOR_S)
