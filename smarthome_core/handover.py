"""How a gateway passes a connection to the web replica in its own process."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Handover:
    """A device knows only the gateway's port, and downloads its firmware there.

    HAProxy sends such a request to a web replica. Without a proxy, this does.
    """

    new_protocol: Callable[[], asyncio.Protocol] | None = None
    """Set while the web replica serves."""
