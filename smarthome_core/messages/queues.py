"""Queues kept in the database: what gateways ask of them, and what their owners see."""

from typing import NamedTuple

from pydantic import BaseModel, Field

from smarthome_core.envelopes import Envelope
from smarthome_core.errors import Failure
from smarthome_core.fields import BINARY_AS_BASE64, Id, Output, Time
from smarthome_core.messages.base import Call, Deletion, Notice, Page, PageQuery, Read, Write

BYTES_PER_WEIGHT = 8192


class Queue(Output):
    id: str
    name: str
    destination: str = Field(description="Its name in STOMP.")
    home_id: str | None = Field(description="Set if it collects a home's events.")
    messages: int = Field(description="Stored, the unacknowledged ones included.")
    unacknowledged: int
    bytes: int
    subscribers: int
    created_at: Time
    expires_at: Time | None = Field(description="When it is deleted, if it stays unused.")


class ListQueues(Read[Page[Queue]]):
    page: PageQuery


class GetQueue(Read[Queue]):
    queue_id: Id


class PurgeQueue(Deletion[None]):
    lane = "own"
    queue_id: Id


class DeleteQueue(Deletion[None]):
    lane = "own"
    queue_id: Id


class Put(NamedTuple):
    queue: str
    content: bytes


class Settlement(NamedTuple):
    """An ACK, or with `requeue` a NACK."""

    consumer_id: str
    message_ids: list[str]
    requeue: bool


class Change(NamedTuple):
    """One frame or one transaction: it is stored whole or not at all."""

    puts: list[Put]
    settlements: list[Settlement]


class Stored(BaseModel):
    count: int
    """How many of the changes, from the first on."""
    refusal: Failure | None = None
    """Why the next one was not."""


class StoreChanges(Write[Stored]):
    """A connection has one of these in flight at a time, which keeps its messages in order."""

    heeds_limits = True
    model_config = BINARY_AS_BASE64
    scope = "read"  # Enough to acknowledge. The gateway lets no such token send.
    queue = "telemetry"
    changes: list[Change]

    @property
    def weight(self) -> int:
        puts = (put for change in self.changes for put in change.puts)
        return len(self.changes) + sum(len(put.content) for put in puts) // BYTES_PER_WEIGHT


class OpenConsumer(Write[None]):
    """Subscribe, and make the queue if it is new."""

    heeds_limits = True
    lane = "own"
    scope = "read"
    consumer_id: Id
    name: str
    home_id: Id | None


class Taken(BaseModel):
    model_config = BINARY_AS_BASE64
    letters: list[Envelope] = []
    drained: bool = False
    """Nothing is left, and a `WakeConsumer` will say when that changes."""


class TakeMessages(Read[Taken]):
    """Claim messages, and renew the consumer's lease. A repeated `turn` gets the same ones."""

    heeds_limits = True
    lane = "own"
    consumer_id: Id
    turn: int
    most: int
    consumed: list[str]
    """Messages that need no ACK and have been passed on."""


class CloseConsumer(Call[None]):
    """Return what it holds to the queue. It needs no token: that may be why it is closing."""

    consumer_id: Id
    consumed: list[str]


class WakeConsumer(Notice):
    consumer_id: str
