"""API tokens, and the sessions that signing in starts."""

from typing import Annotated

from pydantic import Field

from smarthome_core.fields import GivenTime, Id, Input, Name, Output, Time, unless_default
from smarthome_core.messages.base import Deletion, Page, PageQuery, Read, Scope, Write

MAX_IDS_IN_A_LIMIT = 200

Limit = Annotated[list[Id], Field(min_length=1, max_length=MAX_IDS_IN_A_LIMIT)]


class NewToken(Input):
    name: Name
    scope: Scope
    home_ids: Limit | None = unless_default(
        None, description="The only homes that it reaches. A building stands for its homes too."
    )
    device_ids: Limit | None = unless_default(
        None, description="The only devices that it sees. It can do no more than a guest."
    )
    expires_at: GivenTime | None = unless_default(None, description="Default: never.")


class ApiToken(Output):
    id: str
    name: str
    scope: Scope
    created_at: Time
    home_ids: list[str] | None = None
    device_ids: list[str] | None = None
    expires_at: Time | None = None
    last_used_at: Time | None = Field(None, description="To within a minute.")


class IssuedToken(ApiToken):
    token: str = Field(description="Shown this once.")


class ActiveSession(Output):
    id: str
    browser: str | None = Field(description="What signed in, such as `Firefox on Android`.")
    created_at: Time
    last_used_at: Time | None = Field(description="To within a minute.")
    expires_at: Time
    current: bool = Field(description="This request was made with it.")


class CreateToken(Write[IssuedToken]):
    heeds_limits = True
    token: NewToken


class ListTokens(Read[Page[ApiToken]]):
    scope = "admin"
    page: PageQuery


class RevokeToken(Deletion[None]):
    token_id: Id


class ListSessions(Read[Page[ActiveSession]]):
    scope = "admin"
    page: PageQuery


class EndSession(Deletion[None]):
    session_id: Id


class EndOtherSessions(Deletion[None]):
    pass
