"""How fast an account's devices may send. Past it they are slowed, and nothing is refused."""

from smarthome_core.token_bucket import TokenBucket

BURST_S = 30.0
BYTES_PER_MESSAGE = 4096  # A larger one counts as several.
MESSAGES_PER_DECLARATION = 20  # It costs a worker that much more than a report.


def account_bucket(messages_per_s: float) -> TokenBucket:
    return TokenBucket(1 / messages_per_s, BURST_S)
