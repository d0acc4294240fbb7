"""Gives each client a share of this replica, so that one who floods it waits only for itself."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from smarthome_core.errors import TooMany, Unavailable

MAX_CONCURRENT_CALLS = 16
MAX_WAITING = 128  # Well below what HAProxy lets through to one replica.
MAX_DELAY_S = 3.0
MAX_WAIT_S = 4.0  # Outlasts a failover, and leaves the call some of its deadline.
BURST_S = 10.0
CLEAN_UP_EVERY_S = 5.0


@dataclass(slots=True)
class _ClientState:
    slots: asyncio.Semaphore = field(
        default_factory=lambda: asyncio.Semaphore(MAX_CONCURRENT_CALLS)
    )
    calls: int = 0
    paid_at: float = 0.0
    """When its calls so far would have been made, at the steady rate."""


class RateLimiter:
    """A client past its share is slowed first, and refused once its own line is full."""

    def __init__(self, calls_per_s: float) -> None:
        self._cost_s = 1 / calls_per_s
        self._clients: dict[str, _ClientState] = {}
        self._tidy_at = 0.0

    @contextlib.asynccontextmanager
    async def admit(self, client: str) -> AsyncIterator[float]:
        """Wait for the client's turn, and give the seconds that this took."""
        now = time.monotonic()
        if now > self._tidy_at:
            self._drop_idle(now)
        state = self._clients.get(client) or self._clients.setdefault(client, _ClientState())
        early_s = state.paid_at - BURST_S - now
        if early_s > MAX_DELAY_S or state.calls >= MAX_CONCURRENT_CALLS + MAX_WAITING:
            raise TooMany(
                "This client sends too many requests. Send fewer at once, and less often.",
                code="rate_limited",
                retry_after_s=max(1, math.ceil(early_s)),
            )
        state.paid_at = max(state.paid_at, now) + self._cost_s
        state.calls += 1
        try:
            if early_s > 0:
                await asyncio.sleep(early_s)
            await _acquire_slot(state, now)
            try:
                yield time.monotonic() - now
            finally:
                state.slots.release()
        finally:
            state.calls -= 1

    def _drop_idle(self, now: float) -> None:
        self._tidy_at = now + CLEAN_UP_EVERY_S
        self._clients = {
            client: state
            for client, state in self._clients.items()
            if state.calls or state.paid_at > now
        }


async def _acquire_slot(state: _ClientState, since: float) -> None:
    if not state.slots.locked():  # The usual case, which should not pay for a timer.
        await state.slots.acquire()
        return
    try:
        async with asyncio.timeout(since + MAX_WAIT_S - time.monotonic()):
            await state.slots.acquire()
    except TimeoutError:
        raise Unavailable(
            "This client's earlier requests are still running. Try again shortly.",
            code="overloaded",
        ) from None
