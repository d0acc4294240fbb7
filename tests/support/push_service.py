"""A push service on loopback, with its browsers. It shares no library with the product's sender."""

import base64
import json
import secrets
import time
from dataclasses import dataclass
from email.message import Message

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from support.receivers import receiving
from support.waiting import eventually

SUBSCRIPTIONS = "/push/subscriptions"
CURVE = ec.SECP256R1()


def encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def decoded(text):
    return base64.urlsafe_b64decode(text + "==")


def _derive(secret, salt, info, length):
    return HKDF(hashes.SHA256(), length, salt, info).derive(secret)


class Browser:
    """The keys of one subscription."""

    def __init__(self, endpoint):
        self._key, self._auth = ec.generate_private_key(CURVE), secrets.token_bytes(16)
        self._point = self._key.public_key().public_bytes(
            serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
        )
        keys = {"p256dh": encoded(self._point), "auth": encoded(self._auth)}
        self.address = {"endpoint": endpoint, "keys": keys}

    def decrypt(self, body):
        """RFC 8291: a salt, a record size, the sender's key, and one record."""
        salt, sender, record = body[:16], body[21:86], body[86:]
        assert body[20] == len(sender) and len(record) <= int.from_bytes(body[16:20])
        peer = ec.EllipticCurvePublicKey.from_encoded_point(CURVE, sender)
        shared = self._key.exchange(ec.ECDH(), peer)
        secret = _derive(shared, self._auth, b"WebPush: info\0" + self._point + sender, 32)
        key = _derive(secret, salt, b"Content-Encoding: aes128gcm\0", 16)
        nonce = _derive(secret, salt, b"Content-Encoding: nonce\0", 12)
        padded = AESGCM(key).decrypt(nonce, record, None).rstrip(b"\0")
        assert padded.endswith(b"\2")
        return json.loads(padded[:-1])


def check_signature(authorization, public_key, audience, now):
    """RFC 8292. Raises unless the key that the browser subscribed with signed for this service."""
    scheme, _, parameters = authorization.partition(" ")
    given = dict(each.strip().split("=", 1) for each in parameters.split(","))
    assert (scheme, given["k"]) == ("vapid", public_key)
    header, claims, signature = given["t"].split(".")
    r, s = (int.from_bytes(half) for half in (decoded(signature)[:32], decoded(signature)[32:]))
    ec.EllipticCurvePublicKey.from_encoded_point(CURVE, decoded(public_key)).verify(
        utils.encode_dss_signature(r, s), f"{header}.{claims}".encode(), ec.ECDSA(hashes.SHA256())
    )
    assert json.loads(decoded(header))["alg"] == "ES256"
    claims = json.loads(decoded(claims))
    assert claims["aud"] == audience and claims["sub"].startswith(("mailto:", "https://"))
    assert now < claims["exp"] <= now + 86400


@dataclass
class Pushed:
    payload: dict
    headers: Message


class Phone(Browser):
    """A browser with a push service to itself. `service.statuses` are that service's answers."""

    def __init__(self, service, public_key):
        super().__init__(f"{service.url}/push/{secrets.token_hex(8)}")
        self.service, self.public_key = service, public_key
        self.path = None
        self._taken = 0

    async def subscribe(self, person, *homes, status=201, **choices):
        body = self.address | {"home_ids": [each["id"] for each in homes], **choices}
        answer = await person.post(SUBSCRIPTIONS, body, status=status)
        if status == 201:
            self.path = f"{SUBSCRIPTIONS}/{answer['id']}"
        return answer

    def open(self, headers, body, now):
        check_signature(headers["Authorization"], self.public_key, self.service.url, now)
        assert headers["Content-Encoding"] == "aes128gcm" and len(body) <= 4096
        assert int(headers["TTL"]) >= 0 and len(headers["Topic"]) <= 32
        return Pushed(self.decrypt(body), headers)

    async def next(self):
        await eventually(lambda: len(self.service.requests) > self._taken)
        request = self.service.requests[self._taken]
        self._taken += 1
        assert self.service.url + request.path == self.address["endpoint"]
        return self.open(request.headers, request.body, time.time())

    async def gets_only(self, person, *titles):
        """In any order, as two workers send. A test, queued last, shows that no more follow."""
        await person.post(f"{self.path}/test", status=204)
        got = [(await self.next()).payload["title"] for _ in range(len(titles) + 1)]
        assert sorted(got) == sorted([*titles, "Test"])


async def new_phone(person, *homes, **choices):
    """It is subscribed, if any homes are given."""
    service = person.world.cleanup.enter_context(receiving())
    phone = Phone(service, (await person.get("/push"))["public_key"])
    if homes:
        await phone.subscribe(person, *homes, **choices)
    return phone
