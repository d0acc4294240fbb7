"""A device's WebSocket: the token in its handshake, and the link that its session runs on."""

from typing import assert_never
from urllib.parse import parse_qs

from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from netty_gateway.devices.link import CloseReason, LinkClosed
from netty_gateway.sockets import Socket
from smarthome_core import clock
from smarthome_core.errors import Unauthenticated
from smarthome_core.messages.sessions import Disconnection, DisconnectReason

CLOSE_REPLACED = 4001
CLOSE_REVOKED = 4003
_LOGGED_AS: dict[CloseReason, DisconnectReason] = {
    "replaced": "replaced",
    "revoked": "revoked",
    "reconnect": "revoked",
    "try_again_later": "server",
}


def device_token(socket: Socket) -> str:
    """From the handshake's `Authorization` header or `?token=`. Raises `Unauthenticated`."""
    headers = socket.request.headers.get_all("Authorization") if socket.request else []
    query = parse_qs(socket.request.path.partition("?")[2]) if socket.request else {}
    tokens = [each[7:].strip() for each in headers if each.lower().startswith("bearer ")]
    token = next(iter(tokens + query.get("token", [])), None)
    if not token or not token.isascii():
        raise Unauthenticated("Send the device's token as `Authorization: Bearer` or `?token=`.")
    return token


class WebSocketDeviceLink:
    __slots__ = ("_closed_at", "_socket", "address")

    def __init__(self, socket: Socket, address: str | None = None) -> None:
        self.address = address
        self._socket = socket
        self._closed_at: float | None = None

    async def receive(self) -> bytes:
        try:
            # Undecoded, so that bad UTF-8 is a bad message and not the connection's end.
            return await self._socket.recv(decode=False)
        except ConnectionClosed as closed:
            self._closed_at = clock.now()
            raise LinkClosed from closed

    def send(self, message: str) -> None:
        self._socket.send_now(message)

    async def wait_for_return(self) -> Disconnection:
        socket, closed_at = self._socket, self._closed_at or clock.now()
        reason, goodbye = socket.why_it_ended(), socket.protocol.close_rcvd
        if socket.proxy and goodbye is None and await socket.proxy.wait_if_dead():
            reason = "server"
        code = goodbye.code if goodbye else None
        return Disconnection(reason=reason, closed_at=closed_at, close_code=code)

    async def close(self, reason: CloseReason, error_code: str | None = None) -> None:
        self._socket.note_end(_LOGGED_AS[reason])
        await self._socket.close_or_abort(_close_code(reason), error_code or reason)


def _close_code(reason: CloseReason) -> int:
    match reason:
        case "replaced":
            return CLOSE_REPLACED
        case "revoked":
            return CLOSE_REVOKED
        case "try_again_later":
            return CloseCode.TRY_AGAIN_LATER
        case "reconnect":
            return CloseCode.SERVICE_RESTART
        case _:
            assert_never(reason)
