"""What an operator does with other people's accounts."""

from typing import Annotated

from pydantic import Field, StringConstraints

from smarthome_core.fields import Flag, Id, Input, Name, OneLine, Output
from smarthome_core.messages.accounts import Email, HashesPassword, RevokeApiTokens, User
from smarthome_core.messages.base import Page, PageQuery, Read, Write


class UserQuery(PageQuery):
    search: Annotated[str, StringConstraints(strip_whitespace=True, max_length=254), OneLine] = (
        Field("", description="Part of an email or a name.")
    )


class ListedUser(User):
    homes: int = Field(description="How many homes they own.")
    shared_homes: int = Field(0, description="How many more they are in, with another role.")
    buildings: int = Field(0, description="In how many they are on the staff.")
    api_tokens: int = 0


class NewUser(Input):
    email: Email
    name: Name | None = Field(None, description="Default: the part of the email before the @.")


class UserChange(Input):
    disabled: Flag


class PasswordReset(Input):
    revoke_api_tokens: RevokeApiTokens = False


class IssuedPassword(Output):
    user: User
    password: str = Field(description="Shown this once. The user can change it after signing in.")


class ListUsers(Read[Page[ListedUser]]):
    lane = "slow"
    scope = "admin"
    operator_only = True
    query: UserQuery


class CreateUser(HashesPassword[IssuedPassword]):
    grants_access = True
    scope = "admin"
    operator_only = True
    user: NewUser


class ResetPassword(HashesPassword[IssuedPassword]):
    grants_access = True
    scope = "admin"
    operator_only = True
    user_id: Id
    reset: PasswordReset = Field(PasswordReset(), exclude_if=lambda it: not it.revoke_api_tokens)


class UpdateUser(Write[ListedUser]):
    grants_access = True
    needs_space = False
    operator_only = True
    user_id: Id
    change: UserChange
