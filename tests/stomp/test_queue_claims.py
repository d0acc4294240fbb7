"""What only time or a repeated call brings about, on a real database with a clock of our own."""

import math

import pytest
import sqlalchemy as sa

from backend_worker.db.database import Database
from backend_worker.db.migrate import migrate
from backend_worker.db.tables.accounts import users
from backend_worker.db.tables.queues import queues
from backend_worker.queues import consumers, limits, management
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.registry import OPERATIONS, Request, load_features
from backend_worker.runtime.unit_of_work import Worker
from smarthome_core.bus import topology
from smarthome_core.bus.endpoint import Bus
from smarthome_core.bus.memory import MemoryBroker
from smarthome_core.bus.wire import Context
from smarthome_core.messages.homes import CreateHome, NewHome
from smarthome_core.messages.queues import (
    Change,
    CloseConsumer,
    OpenConsumer,
    Put,
    Settlement,
    StoreChanges,
    TakeMessages,
)
from smarthome_core.settings import Settings

USER = Principal("user", "me@example.com", "Me", False, "token", "admin")


class QueueHarness:
    def __init__(self, database):
        self.now = 1_800_000_000.0
        bus = Bus(MemoryBroker().transport(), topology.worker_inbox("test"))
        self.worker = Worker(database, bus, Settings(), lambda: self.now, (0, math.inf))

    async def call(self, call):
        async with self.worker.work() as work:
            request = Request(call, Context(), "gateway", math.inf, USER)
            return (await OPERATIONS[call.op].run(work, [request]))[0]

    async def run_periodic_task(self, step, *, after_s):
        self.now += after_s
        async with self.worker.work() as work:
            await step(work)

    async def put(self, *contents):
        await self.call(StoreChanges(changes=[Change([Put("jobs", x) for x in contents], [])]))

    async def open(self, consumer_id, name="jobs", home_id=None):
        await self.call(OpenConsumer(consumer_id=consumer_id, name=name, home_id=home_id))

    async def take(self, consumer_id, turn):
        taking = TakeMessages(consumer_id=consumer_id, turn=turn, most=1, consumed=[])
        return (await self.call(taking)).letters

    async def names(self):
        async with self.worker.work() as work:
            return {row.name for row in await work.rows(sa.select(queues))}


@pytest.fixture
async def harness(tmp_path):
    load_features()
    async with Database(f"sqlite:///{tmp_path}/test.db") as database:
        await migrate(database)
        harness = QueueHarness(database)
        async with harness.worker.work() as work:
            account = {"id": USER.id, "email": USER.email, "name": USER.name, "operator": False}
            await work.insert(users, password_hash="", created_at=0, **account)
        yield harness


async def test_a_repeated_turn_gets_the_same_messages_and_a_late_one_claims_none(harness):
    await harness.put(b"a", b"b", b"c")
    await harness.open("one")
    first = await harness.take("one", 1)
    assert await harness.take("one", 1) == first
    second = await harness.take("one", 2)
    await harness.take("one", 1)
    letters = first + second + await harness.take("one", 3)
    assert [(each.content, each.deliveries) for each in letters] == [
        (b"a", 1),
        (b"b", 1),
        (b"c", 1),
    ]


async def test_a_silent_consumer_loses_its_messages_but_not_during_our_own_outage(harness):
    await harness.put(b"a")
    await harness.open("silent")
    await harness.open("idle")
    [held] = await harness.take("silent", 1)

    harness.worker.healthy_between = (0, harness.now)
    await harness.run_periodic_task(consumers.expire_consumers, after_s=consumers.LEASE_S + 1)
    assert await harness.take("idle", 1) == []

    harness.worker.healthy_between = (0, math.inf)
    await harness.run_periodic_task(consumers.expire_consumers, after_s=consumers.LEASE_S + 1)
    late_ack = Change([], [Settlement("silent", [held.id], False)])
    assert (
        await harness.call(StoreChanges(changes=[late_ack]))
    ).refusal.code == "subscription_ended"
    assert await harness.take("idle", 2) == [held._replace(deliveries=2)]


async def test_unused_queues_expire_unless_they_hold_the_accounts_own_messages(harness):
    home = await harness.call(CreateHome(home=NewHome(name="Home")))
    await harness.put(b"kept")
    for name, home_id in (("empty", None), ("events", home.id)):
        await harness.open(name, name, home_id)
        await harness.call(CloseConsumer(consumer_id=name, consumed=[]))
    await harness.open("listening", "in use")

    await harness.run_periodic_task(management.expire_queues, after_s=limits.EMPTY_QUEUE_TTL_S + 1)
    assert await harness.names() == {"jobs", "events", "in use"}
    await harness.run_periodic_task(management.expire_queues, after_s=limits.HOME_QUEUE_TTL_S)
    assert await harness.names() == {"jobs", "in use"}
