"""A push message as an HTTP request: RFC 8030, encrypted by RFC 8291 and signed by RFC 8292."""

import base64
import functools
import hashlib
from typing import Any

import http_ece
import httpx
import orjson
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from py_vapid import Vapid

from smarthome_core.messages.notifications import Priority
from smarthome_core.messages.push import PushAddress

# Every service takes 4,096 bytes, of which the encryption needs 103.
MAX_PAYLOAD_BYTES = 3993
SIGNATURE_LASTS_HOURS = 12

# A phone that saves its battery is woken only by "high".
_URGENCIES: dict[Priority, str] = {
    "low": "low",
    "normal": "normal",
    "high": "high",
    "urgent": "high",
}


def new_private_key() -> str:
    vapid = Vapid()
    vapid.generate_keys()
    return str(vapid.private_pem().decode())


def public_key_of(private_key: str) -> str:
    point = Vapid.from_pem(private_key.encode()).public_key.public_bytes(
        serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
    )
    return _encoded(point)


def browser_key(p256dh: str) -> ec.EllipticCurvePublicKey:
    """Raises `ValueError` if it is not a point of the curve."""
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), _decoded(p256dh))


def authorization(private_key: str, contact: str, endpoint: str, now: float) -> str:
    url = httpx.URL(endpoint)
    return _signed(private_key, contact, f"{url.scheme}://{url.netloc.decode()}", int(now // 3600))


# Apple asks that a signature be renewed at most once an hour.
@functools.lru_cache(64)
def _signed(private_key: str, contact: str, audience: str, hour: int) -> str:
    vapid = Vapid.from_pem(private_key.encode())
    vapid.conf["no-strict"] = True  # Its own check refuses a contact with a port or a path.
    claims = {"aud": audience, "sub": contact, "exp": (hour + SIGNATURE_LASTS_HOURS) * 3600}
    return str(vapid.sign(claims)["Authorization"])


def push_request(
    address: PushAddress, signature: str, payload: dict[str, Any], ttl_s: float
) -> httpx.Request:
    """At the service, it takes the place of a message with the same `tag` that still waits."""
    content = http_ece.encrypt(
        _fitted(payload),
        private_key=ec.generate_private_key(ec.SECP256R1()),
        dh=browser_key(address.keys.p256dh),
        auth_secret=_decoded(address.keys.auth),
    )
    # Salted, or the service could tell which phones get the same alert.
    topic = hashlib.sha256(f"{address.keys.auth} {payload['tag']}".encode()).digest()[:24]
    headers = {
        "Authorization": signature,
        "Content-Encoding": "aes128gcm",
        "Content-Type": "application/octet-stream",
        "TTL": str(max(0, int(ttl_s))),
        "Topic": _encoded(topic),
        "Urgency": _URGENCIES[payload["priority"]],
        "User-Agent": "smarthome-cloud",
    }
    return httpx.Request("POST", address.endpoint, headers=headers, content=content)


def _fitted(payload: dict[str, Any]) -> bytes:
    message = payload["message"]
    while (excess := len(json := orjson.dumps(payload)) - MAX_PAYLOAD_BYTES) > 0:
        message = message[: -(excess // 6 + 1)]  # A character takes at most 6 bytes.
        payload = payload | {"message": f"{message}…"}
    return json


def _encoded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _decoded(text: str) -> bytes:
    return base64.urlsafe_b64decode(f"{text}==")
