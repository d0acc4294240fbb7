"""A real worker on a real database, given calls of different kinds in one broker message."""

import asyncio
import contextlib

import psycopg
import pytest
from support.waiting import eventually

from backend_worker import service
from backend_worker.db.database import Database
from backend_worker.db.tables.homes import rooms
from backend_worker.homes.access import Permission, authorize
from backend_worker.runtime import registry
from backend_worker.runtime.idempotency import IdempotencyStore
from backend_worker.runtime.lanes import Lane
from backend_worker.runtime.unit_of_work import Worker
from smarthome_core.bus import topology
from smarthome_core.bus.caller import InProgress
from smarthome_core.bus.endpoint import Bus
from smarthome_core.bus.memory import MemoryBroker
from smarthome_core.bus.wire import Context
from smarthome_core.errors import Conflict, Unavailable
from smarthome_core.messages.accounts import Register
from smarthome_core.messages.base import Write
from smarthome_core.messages.homes import CreateHome, CreateRoom, GetRoom, UpdateRoom
from smarthome_core.settings import Settings
from smarthome_core.tasks import Tasks


class RenameAndFail(Write[None]):
    room_id: str
    error: str


async def rename_and_fail(work, requests):
    [request] = requests
    await authorize(work, request.user, rooms, request.call.room_id, Permission.MANAGE)
    await work.update(rooms, request.call.room_id, name="Half done")
    raise {
        "conflict": Conflict("On second thoughts, no."),
        "internal": ZeroDivisionError(),
        "unavailable": psycopg.errors.QueryCanceled("statement timeout"),
    }[request.call.error]


class Client:
    def __init__(self, bus):
        self._caller = bus.caller
        self._token = None

    async def register(self, email):
        account = {"email": email, "password": "a long enough password", "name": "Resident"}
        self._token = (await self.call(Register(registration=account))).token
        return self

    def call(self, call):
        return self._caller.call(call, Context(token=self._token))

    async def add_room(self):
        home = await self.call(CreateHome(home={"name": "Home"}))
        return await self.call(CreateRoom(home_id=home.id, room={"name": "Room"}))

    def rename(self, room, name):
        return self.call(UpdateRoom(room_id=room.id, patch={"name": name}))

    async def name_of(self, room):
        return (await self.call(GetRoom(room_id=room.id))).name


@pytest.fixture
async def bus(database_url, monkeypatch):
    operation = registry.Operation(RenameAndFail, rename_and_fail, batched=False)
    monkeypatch.setitem(registry.OPERATIONS, RenameAndFail.op, operation)
    broker = MemoryBroker()
    bus = Bus(broker.transport(), topology.front_end_inbox("127.0.0.11"))
    settings = Settings(database_url=database_url, secret_key="a" * 64, node_ip="127.0.0.31")
    async with service.running(settings, broker.transport()), Tasks() as tasks:
        tasks.spawn(bus.run())
        yield bus


@pytest.fixture
async def client(bus):
    return await Client(bus).register("resident@example.com")


async def test_writes_of_different_kinds_to_different_homes_share_a_transaction(
    client, monkeypatch
):
    first, second = await client.add_room(), await client.add_room()
    saved_together, save = [], IdempotencyStore.save

    async def count_and_save(self, work, done):
        saved_together.append(len(done))
        await save(self, work, done)

    monkeypatch.setattr(IdempotencyStore, "save", count_and_save)
    renamed, added = await asyncio.gather(
        client.rename(first, "Kitchen"),
        client.call(CreateRoom(home_id=second.home_id, room={"name": "Attic"})),
    )

    assert (renamed.name, added.name, saved_together) == ("Kitchen", "Attic", [2])


@pytest.mark.parametrize("kind", ["conflict", "internal", "unavailable"])
async def test_a_call_that_fails_after_writing_is_undone_and_its_neighbours_commit(client, kind):
    made = [await client.add_room() for _ in range(3)]

    _, failure, _ = await asyncio.gather(
        client.rename(made[0], "Before"),
        client.call(RenameAndFail(room_id=made[1].id, error=kind)),
        client.rename(made[2], "After"),
        return_exceptions=True,
    )

    assert failure.kind == kind
    assert [await client.name_of(each) for each in made] == ["Before", "Room", "After"]


async def test_sharing_a_batch_with_its_owner_opens_no_room_to_a_stranger(bus, client):
    room, stranger = await client.add_room(), await Client(bus).register("other@example.com")

    _, _, write, read = await asyncio.gather(
        client.rename(room, "Mine"),
        client.name_of(room),
        stranger.rename(room, "Theirs"),
        stranger.name_of(room),
        return_exceptions=True,
    )

    assert (write.kind, read.kind, await client.name_of(room)) == ("not_found", "not_found", "Mine")


async def test_writes_to_one_home_in_one_batch_all_commit_and_the_last_stands(client):
    room = await client.add_room()

    renamed = await asyncio.gather(*(client.rename(room, f"Name {n}") for n in range(4)))

    assert [each.name for each in renamed] == [f"Name {n}" for n in range(4)]
    assert await client.name_of(room) == "Name 3"


@pytest.mark.only_on("cluster")
async def test_a_locked_home_holds_up_only_its_own_calls(client, database_url):
    locked, free = await client.add_room(), await client.add_room()
    async with Database(database_url) as database, contextlib.AsyncExitStack() as holding:
        work = await holding.enter_async_context(Worker(database, None, None).work())
        await work.lock_homes([locked.home_id])
        waiting = asyncio.ensure_future(client.rename(locked, "Late"))

        assert (await client.rename(free, "Prompt")).name == "Prompt"
        assert not waiting.done()
        await holding.aclose()

    await eventually(waiting.done)
    assert waiting.result().name == "Late"


async def test_a_working_worker_tells_the_caller_which_calls_are_only_slow(
    bus, client, database_url
):
    locked, free, reported = await client.add_room(), await client.add_room(), []
    bus.on(InProgress, reported.append)

    async def is_reported():
        await client.name_of(free)
        return reported

    async with Database(database_url) as database, Worker(database, None, None).work() as work:
        await work.lock_homes([locked.home_id])
        waiting = asyncio.ensure_future(client.rename(locked, "Late"))
        await eventually(is_reported)
        assert reported[0].ids == [*bus.caller._pending]

    assert (await waiting).name == "Late"


async def test_a_write_that_arrives_twice_and_is_shed_is_refused_at_once(bus, client, monkeypatch):
    room, queued = await client.add_room(), []
    monkeypatch.setattr(Lane, "put", lambda lane, pending: queued.append((lane, pending)))
    renaming = asyncio.ensure_future(client.rename(room, "Never"))
    lane, pending = await eventually(
        lambda: next((each for each in queued if isinstance(each[1].call, UpdateRoom)), None)
    )
    bus.caller.resend_all()
    await eventually(lambda: pending.copies > 1)
    lane._queues["rpc"]._shed(pending)

    with pytest.raises(Unavailable) as refusal:
        await renaming
    assert refusal.value.code == "overloaded"


async def test_a_front_end_learns_whose_calls_a_worker_had_to_hold_back(bus, client):
    room, accounts = await client.add_room(), set()
    bus.caller.on_account = lambda _context, account: accounts.add(account)
    await client.name_of(room)
    assert not accounts

    await asyncio.gather(*(client.name_of(room) for _ in range(20)))
    assert len(accounts) == 1
