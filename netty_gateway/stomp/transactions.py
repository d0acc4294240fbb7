"""One connection's open transactions."""

from dataclasses import dataclass, field

from netty_gateway.stomp.steps import Acknowledgement, Effects, Subscription
from smarthome_core.errors import Conflict, NotFound, TooLarge, TooMany, printable

MAX_OPEN = 32
# For all of a connection's open transactions together. A commit is one message on the bus.
MAX_ENTRIES = 5000
MAX_BYTES = 4 * 2**20


@dataclass
class _Transaction:
    effects: Effects = field(default_factory=Effects)
    acknowledged: set[tuple[Subscription, str]] = field(default_factory=set)


class Transactions:
    def __init__(self) -> None:
        self._open: dict[str, _Transaction] = {}

    def begin(self, name: str) -> None:
        if name in self._open:
            reason = f"{printable(name)} has already begun"
            raise Conflict(reason, code="duplicate_transaction", field="transaction")
        if len(self._open) >= MAX_OPEN:
            reason = f"A connection may have {MAX_OPEN} open transactions."
            raise TooMany(reason, code="too_many_transactions")
        self._open[name] = _Transaction()

    def add(self, name: str, more: Effects) -> None:
        transaction = self._find(name)
        effects = transaction.effects
        effects.publishes += more.publishes
        effects.commands += more.commands
        effects.count += len(more.publishes) + len(more.commands)
        effects.size += more.size
        for subscription, ids, requeue in more.acks:
            # A cumulative ACK also names what earlier ones in this transaction have covered.
            fresh = [each for each in ids if (subscription, each) not in transaction.acknowledged]
            if fresh:
                transaction.acknowledged.update((subscription, each) for each in fresh)
                effects.acks.append(Acknowledgement(subscription, fresh, requeue))
                effects.count += len(fresh)
        held = [each.effects for each in self._open.values()]
        if sum(e.count for e in held) > MAX_ENTRIES or sum(e.size for e in held) > MAX_BYTES:
            raise TooLarge(
                f"A connection's open transactions may hold {MAX_ENTRIES:,} messages and "
                f"acknowledgements, and {MAX_BYTES // 2**20} MiB.",
                code="transaction_too_large",
            )

    def end(self, name: str) -> Effects:
        effects = self._find(name).effects
        del self._open[name]
        return effects

    def _find(self, name: str) -> _Transaction:
        if name not in self._open:
            reason = f"{printable(name)} has not begun, or has ended"
            raise NotFound(reason, code="unknown_transaction", field="transaction")
        return self._open[name]
