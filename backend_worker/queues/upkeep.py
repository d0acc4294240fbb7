"""Listing, purging and deleting queues, and the expiry of unused ones."""

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import INSTANT, Row
from backend_worker.db.tables.queues import queue_consumers as consumers
from backend_worker.db.tables.queues import queue_messages as messages
from backend_worker.db.tables.queues import queues
from backend_worker.queues.book import IN_QUEUE, QueueBook, StoredQueue
from backend_worker.queues.limits import EMPTY_QUEUE_LIFE_S, HOME_QUEUE_LIFE_S
from backend_worker.runtime.paging import page_of
from backend_worker.runtime.registry import Ask, handles, sweeps
from backend_worker.runtime.work import Work
from smarthome_core.errors import NotFound
from smarthome_core.messages.base import Page
from smarthome_core.messages.queues import DeleteQueue, GetQueue, ListQueues, PurgeQueue, Queue

QUEUES_PER_SWEEP = 5

_SUBSCRIBERS = sa.select(sa.func.count()).where(consumers.c.queue_id == queues.c.id)
_EXPIRES_AT = sa.case(
    (sa.exists().where(consumers.c.queue_id == queues.c.id), sa.cast(sa.null(), INSTANT)),
    (queues.c.home_id.is_not(None), queues.c.used_at + HOME_QUEUE_LIFE_S),
    (queues.c.messages == 0, queues.c.used_at + EMPTY_QUEUE_LIFE_S),
)
_MINE = sa.select(
    queues, _SUBSCRIBERS.scalar_subquery().label("subscribers"), _EXPIRES_AT.label("expires_at")
).where(queues.c.user_id == sa.bindparam("user_id"))
_ONE_OF_MINE = _MINE.where(queues.c.id == sa.bindparam("queue_id"))
_EXPIRED = sa.select(queues).where(sa.bindparam("now", type_=INSTANT) > _EXPIRES_AT)


def _present(row: Row) -> Queue:
    return Queue(destination=f"/queue/{row.name}", unacknowledged=row.held, **row._asdict())


async def _find(work: Work, user_id: str, queue_id: str) -> Row:
    if row := await work.row(_ONE_OF_MINE, user_id=user_id, queue_id=queue_id):
        return row
    raise NotFound("No such queue.")


async def _open(work: Work, user_id: str, queue_id: str) -> tuple[QueueBook, StoredQueue]:
    book = QueueBook(work)
    await book.open([await _find(work, user_id, queue_id)])
    if queue_id not in book.queues:
        raise NotFound("No such queue.")
    return book, book.queues[queue_id]


@handles(ListQueues)
async def list_queues(work: Work, ask: Ask[ListQueues]) -> Page[Queue]:
    return await page_of(work, _MINE, ask.call.page, _present, user_id=ask.user.id)


@handles(GetQueue)
async def get_queue(work: Work, ask: Ask[GetQueue]) -> Queue:
    return _present(await _find(work, ask.user.id, ask.call.queue_id))


@handles(PurgeQueue)
async def purge_queue(work: Work, ask: Ask[PurgeQueue]) -> None:
    book, queue = await _open(work, ask.user.id, ask.call.queue_id)
    await work.write(messages.delete().where(IN_QUEUE), queue=queue.id)
    queue.messages = queue.held = queue.bytes = 0
    queue.used_at = work.now
    await book.save()


@handles(DeleteQueue)
async def delete_queue(work: Work, ask: Ask[DeleteQueue]) -> None:
    book, queue = await _open(work, ask.user.id, ask.call.queue_id)
    await book.delete(queue)


@sweeps(every_s=600)
async def expire_queues(work: Work) -> bool:
    suspects = await work.rows(_EXPIRED.limit(QUEUES_PER_SWEEP), now=work.now)
    if suspects:
        book = QueueBook(work)
        await book.open(suspects)
        still = _EXPIRED.where(among(queues.c.id))
        for row in await work.rows(still, now=work.now, ids=list(book.queues)):
            await book.delete(book.queues[row.id])
    return len(suspects) == QUEUES_PER_SWEEP
