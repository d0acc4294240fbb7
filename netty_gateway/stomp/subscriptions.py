"""One connection's subscriptions, and which messages each has yet to acknowledge."""

import itertools
from typing import cast, get_args

from netty_gateway.stomp import destinations
from netty_gateway.stomp.parser import whole_number
from netty_gateway.stomp.steps import AckMode, Acknowledgement, Subscription
from smarthome_core.envelopes import Envelope
from smarthome_core.errors import Conflict, Invalid, NotFound, TooMany, printable

MAX_SUBSCRIPTIONS = 100
DEFAULT_PREFETCH = 1000
MAX_PREFETCH = 5000
MAX_ID_PREFIXES = 1000


class Subscriptions:
    def __init__(self) -> None:
        self._by_id: dict[str, Subscription] = {}
        self._id_prefixes: dict[str, None] = {}

    def add(self, headers: dict[str, str]) -> Subscription:
        """Without an `id`, as 1.0 allows, the destination serves as one."""
        destination = destinations.source(headers["destination"])
        key = headers.get("id", destination.path)
        if key in self._by_id:
            reason = f"{printable(key)} is in use by another subscription"
            raise Conflict(reason, code="duplicate_subscription", field="id")
        if len(self._by_id) >= MAX_SUBSCRIPTIONS:
            reason = f"A connection may have {MAX_SUBSCRIPTIONS} subscriptions."
            raise TooMany(reason, code="too_many_subscriptions")
        if (ack := headers.get("ack", "auto")) not in get_args(AckMode):
            raise Invalid("must be auto, client or client-individual", field="ack")
        prefetch = DEFAULT_PREFETCH
        if "prefetch-count" in headers:
            prefetch = whole_number(headers["prefetch-count"], "prefetch-count") or MAX_PREFETCH
        self._by_id[key] = Subscription(
            id=headers.get("id"),
            destination=destination,
            ack=cast(AckMode, ack),
            prefetch=min(prefetch, MAX_PREFETCH),
            wants_snapshot=headers.get("snapshot") == "true",
        )
        return self._by_id[key]

    def remove(self, header: str, value: str) -> list[Subscription]:
        """By `id` or by `destination`."""
        keys = [
            key
            for key, each in self._by_id.items()
            if value == (key if header == "id" else each.destination.path)
        ]
        if not keys:
            reason = f"{printable(value)} names no subscription"
            raise NotFound(reason, code="unknown_subscription", field=header)
        removed = [self._by_id.pop(key) for key in keys]
        for subscription in removed:
            subscription.is_open = False
        return removed

    def close_all(self) -> None:
        for subscription in self._by_id.values():
            subscription.is_open = False

    def record_delivery(self, subscription: Subscription, message: Envelope) -> None:
        if message.deliveries and subscription.ack != "auto":
            subscription.unacknowledged[message.id] = None
        if (prefix := message.id.partition("-")[0]) not in self._id_prefixes:
            self._id_prefixes[prefix] = None
            if len(self._id_prefixes) > MAX_ID_PREFIXES:
                del self._id_prefixes[next(iter(self._id_prefixes))]

    def resolve_ack(self, message_id: str, *, requeue: bool) -> Acknowledgement | None:
        """Say which messages an ACK or a NACK covers.

        `None` for one that covers nothing: from a topic, repeated, or after UNSUBSCRIBE.
        """
        for subscription in self._by_id.values():
            if message_id in subscription.unacknowledged:
                earlier = subscription.unacknowledged if subscription.ack == "client" else ()
                covered = [*itertools.takewhile(message_id.__ne__, earlier), message_id]
                return Acknowledgement(subscription, covered, requeue)
        if message_id.partition("-")[0] not in self._id_prefixes:
            reason = f"{printable(message_id)} is no message that this connection was given"
            raise NotFound(reason, code="unknown_message", field="id")
        return None


def apply_ack(ack: Acknowledgement) -> Acknowledgement:
    """Mark its messages as acknowledged. Returns it without those that already were."""
    waiting = ack.subscription.unacknowledged
    ids = [each for each in ack.message_ids if each in waiting]
    for message_id in ids:
        del waiting[message_id]
    return Acknowledgement(ack.subscription, ids, ack.requeue)
