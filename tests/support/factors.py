"""An authenticator app and a passkey in software, for tests without a browser."""

import base64
import hashlib
import json
import secrets
import time
from urllib.parse import urlsplit

import cbor2
import pyotp
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

from support.people import PASSWORD

ORIGIN = "https://home.example.com"
PRESENT, VERIFIED, HAS_CREDENTIAL = 0x01, 0x04, 0x40


class App:
    """A server takes one step ahead, so two codes can be had without waiting."""

    def __init__(self, secret):
        self.totp, self.step, self.recovery_codes = pyotp.TOTP(secret), 0, []

    def code(self):
        self.step = max(self.step + 1, int(time.time() // 30))
        return self.totp.generate_otp(self.step)

    def wrong_code(self):
        near = {self.totp.at(int(time.time()) + 30 * offset) for offset in range(-3, 4)}
        return min({str(digit) * 6 for digit in range(10)} - near)


async def add_app(person, password=PASSWORD):
    app = App((await person.post("/auth/totp/setup", {"password": password}))["secret"])
    app.recovery_codes = (await person.post("/auth/totp", {"code": app.code()}))["recovery_codes"]
    return app


def _encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class Passkey:
    def __init__(self):
        self.key, self.raw_id = ec.generate_private_key(ec.SECP256R1()), secrets.token_bytes(16)
        self.count = 0

    def create(self, options, origin=ORIGIN):
        point = self.key.public_key().public_numbers()
        public = {1: 2, 3: -7, -1: 1, -2: point.x.to_bytes(32), -3: point.y.to_bytes(32)}
        data = self._data(PRESENT | VERIFIED | HAS_CREDENTIAL) + bytes(16)
        data += len(self.raw_id).to_bytes(2) + self.raw_id + cbor2.dumps(public)
        return self._credential(
            clientDataJSON=self._client_data("create", options, origin),
            attestationObject=cbor2.dumps({"fmt": "none", "attStmt": {}, "authData": data}),
        )

    async def get(self, person, origin=ORIGIN, flags=PRESENT | VERIFIED):
        """Fetch a challenge, and answer it."""
        started = await person.post("/auth/passkey-challenges", headers={"Origin": ORIGIN})
        return self.answer(started["options"], origin, flags)

    def answer(self, options, origin=ORIGIN, flags=PRESENT | VERIFIED):
        client, data = self._client_data("get", options, origin), self._data(flags)
        signature = self.key.sign(data + hashlib.sha256(client).digest(), ec.ECDSA(hashes.SHA256()))
        return self._credential(clientDataJSON=client, authenticatorData=data, signature=signature)

    def _data(self, flags):
        site = hashlib.sha256(urlsplit(ORIGIN).hostname.encode()).digest()
        return site + bytes([flags]) + self.count.to_bytes(4)

    def _client_data(self, verb, options, origin):
        said = {"type": f"webauthn.{verb}", "challenge": options["challenge"], "origin": origin}
        return json.dumps(said).encode()

    def _credential(self, **response):
        ids = dict.fromkeys(("id", "rawId"), _encoded(self.raw_id))
        encoded = {name: _encoded(value) for name, value in response.items()}
        return ids | {"type": "public-key", "response": encoded, "clientExtensionResults": {}}


async def start_passkey(person, password=PASSWORD):
    proof, headers = {"password": password}, {"Origin": ORIGIN}
    return (await person.post("/auth/passkeys/setup", proof, headers=headers))["options"]


async def add_passkey(person, password=PASSWORD):
    passkey = Passkey()
    body = {"name": "Phone", "credential": passkey.create(await start_passkey(person, password))}
    passkey.recovery_codes = (await person.post("/auth/passkeys", body))["recovery_codes"]
    return passkey
