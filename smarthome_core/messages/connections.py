"""A device's connection log: when it connected, why that ended, what was refused, and its clock."""

from typing import Literal

from pydantic import Field

from smarthome_core.fields import Id, Output, Scalar, Time
from smarthome_core.messages.base import Read
from smarthome_core.messages.sessions import MAX_REFUSALS, DisconnectReason

MAX_CONNECTIONS = 50


class Connection(Output):
    connected_at: Time | None = Field(description="Null if that was before your access began.")
    is_open: bool
    disconnected_at: Time | None = Field(description="Null while open, or if the time is unknown.")
    reason: DisconnectReason | None = Field(description="Why it ended. Null while it is open.")
    close_code: int | None = Field(description="Of the WebSocket close frame that the device sent.")
    explanation: str | None = Field(description="The reason, for a person.")


class DeviceConnection(Connection):
    address: str | None = Field(description="Null if it is unknown, or not for you to see.")
    client_id: str | None = Field(description="Of an MQTT client.")
    detail: str | None = Field(description="Which rule of MQTT a client broke.")


class Refusal(Output):
    field: str | None = Field(description="Such as `state.level`. Null for a whole message.")
    message: str
    count: int = Field(description="From `first_at` to `last_at`.")
    first_at: Time
    last_at: Time


class DeviceRefusal(Refusal):
    value: Scalar | None = Field(description="The latest, if it was a boolean, number or text.")


class DeviceClock(Output):
    """As the device's latest report with a `ts` showed it."""

    offset_s: float = Field(description="How far it is ahead. Negative if it is behind.")
    status: Literal["right", "ahead", "behind", "behind_or_delayed", "unset"] = Field(
        description="`behind_or_delayed`: so far, the report may also have waited in a buffer."
    )


class ConnectionLog(Output):
    connections: list[DeviceConnection] = Field(
        description=f"The last {MAX_CONNECTIONS}, newest first. A hub's child has none of its own."
    )
    refusals: list[DeviceRefusal] = Field(
        description=f"The last {MAX_REFUSALS} different ones, newest first."
    )
    clock: DeviceClock | None = Field(description="Null if it has sent no time.")


class GetConnectionLog(Read[ConnectionLog]):
    device_id: Id
