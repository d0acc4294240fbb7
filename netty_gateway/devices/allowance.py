"""How fast an account's devices may send. Past it they are slowed, and nothing is refused."""

BURST_S = 30.0
BYTES_PER_MESSAGE = 4096  # A larger one counts as several.
MESSAGES_PER_DECLARATION = 20  # It costs a worker that much more than a report.


class Allowance:
    """A token bucket, kept as the one time at which it would be full again."""

    __slots__ = ("_full_at", "_s_per_message")

    def __init__(self, messages_per_s: float) -> None:
        self._s_per_message = 1 / messages_per_s
        self._full_at = 0.0

    def spend(self, messages: int, now: float) -> float:
        """Count them, and return how long to wait before reading the sender's next."""
        self._full_at = max(self._full_at, now) + messages * self._s_per_message
        return max(self._full_at - now - BURST_S, 0)

    def is_full(self, now: float) -> bool:
        return self._full_at <= now
