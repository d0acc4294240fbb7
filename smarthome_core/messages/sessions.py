"""What a gateway tells the workers about its devices' connections."""

from typing import Literal

from pydantic import BaseModel, Field

from smarthome_core.device_types import Property
from smarthome_core.errors import Failure
from smarthome_core.fields import Id, State, Values
from smarthome_core.messages.base import Call, Notice

EndReason = Literal["replaced", "revoked"]


class DeviceIdentity(BaseModel):
    """Proof that a token was checked. A new token has a new version, which voids this."""

    device_id: str
    home_id: str
    token_version: int


class AuthenticateDevice(Call[DeviceIdentity]):
    token: str


class Welcome(BaseModel):
    name: str
    type: str
    properties: list[Property]
    state: State


class OpenSession(Call[Welcome]):
    device: DeviceIdentity
    session_id: str
    opened_at: float
    gateway_id: str


class CloseSession(Call[None]):
    queue = "telemetry"
    device: DeviceIdentity
    session_id: str


class EndSession(Notice):
    session_id: str
    reason: EndReason


class HeldSession(BaseModel):
    device: DeviceIdentity
    session_id: str
    opened_at: float


class Reconciled(BaseModel):
    ended: list[EndSession]
    complete: bool


class AnnounceSessions(Call[Reconciled]):
    """Every session that a gateway held at `as_of`. Repairs whatever a lost message left wrong."""

    gateway_id: str
    as_of: float
    sessions: list[HeldSession]


class Report(BaseModel):
    kind: Literal["report"] = "report"
    identity: str
    """Equal for every repeat of one report, and for no other report of that device."""
    ts: float
    state: Values


class Answer(BaseModel):
    """A device's reply to a command."""

    kind: Literal["answer"] = "answer"
    command_id: Id
    ts: float
    state: Values | None = None
    refusal: str | None = None


class StoreReports(Call[list[Failure | None]]):
    """One connection's messages, in order. The result says of each why it was refused, if so."""

    queue = "telemetry"
    replayable = True
    device: DeviceIdentity
    entries: list[Report | Answer] = Field(min_length=1)

    @property
    def weight(self) -> int:
        return len(self.entries)
