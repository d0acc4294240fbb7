"""What a gateway tells the workers about its devices' connections."""

from typing import Annotated, Generic, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from smarthome_core.device_types import Property
from smarthome_core.errors import Failure, FieldError, Kind, printable
from smarthome_core.fields import Id, Key, Name, Number, OneLine, State, Value, Values
from smarthome_core.messages.base import Call, Notice, Result
from smarthome_core.session_digests import Buckets

MAX_CHILDREN = 500
MAX_PROPERTIES = 256
MAX_SLEEP_S = 7 * 86400
MAX_REFUSALS = 20
MAX_COMPLAINT_LENGTH = 200

EndReason = Literal["replaced", "revoked"]
DisconnectReason = Literal[
    "closed",
    "lost",
    "timed_out",
    "not_reading",
    "replaced",
    "revoked",
    "other_hardware",
    "protocol_error",
    "server",
    "unknown",
]
OwnKey = Annotated[str, StringConstraints(min_length=1, max_length=100), OneLine]
"""What hardware calls itself, or a hub one of its children. It never changes."""


class DeviceIdentity(BaseModel):
    """Proof that a token was checked. A new token has a new version, which voids this."""

    device_id: str
    home_id: str
    token_version: int


class DeviceCall(Call[Result], Generic[Result]):
    """A gateway makes it for a device that has signed in."""

    device: DeviceIdentity

    @property
    def sender_home_id(self) -> str:
        return self.device.home_id


class DeviceLogin(BaseModel):
    device: DeviceIdentity
    account_id: str
    """The home's owner. One account's devices share one rate limit at a gateway."""
    is_unit: bool = False
    """Its token outlives this device: after a claim or a release it is another one's."""


class AuthenticateDevice(Call[DeviceLogin]):
    token: str
    only_type: str | None = None


class SessionOpened(BaseModel):
    name: str
    type: str
    properties: list[Property]
    state: State
    sleeps_s: float | None = None
    firmware_version: str | None = None


class OpenSession(DeviceCall[SessionOpened]):
    session_id: str
    opened_at: float
    gateway_id: str
    hardware_id: OwnKey | None = None
    """If given, the token is from then on good for this hardware alone."""
    address: str | None = None


class Disconnection(BaseModel):
    """How a connection ended, as its gateway saw it."""

    reason: DisconnectReason
    closed_at: float
    close_code: int | None = None
    detail: str | None = None


class CloseSession(DeviceCall[None]):
    queue = "telemetry"
    session_id: str
    disconnection: Disconnection | None = None


class Complaint(NamedTuple):
    """One thing that was wrong with a device's message. It quotes no value."""

    kind: Kind
    field: str | None
    message: str

    @classmethod
    def all_in(cls, failure: Failure) -> list[Self]:
        kind, longest = failure.kind, MAX_COMPLAINT_LENGTH
        named = [
            cls(kind, printable(e.field), printable(e.message, longest)) for e in failure.errors
        ]
        return named or [cls(kind, None, printable(failure.message, longest))]


class LogRefusals(DeviceCall[None]):
    queue = "telemetry"
    needs_space = True
    batch_id: str
    counts: list[tuple[Complaint, int]]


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


class CompareSessions(Call[list[int]]):
    """A digest for each bucket of a gateway's sessions. The result is the buckets that differ."""

    lane = "slow"
    resend_after_s = 2.0
    gateway_id: str
    digests: list[int] = Field(min_length=1)


class AnnounceSessions(Call[Reconciled]):
    """Every session in `buckets` that a gateway held at `as_of`, to repair what is stored."""

    lane = "slow"
    resend_after_s = 2.0
    gateway_id: str
    as_of: float
    sessions: list[HeldSession]
    buckets: Buckets = Buckets()


class AnnounceSomeSessions(AnnounceSessions):
    """By another name, since a worker of the first release would take these for all."""


class _Measurement(BaseModel):
    ts: float
    """The device's time, or `received_at` if it gave no plausible one."""
    received_at: float | None = None
    """Without it, `ts` is on the cloud's clock."""
    unread: tuple[str, ...] = ()
    """The keys whose value was `null`."""
    refused: tuple[FieldError, ...] = ()
    """What was in the state that no property could hold."""


class Report(_Measurement):
    kind: Literal["report"] = "report"
    identity: str
    """Equal for every repeat of one report, and for no other report of that device."""
    state: dict[Key, Value]
    child: str | None = None
    restored: bool = False
    boot: str | None = None
    seq: int | None = None
    clock_offset_s: float | None = None
    """The time that the device gave, plausible or not, less the time of its arrival."""


class Answer(_Measurement):
    """A device's reply to a command."""

    kind: Literal["answer"] = "answer"
    command_id: Id
    state: Values | None = None
    refusal: str | None = None


class StoreReports(DeviceCall[list[Failure | None]]):
    """One connection's messages, in order. The result says of each why it was refused, if so."""

    queue = "telemetry"
    needs_space = True
    replayable = True
    entries: list[Annotated[Report | Answer, Field(discriminator="kind")]] = Field(min_length=1)

    @property
    def weight(self) -> int:
        return len(self.entries)


def _distinct(properties: list[Property]) -> list[Property]:
    keys = [each.key for each in properties]
    if repeated := next((key for key in keys if keys.count(key) > 1), None):
        raise ValueError(f"has the key {repeated} twice")
    return properties


class Description(BaseModel):
    """All that a device can do, or with `child`, all that one of a hub's children can."""

    kind: Literal["description"] = "description"
    properties: Annotated[
        list[Property], Field(max_length=MAX_PROPERTIES), AfterValidator(_distinct)
    ]
    sleeps_s: Number | None = Field(None, gt=0, le=MAX_SLEEP_S)
    child: OwnKey | None = None
    name: Name | None = None


class Presence(BaseModel):
    """The children that a hub can reach now. All its others are offline."""

    kind: Literal["presence"] = "presence"
    online: list[OwnKey] = Field(max_length=MAX_CHILDREN)


class StoreDeclarations(DeviceCall[list[Failure | None]]):
    """Like `StoreReports`, for what a device says about itself."""

    queue = "telemetry"
    needs_space = True
    session_id: str
    number: int
    """Rises within a session, so that a late repeat cannot undo what came after it."""
    entries: list[Annotated[Description | Presence, Field(discriminator="kind")]]

    @property
    def weight(self) -> int:
        return len(self.entries)
