"""Bounds what clients can cost a gateway before they have authenticated."""

import asyncio

MAX_HANDSHAKE_BYTES = 64 * 2**10
MAX_PENDING_HANDSHAKES = 1000


class PendingHandshakes:
    """The connections whose handshake is unanswered, so nobody knows yet whose they are.

    When it is full the oldest is dropped. Refusing the newest would let idle ones lock devices out.
    """

    def __init__(self, max_size: int = MAX_PENDING_HANDSHAKES) -> None:
        self._max_size = max_size
        self._bytes_received: dict[asyncio.Transport, int] = {}

    def add(self, transport: asyncio.Transport) -> None:
        if len(self._bytes_received) >= self._max_size:
            self._drop(next(iter(self._bytes_received)))
        self._bytes_received[transport] = 0

    def count_bytes(self, transport: asyncio.Transport, size: int) -> bool:
        """Drop it if its handshake has grown too large. Return whether it is still open."""
        if transport in self._bytes_received:
            self._bytes_received[transport] += size
            if self._bytes_received[transport] > MAX_HANDSHAKE_BYTES:
                self._drop(transport)
        return not transport.is_closing()

    def remove(self, transport: asyncio.Transport) -> None:
        self._bytes_received.pop(transport, None)

    def _drop(self, transport: asyncio.Transport) -> None:
        self.remove(transport)
        transport.abort()
