"""What can go wrong for a device."""

from typing import Any


class ClientError(Exception):
    """The base of every error that the client raises."""


class Closed(ClientError):
    """The client has stopped for good. A report that was unanswered may or may not be stored."""


class Unauthorized(Closed):
    """The cloud does not know the device's token, or has revoked it."""


class Replaced(Closed):
    """A newer connection uses the same token. Reconnecting would only evict it in turn."""


class BufferFull(ClientError):
    """This report was the oldest in a full buffer, and made room for a newer one."""


class Rejected(ClientError):
    """The cloud refused a message and would refuse it again. Only the values in `kept` count."""

    def __init__(self, error: dict[str, Any]) -> None:
        super().__init__(error.get("message", "The cloud gave no reason."))
        self.code: int | None = error.get("code")
        self.data: Any = error.get("data")
        self.kept: list[str] = self.data.get("kept", []) if isinstance(self.data, dict) else []


class DownloadFailed(ClientError):
    """A firmware image cannot be had, or is not the one that was announced."""


class Refused(Exception):
    """Raise this in a handler. A command ends as `refused`, and an update fails, with your text."""


class NoAnswer(Exception):
    """Raise this in a command handler if the effect is unknown. It ends as `unconfirmed`."""
