"""What a session asks its connection to do."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from netty_gateway.stomp.destinations import Destination
from smarthome_core.errors import PlatformError

AckMode = Literal["auto", "client", "client-individual"]


@dataclass(eq=False)
class Subscription:
    id: str | None
    destination: Destination
    ack: AckMode
    prefetch: int
    wants_snapshot: bool = False
    is_open: bool = True
    """False from the moment the client leaves, though earlier steps may still be running."""
    unacknowledged: dict[str, None] = field(default_factory=dict)
    """The ids of a queue's messages, in the order of delivery."""


class Publish(NamedTuple):
    """A message for one of the account's own queues or topics."""

    destination: Destination
    content: bytes


class DeviceCommand(NamedTuple):
    """A command for a device, not yet checked."""

    body: bytes
    reply_to: Destination | None
    correlation_id: str | None


class Acknowledgement(NamedTuple):
    """An ACK or a NACK, with all the messages that it covers."""

    subscription: Subscription
    message_ids: list[str]
    requeue: bool


@dataclass(slots=True)
class Effects:
    """Those of one frame, or of one transaction."""

    publishes: list[Publish] = field(default_factory=list)
    commands: list[DeviceCommand] = field(default_factory=list)
    acks: list[Acknowledgement] = field(default_factory=list)
    count: int = 0
    size: int = 0


@dataclass(frozen=True)
class SignIn:
    login: str
    passcode: str = field(repr=False)


@dataclass(frozen=True)
class Subscribe:
    subscription: Subscription


@dataclass(frozen=True)
class Unsubscribe:
    subscriptions: list[Subscription]


@dataclass(frozen=True)
class Disconnect:
    pass


Action = Effects | SignIn | Subscribe | Unsubscribe | Disconnect | PlatformError


class Step(NamedTuple):
    """Steps are done in order, and each one's RECEIPT follows it. An error is the last step."""

    action: Action
    receipt: str | None = None
