"""The connection log under repeats, dead gateways and the passing of time."""

from backend_worker.devices.connection_log import KEPT_FOR_S, delete_old_connections
from backend_worker.devices.presence import expire_sessions
from smarthome_core.ids import id_at
from smarthome_core.messages.connections import MAX_CONNECTIONS, GetConnectionLog
from smarthome_core.messages.sessions import (
    CloseSession,
    Complaint,
    DeviceIdentity,
    Disconnection,
    LogRefusals,
    OpenSession,
    Report,
    StoreReports,
)


class Lamp:
    def __init__(self, harness, device):
        self.harness = harness
        self.identity = DeviceIdentity(device_id=device.id, home_id=device.home_id, token_version=1)

    async def open(self):
        self.harness.now += 1
        now = self.harness.now
        call = OpenSession(
            device=self.identity, session_id=id_at(now), opened_at=now, gateway_id="g"
        )
        await self.harness.call(call)
        return call

    async def close(self, opened, reason):
        told = reason and Disconnection(reason=reason, closed_at=self.harness.now)
        call = CloseSession(device=self.identity, session_id=opened.session_id, disconnection=told)
        await self.harness.call(call)

    async def log(self):
        return await self.harness.call(GetConnectionLog(device_id=self.identity.device_id))

    async def reasons(self):
        return [each.reason for each in (await self.log()).connections]


async def run(harness, task):
    while True:
        async with harness.workers[0].work() as work:
            if not await task(work):
                return


async def test_an_end_that_no_gateway_tells_of_is_ours_and_not_a_takeover(harness):
    lamp = Lamp(harness, await harness.add_device("light"))
    await lamp.close(await lamp.open(), None)  # As a gateway of the first release would.
    await lamp.open()
    slow = await lamp.open()
    await lamp.open()
    assert await lamp.reasons() == [None, "unknown", "unknown", "unknown"]
    await lamp.close(slow, "lost")
    harness.now += 60
    assert await lamp.reasons() == [None, "lost", "server", "unknown"]

    await run(harness, expire_sessions)
    harness.now += 60
    latest = (await lamp.log()).connections[0]
    assert (latest.is_open, latest.reason, latest.disconnected_at) == (False, "server", None)


async def test_repeats_count_once_and_the_log_is_bounded_by_count_and_age(harness):
    lamp = Lamp(harness, await harness.add_device("light"))
    opened = await lamp.open()
    bad = [Report(identity=each, ts=harness.now, state={"on": 3}) for each in "ab"]
    unread = [(Complaint("malformed", None, "This is not JSON."), 3)]
    for _ in range(2):
        await harness.call(opened)
        await harness.call(StoreReports(device=lamp.identity, entries=bad))
        await harness.call(LogRefusals(device=lamp.identity, batch_id="1", counts=unread))
    await lamp.close(opened, "closed")
    await harness.call(opened)
    assert await lamp.reasons() == ["closed"]
    assert [each.count for each in (await lamp.log()).refusals] == [3, 2]

    for _ in range(MAX_CONNECTIONS):
        await lamp.close(await lamp.open(), "lost")
    await lamp.open()
    assert await lamp.reasons() == [None] + ["lost"] * (MAX_CONNECTIONS - 1)

    harness.now += KEPT_FOR_S + 1
    await run(harness, delete_old_connections)
    assert (await lamp.reasons(), (await lamp.log()).refusals) == ([None], [])


async def test_a_lag_that_lasts_is_a_slow_clock(harness):
    lamp, statuses = Lamp(harness, await harness.add_device("light")), []
    for number in range(2):
        times = {"ts": harness.now - 300, "received_at": harness.now, "clock_offset_s": -300}
        report = Report(identity=str(number), state={"on": True}, **times)
        await harness.call(StoreReports(device=lamp.identity, entries=[report]))
        statuses.append((await lamp.log()).clock.status)
        harness.now += 15
    assert statuses == ["behind_or_delayed", "behind"]
