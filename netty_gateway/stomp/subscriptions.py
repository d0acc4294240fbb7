"""One connection's subscriptions, and which messages each has yet to acknowledge."""

import itertools
from typing import cast, get_args

from netty_gateway.stomp import destinations
from netty_gateway.stomp.parser import whole_number
from netty_gateway.stomp.steps import AckMode, Subscription, Verdict
from smarthome_core.errors import Conflict, Invalid, NotFound, TooMany, printable
from smarthome_core.letters import Letter

MOST_SUBSCRIPTIONS = 100
DEFAULT_PREFETCH = 1000
MOST_PREFETCH = 5000
MOST_SOURCES_REMEMBERED = 1000


class Subscriptions:
    def __init__(self) -> None:
        self._by_id: dict[str, Subscription] = {}
        self._sources: dict[str, None] = {}

    def add(self, headers: dict[str, str]) -> Subscription:
        """Without an `id`, as 1.0 allows, the destination serves as one."""
        destination = destinations.source(headers["destination"])
        key = headers.get("id", destination.path)
        if key in self._by_id:
            reason = f"{printable(key)} is in use by another subscription"
            raise Conflict(reason, code="duplicate_subscription", field="id")
        if len(self._by_id) >= MOST_SUBSCRIPTIONS:
            reason = f"A connection may have {MOST_SUBSCRIPTIONS} subscriptions."
            raise TooMany(reason, code="too_many_subscriptions")
        if (ack := headers.get("ack", "auto")) not in get_args(AckMode):
            raise Invalid("must be auto, client or client-individual", field="ack")
        prefetch = DEFAULT_PREFETCH
        if "prefetch-count" in headers:
            prefetch = whole_number(headers["prefetch-count"], "prefetch-count") or MOST_PREFETCH
        self._by_id[key] = Subscription(
            id=headers.get("id"),
            destination=destination,
            ack=cast(AckMode, ack),
            prefetch=min(prefetch, MOST_PREFETCH),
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

    def note_delivery(self, subscription: Subscription, letter: Letter) -> None:
        if letter.deliveries and subscription.ack != "auto":
            subscription.unacknowledged[letter.id] = None
        if (source := letter.id.partition("-")[0]) not in self._sources:
            self._sources[source] = None
            if len(self._sources) > MOST_SOURCES_REMEMBERED:
                del self._sources[next(iter(self._sources))]

    def judge(self, message_id: str, *, requeue: bool) -> Verdict | None:
        """Say which messages an ACK or a NACK covers.

        `None` for one that has nothing to settle: from a topic, repeated, or after UNSUBSCRIBE.
        """
        for subscription in self._by_id.values():
            if message_id in subscription.unacknowledged:
                earlier = subscription.unacknowledged if subscription.ack == "client" else ()
                covered = [*itertools.takewhile(message_id.__ne__, earlier), message_id]
                return Verdict(subscription, covered, requeue)
        if message_id.partition("-")[0] not in self._sources:
            reason = f"{printable(message_id)} is no message that this connection was given"
            raise NotFound(reason, code="unknown_message", field="id")
        return None


def carry_out(verdict: Verdict) -> Verdict:
    """Forget its messages. Returns it without those that another verdict has settled since."""
    waiting = verdict.subscription.unacknowledged
    ids = [each for each in verdict.message_ids if each in waiting]
    for message_id in ids:
        del waiting[message_id]
    return Verdict(verdict.subscription, ids, verdict.requeue)
