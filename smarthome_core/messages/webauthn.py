"""What a browser's `PublicKeyCredential.toJSON()` gives, under WebAuthn's own field names.

Browsers add fields over time, so unknown ones are ignored here.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, StringConstraints

from smarthome_core.fields import matching

_BASE64URL = matching(r"^[A-Za-z0-9_-]+$", "must be base64url, without padding")
Bytes = Annotated[str, StringConstraints(max_length=16_384), _BASE64URL]
CredentialId = Annotated[str, StringConstraints(max_length=1364), _BASE64URL]  # 1,023 bytes


class AttestationResponse(BaseModel):
    clientDataJSON: Bytes
    attestationObject: Bytes


class AssertionResponse(BaseModel):
    clientDataJSON: Bytes
    authenticatorData: Bytes
    signature: Bytes


class Credential(BaseModel):
    id: CredentialId
    rawId: CredentialId
    type: Literal["public-key"]


class PasskeyAttestation(Credential):
    """The result of `navigator.credentials.create()`."""

    response: AttestationResponse


class PasskeyAssertion(Credential):
    """The result of `navigator.credentials.get()`."""

    response: AssertionResponse
