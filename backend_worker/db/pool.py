"""A pool of connections to either database.

psycopg's own pool can hold neither SQLite's connections nor ones that stay in pipeline mode.
"""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable

from backend_worker.db.drivers import Connection

POOL_WAIT_S = 2
# Frees what a server process has cached, and follows a host name that has moved.
MAX_AGE_S = 1800


class Pool:
    """Opens connections as they are needed. Waiting too long for one raises `TimeoutError`."""

    def __init__(self, connect: Callable[[], Awaitable[Connection]], size: int) -> None:
        self._connect = connect
        self._slots = asyncio.Semaphore(size)
        self._idle: list[Connection] = []
        self._expires_at: dict[Connection, float] = {}

    async def acquire(self) -> Connection:
        async with asyncio.timeout(POOL_WAIT_S if self._slots.locked() else None):
            await self._slots.acquire()
        try:
            # The last to be released is taken first, so the bottom one may never come up.
            if self._idle and time.monotonic() > self._expires_at[self._idle[0]]:
                await self._discard(self._idle.pop(0))
            while self._idle:
                connection = self._idle.pop()
                if connection.is_usable and time.monotonic() < self._expires_at[connection]:
                    return connection
                await self._discard(connection)
            connection = await self._connect()
        except BaseException:
            self._slots.release()
            raise
        # The jitter keeps connections that were opened together from closing together.
        self._expires_at[connection] = time.monotonic() + MAX_AGE_S * random.uniform(0.8, 1.0)
        return connection

    def release(self, connection: Connection) -> None:
        self._idle.append(connection)
        self._slots.release()

    async def close(self) -> None:
        while self._idle:
            await self._discard(self._idle.pop())

    async def _discard(self, connection: Connection) -> None:
        del self._expires_at[connection]
        await connection.close()
