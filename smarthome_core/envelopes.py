"""A STOMP message's headers and body as one string of bytes, which only a gateway looks into."""

from collections.abc import Mapping
from typing import NamedTuple

import orjson


class Envelope(NamedTuple):
    """A message on its way to a subscriber. Its id is its source's, a hyphen, and more."""

    id: str
    content: bytes
    deliveries: int = 0
    """How often a queue has handed it out, this time included. 0 if it is not from a queue."""


def encode_content(headers: Mapping[str, str], body: bytes) -> bytes:
    return orjson.dumps(headers) + b"\n" + body


def decode_content(content: bytes) -> tuple[dict[str, str], bytes]:
    headers, _, body = content.partition(b"\n")
    return orjson.loads(headers), body


def encode_event(kind: str, document: bytes) -> bytes:
    return encode_content({"content-type": "application/json", "event-type": kind}, document)


def encode_reply(correlation_id: str | None, document: bytes) -> bytes:
    headers = {"content-type": "application/json"}
    if correlation_id is not None:
        headers["correlation-id"] = correlation_id
    return encode_content(headers, document)


def encode_rejection(correlation_id: str | None, code: str, reason: str) -> bytes:
    """The reply for a command that was never stored, or that went with its device."""
    document = {"status": "rejected", "code": code, "reason": reason}
    return encode_reply(correlation_id, orjson.dumps(document))
