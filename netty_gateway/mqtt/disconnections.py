"""How an MQTT connection ended, in the words of the connection log."""

from netty_gateway.mqtt.session import Ending
from smarthome_core import clock
from smarthome_core.errors import printable
from smarthome_core.messages.sessions import MAX_COMPLAINT_LENGTH, Disconnection, DisconnectReason
from smarthome_core.mqtt.model import Reason

_REASONS: dict[Reason | None, DisconnectReason] = {
    None: "closed",
    Reason.TAKEN_OVER: "replaced",
    Reason.KEEP_ALIVE_TIMEOUT: "timed_out",
    Reason.SHUTTING_DOWN: "server",
    Reason.UNSPECIFIED: "server",
}
PASSWORD_REPLACED = "Its password is no longer valid."


def disconnection_of(ending: Ending | None, broken_for: DisconnectReason) -> Disconnection:
    """Without an `ending`, neither side said that it was leaving."""
    now = clock.now()
    if ending is None:
        return Disconnection(reason=broken_for, closed_at=now)
    if ending.text == PASSWORD_REPLACED:  # A refused message has the same reason code.
        return Disconnection(reason="revoked", closed_at=now)
    if reason := _REASONS.get(ending.reason):
        return Disconnection(reason=reason, closed_at=now)
    detail = printable(ending.text, MAX_COMPLAINT_LENGTH)
    return Disconnection(reason="protocol_error", closed_at=now, detail=detail)
