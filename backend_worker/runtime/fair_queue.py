"""A queue in which clients take turns, and which sheds what has waited too long."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from backend_worker.runtime.pending import Pending


@dataclass(frozen=True)
class Limits:
    batch_weight: int = 1
    """A batch is full at this weight."""
    per_client: int = 4
    """A client's calls that may run at once, apart from those of `handles_many`."""
    waiting: int = 1000
    """Past this many, the call that is last in line is refused."""
    wait_s: float | None = None
    """A call that has waited so long is refused if there is no room for it in the next batch."""
    turn_s: float = 0.02
    """How far back a call goes for each that its client already has here. More than one takes."""


class FairQueue:
    """Oldest first, until there is a backlog. Then it is newest first, so that the calls that are
    served are served quickly, and those that are refused cost nothing more.
    """

    def __init__(self, limits: Limits, shed: Callable[[Pending], None]) -> None:
        self._limits = limits
        self._shed = shed
        self._waiting: dict[Pending, float] = {}
        """Each with its handicap in seconds."""
        self._present: Counter[str] = Counter()
        self._running: Counter[str] = Counter()
        self._in_backlog = False

    def __len__(self) -> int:
        return len(self._waiting)

    def put(self, pending: Pending) -> None:
        self._waiting[pending] = self._limits.turn_s * self._present[pending.client]
        self._present[pending.client] += 1
        if len(self._waiting) > self._limits.waiting:
            self._refuse(max(reversed(self._waiting), key=self._waiting.__getitem__))

    def take(self) -> list[Pending]:
        """Return a batch, which may be empty. Pass each of its calls to `release` afterwards."""
        limits, waiting = self._limits, self._waiting
        order = -1 if self._in_backlog else 1
        too_old = time.monotonic() - (limits.wait_s or float("inf"))
        batch, room, was_in_backlog = [], limits.batch_weight, self._in_backlog
        self._in_backlog = False
        for pending in sorted(waiting, key=lambda each: waiting[each] + order * each.received_at):
            is_capped = not pending.operation.batched
            if is_capped and self._running[pending.client] >= limits.per_client:
                pending.throttled = True
                continue
            if room > 0:
                room -= pending.call.weight
                batch.append(pending)
                del waiting[pending]
                self._running[pending.client] += is_capped
            elif pending.received_at < too_old:
                self._refuse(pending)
                self._in_backlog = True
            else:
                self._in_backlog |= was_in_backlog
        return batch

    def release(self, pending: Pending) -> None:
        _count_down(self._running, pending.client, not pending.operation.batched)
        _count_down(self._present, pending.client, 1)

    def _refuse(self, pending: Pending) -> None:
        del self._waiting[pending]
        _count_down(self._present, pending.client, 1)
        self._shed(pending)


def _count_down(counts: Counter[str], client: str, by: int) -> None:
    counts[client] -= by
    if counts[client] <= 0:
        del counts[client]
