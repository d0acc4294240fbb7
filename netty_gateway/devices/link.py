"""What a device's session needs from its connection, whatever the transport."""

from typing import Literal, Protocol

from smarthome_core.messages.sessions import Disconnection, EndReason

CloseReason = EndReason | Literal["try_again_later", "reconnect"]


class LinkClosed(Exception):
    """The connection has ended, from either side."""


class DeviceLink(Protocol):
    address: str | None

    async def receive(self) -> bytes:
        """Return the device's next message. Raises `LinkClosed` once there will be none."""

    def send(self, message: str) -> None:
        """Never waits or raises. A device that has stopped reading is dropped."""

    async def wait_for_return(self) -> Disconnection:
        """After its end: if that may be our own fault, give the device time to connect again.

        Return how it ended.
        """

    async def close(self, reason: CloseReason, error_code: str | None = None) -> None:
        """Close in bounded time, and tell the device why, as far as the transport can.

        `error_code` is that of the workers' error, if they refused to open the session.
        """
