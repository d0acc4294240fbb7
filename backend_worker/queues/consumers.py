"""Subscriptions to queues. A consumer holds what it takes until it acks, closes or expires."""

import math

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.homes import homes
from backend_worker.db.tables.queues import queue_consumers as consumers
from backend_worker.db.tables.queues import queue_messages as messages
from backend_worker.homes.access import Permission, authorize_home, authorize_many
from backend_worker.queues.home_events import create_home_queue
from backend_worker.queues.limits import MAX_CONSUMERS_PER_QUEUE, usage_of
from backend_worker.queues.store import HELD, IN_QUEUE, Consumer, QueueStore, subscription_gone
from backend_worker.runtime.registry import Request, handles, handles_many, periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.envelopes import Envelope
from smarthome_core.errors import Forbidden, PlatformError, TooMany
from smarthome_core.messages.queues import CloseConsumer, OpenConsumer, TakeMessages, Taken
from smarthome_core.messages.stomp import closed_to_limited_token

LEASE_S = 12.0
# One that holds nothing is in nobody's way, so it outlasts any fault that its connection does.
IDLE_LEASE_S = 60.0
CONSUMERS_PER_STEP = 20
BYTES_PER_TURN = 256 * 2**10
# Past these, the rest of a batch gets nothing and asks again. That keeps the transaction short.
MESSAGES_PER_BATCH = 1000
BYTES_PER_BATCH = 4 * 2**20

_ENVELOPE = (messages.c.id, messages.c.content, messages.c.deliveries)
_READY = (
    sa.select(messages.c.id, messages.c.size)
    .where(IN_QUEUE, messages.c.holder.is_(None))
    .order_by(messages.c.id)
    .limit(sa.bindparam("limit"))
)
_CLAIM = (
    messages.update()
    .where(IN_QUEUE, among(messages.c.id))
    .values(deliveries=messages.c.deliveries + 1)
    .returning(*_ENVELOPE)
)
_CLAIMED = sa.select(*_ENVELOPE).where(HELD, messages.c.turn == sa.bindparam("turn"))
_EXPIRED = (
    sa.select(consumers.c.id)
    .where(consumers.c.seen_at < sa.bindparam("since"))
    .where(
        sa.or_(
            consumers.c.seen_at < sa.bindparam("idle_since"),
            sa.exists().where(messages.c.holder == consumers.c.id),
        )
    )
    .limit(CONSUMERS_PER_STEP)
)


@handles(OpenConsumer)
async def open_consumer(work: UnitOfWork, request: Request[OpenConsumer]) -> None:
    call, user_id, store = request.call, request.user.id, QueueStore(work)
    if request.user.is_limited and not call.home_id:
        raise closed_to_limited_token()
    if request.user.device_ids is not None:
        reason = "A home queue has all devices' events, and this token is limited to some."
        raise Forbidden(f"{reason} Use /topic/home.{call.home_id}", code="limited_token")
    if call.home_id:
        # Before the lock, so that a stranger cannot slow the home; after it, against a removal.
        await authorize_home(work, request.user, call.home_id, Permission.VIEW, partial=True)
        await work.lock_homes([call.home_id])
        await authorize_home(work, request.user, call.home_id, Permission.VIEW, partial=True)
    await store.lock_accounts([user_id])
    await store.load_named([(user_id, call.name)])
    if call.consumer_id in store.consumers:
        return
    queue = store.named(user_id, call.name)
    if queue is None and call.home_id:
        queue = await create_home_queue(work, store, user_id, call.name, call.home_id)
    elif queue is None:
        (await usage_of(work, [user_id]))[user_id].reserve(new_queues=1)
        queue = await store.create(user_id, call.name)
    if len(queue.consumers) >= MAX_CONSUMERS_PER_QUEUE:
        reason = f"A queue may have {MAX_CONSUMERS_PER_QUEUE} subscribers."
        raise TooMany(reason, code="too_many_subscribers")
    await work.insert(
        consumers,
        id=call.consumer_id,
        queue_id=queue.id,
        gateway_key=request.reply_to,
        turn=0,
        seen_at=work.now,
    )


class _Distributor:
    def __init__(self, work: UnitOfWork, store: QueueStore) -> None:
        self._work = work
        self._store = store
        self._messages_left = MESSAGES_PER_BATCH
        self._bytes_left = BYTES_PER_BATCH

    async def distribute(self, consumer: Consumer, call: TakeMessages) -> Taken:
        work, queue = self._work, self._store.queues[consumer.queue_id]
        if call.turn <= consumer.turn:
            return Taken(
                letters=_envelopes(await work.rows(_CLAIMED, consumer=consumer.id, turn=call.turn))
            )
        consumer.turn, consumer.seen_at = call.turn, work.now
        await self._store.acknowledge(consumer, call.consumed, requeue=False)
        # No more than its share, so that a burst is spread over the subscribers.
        limit = min(call.most, math.ceil(queue.ready / len(queue.consumers)), self._messages_left)
        envelopes = await self._claim(consumer, limit) if limit and self._bytes_left > 0 else []
        queue.held += len(envelopes)
        drained = not queue.ready and len(envelopes) < call.most
        if not drained:
            consumer.waiting_since = None
        elif envelopes or consumer.waiting_since is None:
            consumer.waiting_since = work.now
        return Taken(letters=envelopes, drained=drained)

    async def _claim(self, consumer: Consumer, limit: int) -> list[Envelope]:
        ids, size = [], 0
        for row in await self._work.rows(_READY, queue=consumer.queue_id, limit=limit):
            if size < BYTES_PER_TURN:
                ids.append(row.id)
                size += row.size
        self._messages_left -= len(ids)
        self._bytes_left -= size
        claim = {"holder": consumer.id, "turn": consumer.turn}
        return _envelopes(await self._work.write(_CLAIM, queue=consumer.queue_id, ids=ids, **claim))


def _envelopes(rows: list[Row]) -> list[Envelope]:
    return sorted(Envelope(*row) for row in rows)


@handles_many(TakeMessages)
async def take_messages(
    work: UnitOfWork, requests: list[Request[TakeMessages]]
) -> list[Taken | PlatformError]:
    store = QueueStore(work)
    await store.open_consumers({request.call.consumer_id for request in requests})
    found = [store.consumer_of(request.user.id, request.call.consumer_id) for request in requests]
    watching = {
        request.call.consumer_id: (request.user, home_id)
        for request, consumer in zip(requests, found, strict=True)
        if consumer and (home_id := store.queues[consumer.queue_id].home_id)
    }
    checked = (
        await authorize_many(work, homes, [*watching.values()], Permission.VIEW, partial=True)
        if watching
        else []
    )
    access = dict(zip(watching, checked, strict=True))
    distributor = _Distributor(work, store)
    results: list[Taken | PlatformError] = []
    for request, consumer in zip(requests, found, strict=True):
        if consumer is None:
            results.append(subscription_gone())
        elif isinstance(refusal := access.get(consumer.id), PlatformError):
            results.append(refusal)
        else:
            results.append(await distributor.distribute(consumer, request.call))
    await store.save()
    return results


@handles_many(CloseConsumer)
async def close_consumers(work: UnitOfWork, requests: list[Request[CloseConsumer]]) -> list[None]:
    store = QueueStore(work)
    await store.open_consumers({request.call.consumer_id for request in requests})
    for request in requests:
        if consumer := store.consumers.get(request.call.consumer_id):
            await store.acknowledge(consumer, request.call.consumed, requeue=False)
            await store.remove_consumer(consumer)
    await store.save()
    return [None] * len(requests)


@periodic(every_s=3)
async def expire_consumers(work: UnitOfWork) -> bool:
    """Free the messages that a dead gateway's subscribers held."""
    if not work.healthy:
        return False
    since = work.now - LEASE_S
    candidates = await work.rows(_EXPIRED, since=since, idle_since=work.now - IDLE_LEASE_S)
    store = QueueStore(work)
    await store.open_consumers([row.id for row in candidates])
    for row in candidates:
        if (consumer := store.consumers.get(row.id)) and consumer.seen_at < since:
            await store.remove_consumer(consumer)
    await store.save()
    return len(candidates) == CONSUMERS_PER_STEP
