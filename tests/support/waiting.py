import asyncio
import inspect
import time

TIMEOUT_S = 20


async def eventually(condition, timeout=TIMEOUT_S):
    """Return the first true value of `condition()`, which may be async."""
    deadline = time.monotonic() + timeout
    while True:
        # A slow look says how things were when it began, so the last begins after the deadline.
        is_last = time.monotonic() >= deadline
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        assert not is_last, f"still {value!r} after {timeout} s"
        await asyncio.sleep(0.05)
