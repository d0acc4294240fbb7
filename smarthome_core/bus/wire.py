"""What a broker message holds: a JSON array of items, each encoded and handled on its own."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import pydantic_core
from pydantic import Field, TypeAdapter

from smarthome_core.errors import Failure


@dataclass(slots=True)
class Context:
    """Who a call is made for. It travels with the call, so one round trip also authorises."""

    token: str | None = None
    request_id: str | None = None
    """Follows the request through every log."""
    key: str | None = None
    """Makes a repeated write count once. Without it, the call's own id does."""
    key_is_clients: bool = False
    """The client chose the key, and may come back with it much later."""
    client_ip: str | None = None


@dataclass(slots=True)
class Request:
    id: str
    op: str
    body: Any
    context: Context
    deadline: float
    reply_to: str
    kind: Literal["request"] = "request"


@dataclass(slots=True)
class Reply:
    id: str
    result: Any = None
    failure: Failure | None = None
    kind: Literal["reply"] = "reply"


@dataclass(slots=True)
class Note:
    """A `Notice` on its way."""

    op: str
    body: Any
    kind: Literal["note"] = "note"


Item = Request | Reply | Note

_MESSAGE: TypeAdapter[list[Item]] = TypeAdapter(list[Annotated[Item, Field(discriminator="kind")]])


def encode(item: Item) -> bytes:
    return pydantic_core.to_json(item)


def pack(items: list[bytes]) -> bytes:
    return b"[" + b",".join(items) + b"]"


def unpack(message: bytes) -> list[Item]:
    return _MESSAGE.validate_json(message)
