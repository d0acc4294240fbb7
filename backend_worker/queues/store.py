"""Changing queues.

A home queue changes under its home's lock, and any other under its account's. Homes are locked
before accounts, so a device's report waits for no lock but the one that it always takes.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.statements import Statement
from backend_worker.db.tables.accounts import users
from backend_worker.db.tables.queues import queue_consumers as consumers
from backend_worker.db.tables.queues import queue_messages as messages
from backend_worker.db.tables.queues import queues
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.bus import topology
from smarthome_core.errors import NotFound
from smarthome_core.ids import new_id
from smarthome_core.messages.queues import WakeConsumer

IN_QUEUE = messages.c.queue_id == sa.bindparam("queue")
HELD = messages.c.holder == sa.bindparam("consumer")

_LOCK_ACCOUNTS = (
    sa.select(users.c.id)
    .where(among(users.c.id))
    .order_by(users.c.id)
    .with_for_update(key_share=True)
)
_BY_ID = sa.select(queues).where(among(queues.c.id))
_BY_NAME = sa.select(queues).where(among(queues.c.user_id), among(queues.c.name, "names"))
_BY_CONSUMER = sa.select(queues).join(consumers).where(among(consumers.c.id))
_CONSUMERS = sa.select(consumers).where(among(consumers.c.queue_id))
_ADD_MESSAGE = messages.insert()
_REMOVE = messages.delete().where(IN_QUEUE, HELD, among(messages.c.id)).returning(messages.c.size)
_RETURN_ALL = messages.update().where(HELD).values(holder=sa.null()).returning(messages.c.size)
_RETURN = _RETURN_ALL.where(IN_QUEUE, among(messages.c.id))


@dataclass(eq=False)
class Consumer:
    id: str
    queue_id: str
    gateway_key: str
    turn: int
    seen_at: float
    waiting_since: float | None


@dataclass(eq=False)
class StoredQueue:
    id: str
    user_id: str
    name: str
    home_id: str | None
    created_at: float
    used_at: float
    last_number: int
    messages: int
    held: int
    bytes: int
    consumers: list[Consumer] = field(default_factory=list)

    @property
    def ready(self) -> int:
        return self.messages - self.held


def subscription_gone() -> NotFound:
    return NotFound(
        "The subscription has ended: it was closed, its lease ran out, or its queue was deleted.",
        code="subscription_ended",
    )


class QueueStore:
    """Some queues and their consumers. Lock, load, change them, and then `save`."""

    def __init__(self, work: UnitOfWork) -> None:
        self.queues: dict[str, StoredQueue] = {}
        self.consumers: dict[str, Consumer] = {}
        self._work = work
        self._named: dict[tuple[str, str], StoredQueue] = {}
        self._saved: dict[StoredQueue | Consumer, dict[str, Any]] = {}
        self._arrivals: list[dict[str, Any]] = []

    async def lock_accounts(self, user_ids: Collection[str]) -> None:
        if user_ids:
            await self._work.write(_LOCK_ACCOUNTS, ids=user_ids)

    async def open(self, found: Collection[Any], accounts: Collection[str] = ()) -> None:
        """Lock and load the queues of these rows, which were read without a lock."""
        await self._work.lock_homes({row.home_id for row in found if row.home_id})
        await self.lock_accounts({*accounts, *(row.user_id for row in found if not row.home_id)})
        if found:
            await self.load(_BY_ID, ids={row.id for row in found})

    async def open_consumers(self, ids: Collection[str], accounts: Collection[str] = ()) -> None:
        await self.open(await self._work.rows(_BY_CONSUMER, ids=ids) if ids else (), accounts)

    async def load(self, query: Statement, **parameters: Any) -> None:
        """Add queues that are locked already."""
        rows = await self._work.rows(query, **parameters)
        added = [self._keep(StoredQueue(*row)).id for row in rows if row.id not in self.queues]
        for row in await self._work.rows(_CONSUMERS, ids=added) if added else ():
            consumer = self.consumers[row.id] = Consumer(*row)
            self._saved[consumer] = _changing(consumer)
            self.queues[row.queue_id].consumers.append(consumer)

    async def load_named(self, wanted: Collection[tuple[str, str]]) -> None:
        """The same, by account and name."""
        if wanted:
            user_ids, names = zip(*wanted, strict=True)
            await self.load(_BY_NAME, ids=set(user_ids), names=set(names))

    def named(self, user_id: str, name: str) -> StoredQueue | None:
        return self._named.get((user_id, name))

    def consumer_of(self, user_id: str, consumer_id: str) -> Consumer | None:
        consumer = self.consumers.get(consumer_id)
        return consumer if consumer and self.queues[consumer.queue_id].user_id == user_id else None

    async def create(self, user_id: str, name: str, home_id: str | None = None) -> StoredQueue:
        times = {"created_at": self._work.now, "used_at": self._work.now}
        row = await self._work.insert(
            queues, id=new_id(), user_id=user_id, name=name, home_id=home_id, **times
        )
        return self._keep(StoredQueue(*row))

    def put(self, queue: StoredQueue, content: bytes) -> None:
        queue.last_number += 1
        self.put_as(f"{queue.id}-{queue.last_number:012}", queue, content)

    def put_as(self, message_id: str, queue: StoredQueue, content: bytes) -> None:
        queue.messages += 1
        queue.bytes += len(content)
        self._arrivals.append(
            {"queue_id": queue.id, "id": message_id, "content": content, "size": len(content)}
        )

    async def acknowledge(self, consumer: Consumer, ids: Collection[str], *, requeue: bool) -> None:
        """Delete the messages, or offer them again, as far as the consumer still holds them."""
        if not ids:
            return
        queue = self.queues[consumer.queue_id]
        statement = _RETURN if requeue else _REMOVE
        rows = await self._work.write(statement, queue=queue.id, consumer=consumer.id, ids=ids)
        queue.held -= len(rows)
        if not requeue:
            queue.messages -= len(rows)
            queue.bytes -= sum(row.size for row in rows)

    async def remove_consumer(self, consumer: Consumer) -> None:
        queue = self.queues[consumer.queue_id]
        queue.held -= len(await self._work.write(_RETURN_ALL, consumer=consumer.id))
        queue.used_at = self._work.now
        queue.consumers.remove(self.consumers.pop(consumer.id))
        await self._work.write(consumers.delete().where(consumers.c.id == consumer.id))

    async def delete(self, queue: StoredQueue) -> None:
        del self.queues[queue.id], self._named[queue.user_id, queue.name]
        for consumer in queue.consumers:
            self._wake(self.consumers.pop(consumer.id))  # It asks, and so learns of it.
        await self._work.write(queues.delete().where(queues.c.id == queue.id))

    async def save(self) -> None:
        """Write what changed, and wake a consumer for each ready message, longest waiting first."""
        for queue in self.queues.values():
            waiting = [each for each in queue.consumers if each.waiting_since is not None]
            for consumer in sorted(waiting, key=lambda c: c.waiting_since or 0)[: queue.ready]:
                self._wake(consumer)
        arrivals, self._arrivals = self._arrivals, []
        await self._work.write_many(_ADD_MESSAGE, arrivals)
        await self._work.update_many(queues, self._changed(self.queues.values()))
        await self._work.update_many(consumers, self._changed(self.consumers.values()))

    def _keep(self, queue: StoredQueue) -> StoredQueue:
        self.queues[queue.id] = self._named[queue.user_id, queue.name] = queue
        self._saved[queue] = _changing(queue)
        return queue

    def _wake(self, consumer: Consumer) -> None:
        consumer.waiting_since = None
        notice = WakeConsumer(consumer_id=consumer.id)
        self._work.notify(topology.direct(consumer.gateway_key), notice)

    def _changed(self, records: Iterable[StoredQueue | Consumer]) -> list[dict[str, Any]]:
        changed = {each: now for each in records if (now := _changing(each)) != self._saved[each]}
        self._saved |= changed
        return [{"id": each.id, **values} for each, values in changed.items()]


def _changing(record: StoredQueue | Consumer) -> dict[str, Any]:
    names: tuple[str, ...] = ("turn", "seen_at", "waiting_since")
    if isinstance(record, StoredQueue):
        names = ("used_at", "last_number", "messages", "held", "bytes")
    return {name: getattr(record, name) for name in names}
