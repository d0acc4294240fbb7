"""How fast an account's devices may send. Past it they are slowed, and nothing is refused."""

BURST_S = 30.0
BYTES_PER_MESSAGE = 4096  # A larger one counts as several.


class Allowance:
    """A token bucket, kept as the one time at which it would be full again."""

    __slots__ = ("_full_at", "_s_per_message")

    def __init__(self, messages_per_s: float) -> None:
        self._s_per_message = 1 / messages_per_s
        self._full_at = 0.0

    def spend(self, size: int, now: float) -> float:
        """Count a message, and return how long to wait before reading the sender's next."""
        cost_s = (1 + size // BYTES_PER_MESSAGE) * self._s_per_message
        self._full_at = max(self._full_at, now) + cost_s
        return max(self._full_at - now - BURST_S, 0)

    def is_full(self, now: float) -> bool:
        return self._full_at <= now
