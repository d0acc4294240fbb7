"""Listing, purging and deleting queues, and the expiry of unused ones."""

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import INSTANT, Row
from backend_worker.db.tables.queues import queue_consumers as consumers
from backend_worker.db.tables.queues import queue_messages as messages
from backend_worker.db.tables.queues import queues
from backend_worker.queues.limits import EMPTY_QUEUE_TTL_S, HOME_QUEUE_TTL_S
from backend_worker.queues.store import IN_QUEUE, QueueStore, StoredQueue
from backend_worker.runtime.paging import page_of
from backend_worker.runtime.registry import Request, handles, periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import NotFound
from smarthome_core.messages.base import Page
from smarthome_core.messages.queues import DeleteQueue, GetQueue, ListQueues, PurgeQueue, Queue

QUEUES_PER_STEP = 5

_SUBSCRIBERS = sa.select(sa.func.count()).where(consumers.c.queue_id == queues.c.id)
_EXPIRES_AT = sa.case(
    (sa.exists().where(consumers.c.queue_id == queues.c.id), sa.cast(sa.null(), INSTANT)),
    (queues.c.home_id.is_not(None), queues.c.used_at + HOME_QUEUE_TTL_S),
    (queues.c.messages == 0, queues.c.used_at + EMPTY_QUEUE_TTL_S),
)
_MINE = sa.select(
    queues, _SUBSCRIBERS.scalar_subquery().label("subscribers"), _EXPIRES_AT.label("expires_at")
).where(queues.c.user_id == sa.bindparam("user_id"))
_ONE_OF_MINE = _MINE.where(queues.c.id == sa.bindparam("queue_id"))
_EXPIRED = sa.select(queues).where(sa.bindparam("now", type_=INSTANT) > _EXPIRES_AT)


def _present(row: Row) -> Queue:
    return Queue(destination=f"/queue/{row.name}", unacknowledged=row.held, **row._asdict())


async def _find(work: UnitOfWork, user_id: str, queue_id: str) -> Row:
    if row := await work.row(_ONE_OF_MINE, user_id=user_id, queue_id=queue_id):
        return row
    raise NotFound("No such queue.")


async def _open(work: UnitOfWork, user_id: str, queue_id: str) -> tuple[QueueStore, StoredQueue]:
    store = QueueStore(work)
    await store.open([await _find(work, user_id, queue_id)])
    if queue_id not in store.queues:
        raise NotFound("No such queue.")
    return store, store.queues[queue_id]


@handles(ListQueues)
async def list_queues(work: UnitOfWork, request: Request[ListQueues]) -> Page[Queue]:
    return await page_of(work, _MINE, request.call.page, _present, user_id=request.user.id)


@handles(GetQueue)
async def get_queue(work: UnitOfWork, request: Request[GetQueue]) -> Queue:
    return _present(await _find(work, request.user.id, request.call.queue_id))


@handles(PurgeQueue)
async def purge_queue(work: UnitOfWork, request: Request[PurgeQueue]) -> None:
    store, queue = await _open(work, request.user.id, request.call.queue_id)
    await work.write(messages.delete().where(IN_QUEUE), queue=queue.id)
    queue.messages = queue.held = queue.bytes = 0
    queue.used_at = work.now
    await store.save()


@handles(DeleteQueue)
async def delete_queue(work: UnitOfWork, request: Request[DeleteQueue]) -> None:
    store, queue = await _open(work, request.user.id, request.call.queue_id)
    await store.delete(queue)


@periodic(every_s=600)
async def expire_queues(work: UnitOfWork) -> bool:
    candidates = await work.rows(_EXPIRED.limit(QUEUES_PER_STEP), now=work.now)
    if candidates:
        store = QueueStore(work)
        await store.open(candidates)
        still = _EXPIRED.where(among(queues.c.id))
        for row in await work.rows(still, now=work.now, ids=list(store.queues)):
            await store.delete(store.queues[row.id])
    return len(candidates) == QUEUES_PER_STEP
