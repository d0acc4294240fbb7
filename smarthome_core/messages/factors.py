"""Second factors: passkeys, an authenticator app, and recovery codes."""

from typing import Annotated, Any, Generic, Literal

from pydantic import Field, StringConstraints

from smarthome_core.fields import Id, Input, Name, OneLine, Output, Time
from smarthome_core.messages.accounts import Code, HashesPassword, Password, SecondStep, Session
from smarthome_core.messages.base import Call, Deletion, Read, Result, Write
from smarthome_core.messages.webauthn import PasskeyAssertion, PasskeyAttestation

Origin = Annotated[str, StringConstraints(max_length=300), OneLine]


class Proof(SecondStep):
    """The password. With a second factor also that, unless the session is minutes old."""

    password: Password


class Passkey(Output):
    id: str
    name: str
    origin: str = Field(description="The address of the app at which it works.")
    created_at: Time
    last_used_at: Time | None


class SecondFactors(Output):
    passkeys: list[Passkey]
    totp_since: Time | None = Field(description="When the authenticator app was set up, if one is.")
    recovery_codes_left: int
    required: bool = Field(description="An operator requires one of this account.")


class PasskeyOptions(Output):
    options: dict[str, Any] = Field(description="WebAuthn's options, in their JSON form.")


class PasskeySignIn(Input):
    passkey: PasskeyAssertion


class NewPasskey(Input):
    name: Name
    credential: PasskeyAttestation


class TotpSetup(Output):
    secret: str = Field(description="In base32.")
    uri: str = Field(description="The `otpauth://` link that authenticator apps take.")
    qr_code: str = Field(description="That link, as the `data:` address of an image.")


class TotpConfirmation(Input):
    code: Code


class RecoveryCodes(Output):
    recovery_codes: list[str] = Field(
        description="Shown this once. Adding a factor gives them only if it is the first."
    )


class SignInPolicy(Input):
    second_factor_for: Literal["nobody", "operators", "everyone"] = Field(
        description="Who must have a second factor."
    )


class GetSecondFactors(Read[SecondFactors]):
    scope = "admin"


class StartPasskeySignIn(Call[PasskeyOptions]):
    lane = "own"
    origin: Origin


class LogInWithPasskey(Call[Session]):
    deduplicated = True
    lane = "own"
    repeats_briefly = True
    sign_in: PasskeySignIn

    @property
    def claimed_identity(self) -> str:
        return self.sign_in.passkey.id


class ChangesFactors(HashesPassword[Result], Generic[Result]):
    scope = "admin"
    grants_access = True
    repeats_briefly = True
    proof: Proof


class StartPasskeySetup(ChangesFactors[PasskeyOptions]):
    origin: Origin


class AddPasskey(Write[RecoveryCodes]):
    lane = "own"
    needs_space = False  # Where a second factor is required, it is part of signing in.
    grants_access = True
    repeats_briefly = True
    passkey: NewPasskey


class RemovePasskey(ChangesFactors[None]):
    passkey_id: Id


class StartTotpSetup(ChangesFactors[TotpSetup]):
    pass


class ConfirmTotp(Write[RecoveryCodes]):
    lane = "own"
    needs_space = False
    grants_access = True
    repeats_briefly = True
    confirmation: TotpConfirmation


class RemoveTotp(ChangesFactors[None]):
    pass


class ReplaceRecoveryCodes(ChangesFactors[RecoveryCodes]):
    pass


class GetSignInPolicy(Read[SignInPolicy]):
    scope = "admin"
    operator_only = True


class SetSignInPolicy(Write[SignInPolicy]):
    lane = "own"
    needs_space = False
    operator_only = True
    grants_access = True
    policy: SignInPolicy


class ResetSecondFactors(Deletion[None]):
    lane = "own"
    operator_only = True
    grants_access = True
    user_id: Id
