"""SEND, ACK and NACK: many connections' worth in one transaction."""

from collections import defaultdict

from backend_worker.queues.limits import Usage, usage_of
from backend_worker.queues.store import Consumer, QueueStore, subscription_gone
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.registry import Request, handles_many
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import PlatformError
from smarthome_core.messages.queues import Change, StoreChanges, Stored
from smarthome_core.messages.stomp import closed_to_limited_token


class _ChangeBatch:
    def __init__(self, store: QueueStore, usage: dict[str, Usage]) -> None:
        self._store = store
        self._usage = usage
        self._acknowledged: dict[tuple[Consumer, bool], list[str]] = defaultdict(list)

    async def take(self, user: Principal, changes: list[Change]) -> Stored:
        for position, change in enumerate(changes):
            try:
                if change.puts and user.is_limited:
                    raise closed_to_limited_token()
                await self._apply(user.id, change)
            except PlatformError as refusal:
                return Stored(count=position, refusal=refusal.as_failure())
        return Stored(count=len(changes))

    async def save(self) -> None:
        for (consumer, requeue), ids in self._acknowledged.items():
            await self._store.acknowledge(consumer, ids, requeue=requeue)
        await self._store.save()

    async def _apply(self, user_id: str, change: Change) -> None:
        """Raises before it changes anything."""
        store = self._store
        if not all(store.consumer_of(user_id, each.consumer_id) for each in change.settlements):
            raise subscription_gone()
        if change.puts:
            new = {put.queue for put in change.puts if not store.named(user_id, put.queue)}
            self._usage[user_id].reserve(len(new), [len(put.content) for put in change.puts])
        for name, content in change.puts:
            store.put(store.named(user_id, name) or await store.create(user_id, name), content)
        for consumer_id, ids, requeue in change.settlements:
            self._acknowledged[store.consumers[consumer_id], requeue] += ids


@handles_many(StoreChanges)
async def store_changes(work: UnitOfWork, requests: list[Request[StoreChanges]]) -> list[Stored]:
    changes = [(request.user.id, change) for request in requests for change in request.call.changes]
    targets = {(user_id, put.queue) for user_id, change in changes for put in change.puts}
    settling = {each.consumer_id for _, change in changes for each in change.settlements}
    senders = {user_id for user_id, _ in targets}
    store = QueueStore(work)
    await store.open_consumers(settling, accounts=senders)
    await store.load_named(targets)
    batch = _ChangeBatch(store, await usage_of(work, senders))
    results = [await batch.take(request.user, request.call.changes) for request in requests]
    await batch.save()
    return results
