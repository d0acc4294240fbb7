"""Limits each client's rate and concurrency, so that a flood delays only its sender."""

import asyncio
import math
import time
from dataclasses import dataclass, field

from smarthome_core.errors import TooMany, Unavailable
from smarthome_core.token_bucket import TokenBucket

MAX_CONCURRENT_CALLS = 16
MAX_WAITING = 128  # Well below what HAProxy lets through to one replica.
MAX_CALLS_PER_ACCOUNT = MAX_CONCURRENT_CALLS + MAX_WAITING
# Whatever the account's other tokens do: a runaway script must not lock out its owner's browser.
MIN_CALLS_PER_TOKEN = 2
MAX_DELAY_S = 3.0
MAX_WAIT_S = 4.0  # Outlasts a failover, and leaves the call some of its deadline.
BURST_S = 10.0
CLEAN_UP_EVERY_S = 5.0


@dataclass(slots=True)
class _ClientState:
    bucket: TokenBucket
    slots: asyncio.Semaphore = field(
        default_factory=lambda: asyncio.Semaphore(MAX_CONCURRENT_CALLS)
    )
    calls: int = 0
    account: str | None = None


@dataclass(slots=True)
class _Turn:
    """Not `asynccontextmanager`, whose generator the event loop has to track for every request."""

    state: _ClientState
    asked_at: float
    delay_s: float

    async def __aenter__(self) -> float:
        self.state.calls += 1
        try:
            if self.delay_s > 0:
                await asyncio.sleep(self.delay_s)
            await _acquire_slot(self.state, self.asked_at)
        except BaseException:
            self.state.calls -= 1
            raise
        return time.monotonic() - self.asked_at

    async def __aexit__(self, *_: object) -> None:
        self.state.slots.release()
        self.state.calls -= 1


class RateLimiter:
    """A client past its rate is slowed first, and refused once its own queue is full."""

    def __init__(self, calls_per_s: float) -> None:
        self._cost_s = 1 / calls_per_s
        self._clients: dict[str, _ClientState] = {}
        self._accounts: dict[str, list[_ClientState]] = {}
        self._clean_up_at = 0.0

    def admit(self, client: str) -> _Turn:
        """`async with` waits until the client may call, and gives the seconds that this took."""
        now = time.monotonic()
        if now > self._clean_up_at:
            self._drop_idle(now)
        if (state := self._clients.get(client)) is None:
            state = self._clients[client] = _ClientState(TokenBucket(self._cost_s, BURST_S))
        delay_s = state.bucket.wait_s(now)
        if delay_s > MAX_DELAY_S or self._is_full(state):
            raise TooMany(
                "This client sends too many requests. Send fewer at once, and less often.",
                code="rate_limited",
                retry_after_s=max(1, math.ceil(delay_s)),
            )
        state.bucket.spend(1, now)
        return _Turn(state, now, delay_s)

    def set_account(self, client: str, account: str) -> None:
        """Only a worker knows whose a token is. Until it says so, the token counts alone."""
        if (state := self._clients.get(client)) and state.account is None:
            state.account = account
            self._accounts.setdefault(account, []).append(state)

    def _is_full(self, state: _ClientState) -> bool:
        if state.calls >= MAX_CONCURRENT_CALLS + MAX_WAITING:
            return True
        if state.account is None or state.calls < MIN_CALLS_PER_TOKEN:
            return False
        return sum(each.calls for each in self._accounts[state.account]) >= MAX_CALLS_PER_ACCOUNT

    def _drop_idle(self, now: float) -> None:
        self._clean_up_at = now + CLEAN_UP_EVERY_S
        self._clients = {
            client: state
            for client, state in self._clients.items()
            if state.calls or not state.bucket.is_full(now)
        }
        self._accounts = {}
        for state in self._clients.values():
            if state.account:
                self._accounts.setdefault(state.account, []).append(state)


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
