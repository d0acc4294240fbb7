"""Tells a client that has vanished from one whose proxy has died, which is a fault of ours.

Both leave only a broken socket. But a proxy that lives goes on checking this gateway's health.
"""

import asyncio
import contextlib

from netty_gateway.addresses import peer_address

INSTANCE_HEADER = "X-Proxy-Instance"
# As long as a dead gateway's devices get to come back before they are shown offline.
GRACE_S = 10
# A busy gateway may read a proxy's last check after it has seen that proxy's sockets break.
LATE_CHECK_S = 0.5


class Proxy:
    """One run of one HAProxy."""

    def __init__(self, instance: str) -> None:
        self.instance = instance
        self._checked = asyncio.Event()

    def note_check(self) -> None:
        self._checked.set()
        self._checked = asyncio.Event()

    async def wait_if_dead(self) -> bool:
        """Return false at its next check, or true once its clients could have reached another."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(GRACE_S):
                await asyncio.sleep(LATE_CHECK_S)
                await self._checked.wait()
                return False
        return True


class Proxies:
    def __init__(self) -> None:
        self._by_address: dict[str, Proxy] = {}

    def note_check(self, transport: asyncio.BaseTransport, instance: str) -> None:
        proxy = self.of(transport)
        if proxy is None or proxy.instance != instance:
            proxy = self._by_address[peer_address(transport)] = Proxy(instance)
        proxy.note_check()

    def of(self, transport: asyncio.BaseTransport) -> Proxy | None:
        return self._by_address.get(peer_address(transport)) if self._by_address else None
