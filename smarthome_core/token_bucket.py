"""The one rate-limiting algorithm, for requests, device messages and sign-in attempts."""

from dataclasses import dataclass


@dataclass(slots=True)
class TokenBucket:
    """Its state is the one time at which it is full again (GCRA), so that it fits in a column.

    It may be overdrawn. What then happens, a wait or a refusal, is up to the caller.
    """

    s_per_token: float
    burst_s: float
    """The capacity, as the time that an empty bucket takes to fill."""
    full_at: float = 0.0

    def wait_s(self, now: float) -> float:
        """How long it stays overdrawn."""
        return max(self.full_at - now - self.burst_s, 0)

    def spend(self, tokens: float, now: float) -> float:
        """Take them, and return `wait_s`."""
        self.full_at = max(self.full_at, now) + tokens * self.s_per_token
        return self.wait_s(now)

    def is_full(self, now: float) -> bool:
        return self.full_at <= now
