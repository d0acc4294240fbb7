"""Gives up a connection that asks for a firmware image and not for a WebSocket."""

import asyncio
from typing import Any

from netty_gateway.sockets import Socket
from smarthome_core.handover import Handover
from smarthome_core.messages.firmware import IMAGES_PATH

_DOWNLOAD = f"GET {IMAGES_PATH}".encode()


class _Detached(asyncio.Transport):
    """Stands in for a transport that is another's now, since websockets would abort it."""

    def abort(self) -> None:
        pass

    def is_closing(self) -> bool:
        return True


class SocketOrDownload(Socket):
    def __init__(self, *arguments: Any, handover: Handover, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._handover = handover
        self._start: bytes | None = b""
        """What has come, until it shows which of the two this is."""

    def data_received(self, data: bytes) -> None:
        if self._start is not None:
            data, self._start = self._start + data, None
            if _DOWNLOAD.startswith(data):
                self._start = data
                return
            if data.startswith(_DOWNLOAD) and self._handover.new_protocol:
                self._hand_to(self._handover.new_protocol(), data)
                return
        super().data_received(data)

    def _hand_to(self, successor: asyncio.Protocol, data: bytes) -> None:
        self.handshake_accepted()
        transport, self.transport = self.transport, _Detached()
        self.connection_lost(None)
        transport.set_protocol(successor)
        successor.connection_made(transport)
        successor.data_received(data)
