"""A transfer is many calls, and one that meets a failover or a busy worker must not end it."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable

from smarthome_core.errors import STORAGE_FULL, TooMany, Unavailable
from smarthome_core.messages.base import Result

# With a call's own deadline, well below the 60 s for which HAProxy lets a transfer stand still.
PATIENCE_S = 20


async def patiently(call: Callable[[], Awaitable[Result]]) -> Result:
    """For a call that is safe to repeat."""
    until = time.monotonic() + PATIENCE_S
    while True:
        try:
            return await call()
        except (Unavailable, TooMany) as error:
            if error.code == STORAGE_FULL or time.monotonic() > until:
                raise
        await asyncio.sleep(random.uniform(0.2, 1))
