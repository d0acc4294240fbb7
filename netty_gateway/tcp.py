"""Where a connection with TLS differs from one without."""

import asyncio
import ssl
from typing import Any

TLS_HANDSHAKE_TIMEOUT_S = 10.0


def listening_with(tls: ssl.SSLContext | None) -> dict[str, Any]:
    """The options of a listener."""
    return {"ssl": tls, "ssl_handshake_timeout": TLS_HANDSHAKE_TIMEOUT_S} if tls else {}


def end_writing(transport: asyncio.Transport) -> None:
    """Tell the peer that nothing follows what was written. asyncio cannot half-close TLS."""
    if transport.can_write_eof():
        transport.write_eof()
    elif not transport.is_closing():
        transport.close()


def buffer_nothing(transport: asyncio.Transport) -> None:
    """Make a writer wait until all that it wrote is passed on."""
    # TLS pauses at its limit and not above it, so with 0 it would pause when it is empty.
    transport.set_write_buffer_limits(1 if transport.get_extra_info("sslcontext") else 0)
