"""Accounts and sign-in."""

from typing import Annotated, Generic

from pydantic import AfterValidator, Field, StringConstraints

from smarthome_core.fields import Flag, Input, Name, OneLine, Output, Storable, Time, unless_default
from smarthome_core.messages.base import Call, Deletion, Read, Result
from smarthome_core.messages.sharing import InvitationToken
from smarthome_core.messages.webauthn import PasskeyAssertion


def _looks_like_email(text: str) -> str:
    # No mail is ever sent, so a household's `me@home.local` is as good as any.
    user, _, domain = text.partition("@")
    if not user or not domain or "@" in domain or any(char.isspace() for char in text):
        raise ValueError("must be an email address, such as name@example.com")
    return text


Email = Annotated[
    str,
    StringConstraints(strip_whitespace=True, to_lower=True, min_length=3, max_length=254),
    OneLine,
    AfterValidator(_looks_like_email),
]
Password = Annotated[str, StringConstraints(min_length=1, max_length=1024), Storable]
NewPassword = Annotated[str, StringConstraints(min_length=8, max_length=1024), Storable]
Code = Annotated[str, StringConstraints(min_length=1, max_length=64), Storable]
RevokeApiTokens = Annotated[
    Flag,
    Field(
        description="Also revoke the account's API tokens and its unused invitation links.",
        exclude_if=lambda revoke: not revoke,  # During an upgrade, an older worker refuses it.
    ),
]


class User(Output):
    id: str
    email: str
    name: str
    operator: bool
    disabled: bool = Field(False, description="An operator has shut it out.")
    second_factor: bool = Field(False, description="It has a passkey or an authenticator app.")
    needs_second_factor: bool = Field(
        False, description="It lacks one that is required, so its sessions can only set one up."
    )
    created_at: Time


class Session(Output):
    token: str
    expires_at: Time
    user: User


class SecondStep(Input):
    """What an account with a second factor gives beside its password: one of the two."""

    code: Code | None = unless_default(
        None, description="From the authenticator app, or a recovery code. Each works once."
    )
    passkey: PasskeyAssertion | None = unless_default(None)


class SignIn(SecondStep):
    email: Email
    password: Password


class Registration(Input):
    email: Email
    password: NewPassword
    name: Name | None = Field(None, description="Default: the part of the email before the @.")
    invitation: InvitationToken | None = Field(
        None, description="The token of an invitation link. The new account joins its home."
    )


class PasswordChange(SecondStep):
    current_password: Password
    new_password: NewPassword
    revoke_api_tokens: RevokeApiTokens = False


class HashesPassword(Call[Result], Generic[Result]):
    """Slow by design, so silence is no early sign that the call was lost."""

    deduplicated = True
    lane = "passwords"
    resend_after_s = 3.0


class Register(HashesPassword[Session]):
    needs_space = True
    registration: Registration

    @property
    def claimed_identity(self) -> str:
        return self.registration.email


class LogIn(HashesPassword[Session]):
    repeats_briefly = True
    sign_in: SignIn

    @property
    def claimed_identity(self) -> str:
        return self.sign_in.email


class ChangePassword(HashesPassword[None]):
    scope = "admin"
    grants_access = True
    change: PasswordChange


class LogOut(Deletion[None]):
    heeds_limits = True
    scope = "read"


class GetAccount(Read[User]):
    heeds_limits = True
