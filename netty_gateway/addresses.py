"""Where a client connects from, also when a proxy stands between."""

import asyncio
import ipaddress

from websockets.http11 import Request

MAX_PROXY_LINE_BYTES = 107


def peer_address(transport: asyncio.BaseTransport) -> str:
    try:
        peer = transport.get_extra_info("peername")
    except (OSError, ValueError):  # uvloop asks the socket itself if the peer left early.
        peer = None
    return str(peer[0]) if peer else ""


def client_address(
    transport: asyncio.BaseTransport, request: Request | None, *, behind_proxy: bool
) -> str | None:
    """Behind a proxy and without a WebSocket's handshake, only a `ProxyHeader` can tell."""
    if not behind_proxy:
        return _parse(peer_address(transport))
    given = request.headers.get_all("X-Forwarded-For") if request else []
    return _parse(",".join(given).rpartition(",")[2].strip())


class ProxyHeader:
    """The line that a proxy may put before a TCP stream: version 1 of the PROXY protocol."""

    def __init__(self) -> None:
        self.address: str | None = None
        self._received = b""

    def feed(self, data: bytes) -> bytes | None:
        """Return the client's own bytes, or `None` while the line may be incomplete."""
        self._received += data
        line, end, rest = self._received.partition(b"\r\n")
        if len(line) > MAX_PROXY_LINE_BYTES or not b"PROXY ".startswith(self._received[:6]):
            return self._received
        if not end:
            return None
        match line.decode("ascii", "replace").split(" "):
            case [_, "TCP4" | "TCP6", source, *_]:
                self.address = _parse(source)
        return rest


def _parse(text: str) -> str | None:
    try:
        address = ipaddress.ip_address(text.partition("%")[0])
    except ValueError:
        return None
    return str(getattr(address, "ipv4_mapped", None) or address)
