"""Executes what a client sends: into queues, onto topics, and to devices."""

from collections.abc import Mapping
from typing import cast

from pydantic import ValidationError

from netty_gateway.stomp.auth import AuthenticatedCaller
from netty_gateway.stomp.feeds import Feed, QueueFeed
from netty_gateway.stomp.steps import DeviceCommand, Effects, Publish, Subscription
from netty_gateway.stomp.topics import Topics
from smarthome_core.envelopes import encode_rejection
from smarthome_core.errors import SEND_IN_PARTS, Invalid, NotFound, PlatformError
from smarthome_core.messages.queues import Change, Put, Settlement, StoreChanges, Stored
from smarthome_core.messages.stomp import AddressedCommand, RelayCommand, ReplyAddress

# Refusals that concern the connection, and not one command.
FATAL_KINDS = ("unauthenticated", "unavailable")


class EffectExecutor:
    def __init__(
        self, caller: AuthenticatedCaller, topics: Topics, feeds: Mapping[Subscription, Feed]
    ) -> None:
        self._caller = caller
        self._topics = topics
        self._feeds = feeds

    async def execute(self, batch: list[Effects]) -> tuple[int, PlatformError | None]:
        """Return how many are done, from the first on, and why the next one is not.

        Raises a `PlatformError` if the outcome is unknown.
        """
        changes, refusal = [], None
        try:
            for effects in batch:
                changes.append(self._change(effects))
        except PlatformError as error:
            refusal = error
        stored = await self._store(changes)
        done = batch[: stored.count]
        for effects in done:
            for ack in effects.acks:
                self._feed(ack.subscription).add_credit(len(ack.message_ids))
        publishes = (publish for effects in done for publish in effects.publishes)
        if to_topics := [(to.name, content) for to, content in publishes if to.kind == "topic"]:
            await self._topics.publish(self._caller.user_id, to_topics)
        for effects in done:
            for command in effects.commands:
                await self._relay(command)
        return len(done), PlatformError.from_failure(stored.refusal) if stored.refusal else refusal

    def _change(self, effects: Effects) -> Change:
        if effects.publishes or effects.commands:
            self._caller.require_control()
        if effects.publishes or any(command.reply_to for command in effects.commands):
            self._caller.require_whole_account()
        return Change(
            [Put(to.name, content) for to, content in effects.publishes if to.kind == "queue"],
            [
                Settlement(self._feed(subscription).consumer_id, ids, requeue)
                for subscription, ids, requeue in effects.acks
            ],
        )

    def _feed(self, subscription: Subscription) -> QueueFeed:
        if subscription not in self._feeds:
            reason = "The transaction acknowledges messages of a subscription that has ended."
            raise NotFound(reason, code="subscription_ended")
        return cast(QueueFeed, self._feeds[subscription])

    async def _store(self, changes: list[Change]) -> Stored:
        if not any(change.puts or change.settlements for change in changes):
            return Stored(count=len(changes))
        try:
            return await self._caller.call(StoreChanges(changes=changes))
        except PlatformError as error:
            if error.code != SEND_IN_PARTS or len(changes) == 1:
                raise
        half = len(changes) // 2
        if (first := await self._store(changes[:half])).refusal:
            return first
        second = await self._store(changes[half:])
        return Stored(count=half + second.count, refusal=second.refusal)

    async def _relay(self, command: DeviceCommand) -> None:
        """A rejection goes to `reply-to`. Without one, only an ERROR can tell the client."""
        to, address = command.reply_to, None
        if to:
            address = ReplyAddress(
                kind=to.kind, name=to.name, correlation_id=command.correlation_id
            )
        try:
            await self._caller.call(RelayCommand(command=_parse(command), reply_to=address))
        except PlatformError as error:
            if to is None or error.kind in FATAL_KINDS:
                raise
            rejection = Publish(
                to, encode_rejection(command.correlation_id, error.code, error.message)
            )
            _, refusal = await self.execute([Effects(publishes=[rejection])])
            if refusal:
                raise refusal from error


def _parse(command: DeviceCommand) -> AddressedCommand:
    try:
        return AddressedCommand.model_validate_json(command.body)
    except ValidationError as error:
        raise Invalid.from_validation(error.errors()) from None
