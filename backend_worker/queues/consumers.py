"""Subscriptions to queues. A consumer holds what it takes until it settles, closes or lapses."""

import math

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.homes import homes
from backend_worker.db.tables.queues import queue_consumers as consumers
from backend_worker.db.tables.queues import queue_messages as messages
from backend_worker.homes.access import Need, reach_home, reach_many
from backend_worker.queues.book import HELD, IN_QUEUE, Consumer, QueueBook, subscription_gone
from backend_worker.queues.home_events import create_home_queue
from backend_worker.queues.limits import MOST_CONSUMERS_PER_QUEUE, usage_of
from backend_worker.runtime.registry import Ask, handles, handles_many, sweeps
from backend_worker.runtime.work import Work
from smarthome_core.errors import PlatformError, TooMany
from smarthome_core.letters import Letter
from smarthome_core.messages.queues import CloseConsumer, OpenConsumer, TakeMessages, Taken

LEASE_S = 12.0
# One that holds nothing is in nobody's way, so it outlasts any fault that its connection does.
IDLE_LEASE_S = 60.0
CONSUMERS_PER_SWEEP = 20
BYTES_PER_TURN = 256 * 2**10
# Past these, the rest of a batch gets nothing and asks again. That keeps the transaction short.
MESSAGES_PER_BATCH = 1000
BYTES_PER_BATCH = 4 * 2**20

_LETTER = (messages.c.id, messages.c.content, messages.c.deliveries)
_READY = (
    sa.select(messages.c.id, messages.c.size)
    .where(IN_QUEUE, messages.c.holder.is_(None))
    .order_by(messages.c.id)
    .limit(sa.bindparam("most"))
)
_CLAIM = (
    messages.update()
    .where(IN_QUEUE, among(messages.c.id))
    .values(deliveries=messages.c.deliveries + 1)
    .returning(*_LETTER)
)
_CLAIMED = sa.select(*_LETTER).where(HELD, messages.c.turn == sa.bindparam("turn"))
_LAPSED = (
    sa.select(consumers.c.id)
    .where(consumers.c.seen_at < sa.bindparam("since"))
    .where(
        sa.or_(
            consumers.c.seen_at < sa.bindparam("idle_since"),
            sa.exists().where(messages.c.holder == consumers.c.id),
        )
    )
    .limit(CONSUMERS_PER_SWEEP)
)


@handles(OpenConsumer)
async def open_consumer(work: Work, ask: Ask[OpenConsumer]) -> None:
    call, user_id, book = ask.call, ask.user.id, QueueBook(work)
    if call.home_id:
        # Before the lock, so that a stranger cannot slow the home; after it, against a removal.
        await reach_home(work, ask.user, call.home_id, Need.VIEW)
        await work.lock_homes([call.home_id])
        await reach_home(work, ask.user, call.home_id, Need.VIEW)
    await book.lock_accounts([user_id])
    await book.load_named([(user_id, call.name)])
    if call.consumer_id in book.consumers:
        return
    queue = book.named(user_id, call.name)
    if queue is None and call.home_id:
        queue = await create_home_queue(work, book, user_id, call.name, call.home_id)
    elif queue is None:
        (await usage_of(work, [user_id]))[user_id].reserve(new_queues=1)
        queue = await book.create(user_id, call.name)
    if len(queue.consumers) >= MOST_CONSUMERS_PER_QUEUE:
        reason = f"A queue may have {MOST_CONSUMERS_PER_QUEUE} subscribers."
        raise TooMany(reason, code="too_many_subscribers")
    await work.insert(
        consumers,
        id=call.consumer_id,
        queue_id=queue.id,
        gateway_key=ask.reply_to,
        turn=0,
        seen_at=work.now,
    )


class _Dealer:
    def __init__(self, work: Work, book: QueueBook) -> None:
        self._work = work
        self._book = book
        self._messages_left = MESSAGES_PER_BATCH
        self._bytes_left = BYTES_PER_BATCH

    async def deal(self, consumer: Consumer, call: TakeMessages) -> Taken:
        work, queue = self._work, self._book.queues[consumer.queue_id]
        if call.turn <= consumer.turn:
            return Taken(
                letters=_letters(await work.rows(_CLAIMED, consumer=consumer.id, turn=call.turn))
            )
        consumer.turn, consumer.seen_at = call.turn, work.now
        await self._book.settle(consumer, call.consumed, requeue=False)
        # No more than its share, so that a burst is spread over the subscribers.
        most = min(call.most, math.ceil(queue.ready / len(queue.consumers)), self._messages_left)
        letters = await self._claim(consumer, most) if most and self._bytes_left > 0 else []
        queue.held += len(letters)
        drained = not queue.ready and len(letters) < call.most
        if not drained:
            consumer.waiting_since = None
        elif letters or consumer.waiting_since is None:
            consumer.waiting_since = work.now
        return Taken(letters=letters, drained=drained)

    async def _claim(self, consumer: Consumer, most: int) -> list[Letter]:
        ids, size = [], 0
        for row in await self._work.rows(_READY, queue=consumer.queue_id, most=most):
            if size < BYTES_PER_TURN:
                ids.append(row.id)
                size += row.size
        self._messages_left -= len(ids)
        self._bytes_left -= size
        claim = {"holder": consumer.id, "turn": consumer.turn}
        return _letters(await self._work.write(_CLAIM, queue=consumer.queue_id, ids=ids, **claim))


def _letters(rows: list[Row]) -> list[Letter]:
    return sorted(Letter(*row) for row in rows)


@handles_many(TakeMessages)
async def take_messages(work: Work, asks: list[Ask[TakeMessages]]) -> list[Taken | PlatformError]:
    book = QueueBook(work)
    await book.open_consumers({ask.call.consumer_id for ask in asks})
    found = [book.consumer_of(ask.user.id, ask.call.consumer_id) for ask in asks]
    watching = {
        ask.call.consumer_id: (ask.user, home_id)
        for ask, consumer in zip(asks, found, strict=True)
        if consumer and (home_id := book.queues[consumer.queue_id].home_id)
    }
    verdicts = await reach_many(work, homes, [*watching.values()], Need.VIEW) if watching else []
    access = dict(zip(watching, verdicts, strict=True))
    dealer = _Dealer(work, book)
    results: list[Taken | PlatformError] = []
    for ask, consumer in zip(asks, found, strict=True):
        if consumer is None:
            results.append(subscription_gone())
        elif isinstance(refusal := access.get(consumer.id), PlatformError):
            results.append(refusal)
        else:
            results.append(await dealer.deal(consumer, ask.call))
    await book.save()
    return results


@handles_many(CloseConsumer)
async def close_consumers(work: Work, asks: list[Ask[CloseConsumer]]) -> list[None]:
    book = QueueBook(work)
    await book.open_consumers({ask.call.consumer_id for ask in asks})
    for ask in asks:
        if consumer := book.consumers.get(ask.call.consumer_id):
            await book.settle(consumer, ask.call.consumed, requeue=False)
            await book.dismiss(consumer)
    await book.save()
    return [None] * len(asks)


@sweeps(every_s=3)
async def lapse_consumers(work: Work) -> bool:
    """Free the messages that a dead gateway's subscribers held."""
    if not work.steady:
        return False
    since = work.now - LEASE_S
    suspects = await work.rows(_LAPSED, since=since, idle_since=work.now - IDLE_LEASE_S)
    book = QueueBook(work)
    await book.open_consumers([row.id for row in suspects])
    for row in suspects:
        if (consumer := book.consumers.get(row.id)) and consumer.seen_at < since:
            await book.dismiss(consumer)
    await book.save()
    return len(suspects) == CONSUMERS_PER_SWEEP
