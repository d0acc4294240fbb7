"""Gives each client a share of this replica, so that one who floods it waits only for itself."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from smarthome_core.errors import TooMany, Unavailable

CALLS_AT_ONCE = 16
MOST_WAITING = 128  # Well below what HAProxy lets through to one replica.
LONGEST_SLOWING_S = 3.0
LONGEST_WAIT_S = 4.0  # Outlasts a failover, and leaves the call some of its deadline.
BURST_S = 10.0
TIDY_EVERY_S = 5.0


@dataclass(slots=True)
class _Share:
    places: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(CALLS_AT_ONCE))
    calls: int = 0
    paid_at: float = 0.0
    """When its calls so far would have been made, at the steady rate."""


class Shares:
    """A client past its share is slowed first, and refused once its own line is full."""

    def __init__(self, calls_per_s: float) -> None:
        self._cost_s = 1 / calls_per_s
        self._shares: dict[str, _Share] = {}
        self._tidy_at = 0.0

    @contextlib.asynccontextmanager
    async def turn(self, client: str) -> AsyncIterator[float]:
        """Wait for the client's turn, and give the seconds that this took."""
        now = time.monotonic()
        if now > self._tidy_at:
            self._forget_idle(now)
        share = self._shares.get(client) or self._shares.setdefault(client, _Share())
        early_s = share.paid_at - BURST_S - now
        if early_s > LONGEST_SLOWING_S or share.calls >= CALLS_AT_ONCE + MOST_WAITING:
            raise TooMany(
                "This client sends too many requests. Send fewer at once, and less often.",
                code="rate_limited",
                retry_after_s=max(1, math.ceil(early_s)),
            )
        share.paid_at = max(share.paid_at, now) + self._cost_s
        share.calls += 1
        try:
            if early_s > 0:
                await asyncio.sleep(early_s)
            await _take_place(share, now)
            try:
                yield time.monotonic() - now
            finally:
                share.places.release()
        finally:
            share.calls -= 1

    def _forget_idle(self, now: float) -> None:
        self._tidy_at = now + TIDY_EVERY_S
        self._shares = {
            client: share
            for client, share in self._shares.items()
            if share.calls or share.paid_at > now
        }


async def _take_place(share: _Share, since: float) -> None:
    if not share.places.locked():  # The usual case, which should not pay for a timer.
        await share.places.acquire()
        return
    try:
        async with asyncio.timeout(since + LONGEST_WAIT_S - time.monotonic()):
            await share.places.acquire()
    except TimeoutError:
        raise Unavailable(
            "This client's earlier requests are still running. Try again shortly.",
            code="overloaded",
        ) from None
