"""What a gateway asks of the workers for its MQTT clients. `mqtt/model.py` encodes the bytes."""

from pydantic import BaseModel, Field

from smarthome_core.fields import BINARY_AS_BASE64
from smarthome_core.messages.base import Call, InternalEvent, Notice
from smarthome_core.messages.sessions import CompareSessions, DeviceCall, Disconnection
from smarthome_core.session_digests import Buckets

MAX_WEIGHT = 200


class MqttSessionOpened(BaseModel):
    session_id: str
    is_present: bool
    expiry_s: int
    first_seq: int
    last_seq: int
    sent_seq: int
    """Up to here, an earlier connection may have had its queue's messages."""


CLIENT_ID_IN_USE = "client_id_in_use"


class OpenMqttSession(DeviceCall[MqttSessionOpened]):
    model_config = BINARY_AS_BASE64
    connection_id: str
    opened_at: float
    gateway_id: str
    client_id: str
    version: int
    clean_start: bool
    expiry_s: int
    will: bytes | None
    will_delay_s: int
    takes_over: bool = False
    """Without it, the answer is `CLIENT_ID_IN_USE` while another connection has the client id."""
    address: str | None = None


class MqttStepsTaken(BaseModel):
    model_config = BINARY_AS_BASE64
    count: int
    """How many of the steps, from the first on. The gateway sends the others again."""
    codes: list[int] = []
    """In order, one for each message above QoS 0, each filter and each release."""
    is_held_up: bool = False
    """By a subscriber that is connected and behind."""
    readings: int = 0
    fetched: bytes | None = None
    fetched_to: int = 0


class TakeMqttSteps(DeviceCall[MqttStepsTaken]):
    """A connection has one of these in flight at a time. A repeated `number` changes nothing."""

    model_config = BINARY_AS_BASE64
    queue = "telemetry"
    needs_space = True
    session_id: str
    connection_id: str
    number: int
    steps: bytes
    count: int
    completed: list[int] = Field([])
    """The `seq` of each message that the client has had its last word on."""
    received: list[int] = Field([])
    """Likewise for a PUBREC."""
    fetch_from: int | None = None
    waits: bool = True
    """For a subscriber that is behind. Otherwise the message is refused."""

    @property
    def weight(self) -> int:
        return max(min(self.count + len(self.steps) // 2**14, MAX_WEIGHT), 1)


class CloseMqttSession(DeviceCall[None]):
    queue = "telemetry"
    session_id: str
    connection_id: str
    sends_will: bool
    expiry_s: int | None = None
    disconnection: Disconnection | None = None


class CompareMqttConnections(CompareSessions):
    pass


class AnnounceMqttConnections(Call[list[str]]):
    """All in `buckets` that a gateway held at `as_of`. The result is those that it must close."""

    lane = "slow"
    resend_after_s = 2.0
    gateway_id: str
    as_of: float
    connection_ids: list[str]
    buckets: Buckets


class DeliverMqtt(Notice):
    model_config = BINARY_AS_BASE64
    deliveries: bytes


class MqttQueued(Notice):
    """In case a `DeliverMqtt` was lost: by connection, the last `seq` in its queue."""

    last_seqs: dict[str, int]


class EndMqttConnections(Notice):
    """One that lost its session, or all of a device whose password is void."""

    connection_id: str | None = None
    device_id: str | None = None
    token_version: int = 0


class MqttPasswordReplaced(InternalEvent):
    device_id: str


class MqttCommandDue(InternalEvent):
    """A command is to be published, or published again."""

    device_id: str
    command_id: str
    waited_s: float
