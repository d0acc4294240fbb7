"""What a broker message holds: a JSON array of items, each encoded and handled on its own.

A body or a result stays JSON until it reaches the code that knows its type.
"""

import functools
from typing import Any

import msgspec
from msgspec import Raw, Struct
from pydantic import BaseModel, TypeAdapter

from smarthome_core.messages.base import Call, Result

NULL = Raw(b"null")


class Context(Struct, omit_defaults=True):
    """Who a call is made for. It travels with the call, so one round trip also authorises."""

    token: str | None = None
    request_id: str | None = None
    """Follows the request through every log."""
    key: str | None = None
    """Makes a repeated write count once. Without it, the call's own id does."""
    key_is_clients: bool = False
    """The client chose the key, and may come back with it much later."""
    client_ip: str | None = None
    user_agent: str | None = None
    """Only in calls without a token, which may start a session."""
    if_match: str | None = None
    """The ETags of which an edited object must still have one."""
    expected_user: str | None = None
    """The id of whom the token must belong to. A browser's tabs share one cookie."""
    app_url: str | None = None
    """Where the caller found the app. Only for the calls that keep it for links."""


class Request(Struct, tag_field="kind", tag="request"):
    id: str
    op: str
    body: Raw
    context: Context
    deadline: float
    reply_to: str


class Reply(Struct, tag_field="kind", tag="reply", omit_defaults=True):
    id: str
    result: Raw = NULL
    failure: dict[str, Any] | None = None
    """A `Failure`."""
    throttled: bool = False
    """It waited behind its own account or home, so its time says nothing of the load."""
    account: str | None = None
    """Whose the token is, if it was throttled."""


class Notification(Struct, tag_field="kind", tag="note"):
    """A `Notice` on its way."""

    op: str
    body: Raw


Item = Request | Reply | Notification

encode = msgspec.json.Encoder().encode
unpack = msgspec.json.Decoder(list[Item]).decode


def pack(items: list[bytes]) -> bytes:
    return b"[" + b",".join(items) + b"]"


def body_of(message: BaseModel) -> Raw:
    return Raw(message.__pydantic_serializer__.to_json(message, by_alias=True))


def json_of(call: Call[Result], result: Result) -> bytes:
    """By the declared type, since a front end may pass it on unread."""
    return _adapter(type(call)).serializer.to_json(result, by_alias=True, warnings="error")


def result_of(call: Call[Result], json: bytes) -> Result:
    result: Result = _adapter(type(call)).validator.validate_json(json)
    return result


@functools.cache
def _adapter(call: type[Call[Any]]) -> TypeAdapter[Any]:
    return TypeAdapter(call.result_type())
