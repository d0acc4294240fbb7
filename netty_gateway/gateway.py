"""What a protocol adapter is given, and how it declares itself."""

import ssl
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field

from netty_gateway.addresses import client_address
from netty_gateway.devices.sessions import Sessions
from netty_gateway.proxies import Proxies
from netty_gateway.sockets import Socket
from smarthome_core.node import Node

ConnectionHandler = Callable[[], Awaitable[None]]


@dataclass(frozen=True)
class Endpoint:
    """A WebSocket path."""

    accept: Callable[[Socket], Awaitable[ConnectionHandler]]
    """Runs before the handshake is answered. Returns the handler, or raises a `PlatformError`."""
    subprotocols: tuple[str, ...] = ()
    """The first that the client also offers is echoed. None is ever required."""
    max_message_bytes: int = 2**20


@dataclass
class Gateway:
    node: Node
    sessions: Sessions
    tls: ssl.SSLContext | None = None
    """For its ports, where no proxy is in front."""
    proxies: Proxies = field(default_factory=Proxies)
    endpoints: dict[str, Endpoint] = field(default_factory=dict)

    def address_of(self, socket: Socket) -> str | None:
        """Its client's. Ask during the handshake, whose headers are not kept."""
        behind_proxy = self.node.settings.behind_proxy
        return client_address(socket.transport, socket.request, behind_proxy=behind_proxy)


Adapter = Callable[[Gateway], AbstractAsyncContextManager[None]]
ADAPTERS: list[Adapter] = []


def adapter(start: Adapter) -> Adapter:
    """Declare a protocol. It is entered before any handshake, and left while the bus is up."""
    ADAPTERS.append(start)
    return start
