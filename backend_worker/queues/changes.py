"""SEND, ACK and NACK: many connections' worth in one transaction."""

from collections import defaultdict

from backend_worker.queues.book import Consumer, QueueBook, subscription_gone
from backend_worker.queues.limits import Usage, usage_of
from backend_worker.runtime.registry import Ask, handles_many
from backend_worker.runtime.work import Work
from smarthome_core.errors import PlatformError
from smarthome_core.messages.queues import Change, StoreChanges, Stored


class _Intake:
    def __init__(self, book: QueueBook, usage: dict[str, Usage]) -> None:
        self._book = book
        self._usage = usage
        self._settled: dict[tuple[Consumer, bool], list[str]] = defaultdict(list)

    async def take(self, user_id: str, changes: list[Change]) -> Stored:
        for position, change in enumerate(changes):
            try:
                await self._apply(user_id, change)
            except PlatformError as refusal:
                return Stored(count=position, refusal=refusal.as_failure())
        return Stored(count=len(changes))

    async def save(self) -> None:
        for (consumer, requeue), ids in self._settled.items():
            await self._book.settle(consumer, ids, requeue=requeue)
        await self._book.save()

    async def _apply(self, user_id: str, change: Change) -> None:
        """Raises before it changes anything."""
        book = self._book
        if not all(book.consumer_of(user_id, each.consumer_id) for each in change.settlements):
            raise subscription_gone()
        if change.puts:
            new = {put.queue for put in change.puts if not book.named(user_id, put.queue)}
            self._usage[user_id].reserve(len(new), [len(put.content) for put in change.puts])
        for name, content in change.puts:
            book.put(book.named(user_id, name) or await book.create(user_id, name), content)
        for consumer_id, ids, requeue in change.settlements:
            self._settled[book.consumers[consumer_id], requeue] += ids


@handles_many(StoreChanges)
async def store_changes(work: Work, asks: list[Ask[StoreChanges]]) -> list[Stored]:
    changes = [(ask.user.id, change) for ask in asks for change in ask.call.changes]
    targets = {(user_id, put.queue) for user_id, change in changes for put in change.puts}
    settling = {each.consumer_id for _, change in changes for each in change.settlements}
    senders = {user_id for user_id, _ in targets}
    book = QueueBook(work)
    await book.open_consumers(settling, accounts=senders)
    await book.load_named(targets)
    intake = _Intake(book, await usage_of(work, senders))
    results = [await intake.take(ask.user.id, ask.call.changes) for ask in asks]
    await intake.save()
    return results
