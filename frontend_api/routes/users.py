from typing import Annotated

from fastapi import Query

from frontend_api.backend import Backend
from frontend_api.routes import api_router
from smarthome_core.fields import Id
from smarthome_core.messages import factors, users
from smarthome_core.messages.base import Page
from smarthome_core.messages.erasure import DeleteUser
from smarthome_core.messages.users import IssuedPassword, ListedUser, UserQuery

router = api_router("operators", "/admin")


@router.get("/users")
async def list_users(query: Annotated[UserQuery, Query()], backend: Backend) -> Page[ListedUser]:
    """Newest first."""
    return await backend.forward(users.ListUsers(query=query))


@router.post("/users", status_code=201)
async def create_user(body: users.NewUser, backend: Backend) -> IssuedPassword:
    """Makes an account with a generated password, also while sign-up is closed."""
    return await backend.forward(users.CreateUser(user=body))


@router.post("/users/{user_id}/password-reset")
async def reset_password(
    user_id: Id, backend: Backend, body: users.PasswordReset | None = None
) -> IssuedPassword:
    """Generates a new password and ends the user's sessions, and on request their API tokens."""
    reset = body or users.PasswordReset()
    return await backend.forward(users.ResetPassword(user_id=user_id, reset=reset))


@router.patch("/users/{user_id}")
async def update_user(user_id: Id, body: users.UserChange, backend: Backend) -> ListedUser:
    """Disabling ends its sessions, sockets and invitation links, and suspends its API tokens.

    Its homes' devices and rules go on.
    """
    return await backend.forward(users.UpdateUser(user_id=user_id, change=body))


@router.delete("/users/{user_id}", status_code=204)
async def delete_user(user_id: Id, backend: Backend) -> None:
    """Also deletes the homes that are theirs alone. One that they share needs another owner."""
    await backend.call(DeleteUser(user_id=user_id))


@router.delete("/users/{user_id}/factors", status_code=204)
async def reset_second_factors(user_id: Id, backend: Backend) -> None:
    """Removes their passkeys, authenticator app and recovery codes, and ends their sessions."""
    await backend.call(factors.ResetSecondFactors(user_id=user_id))


@router.get("/sign-in-policy")
async def get_sign_in_policy(backend: Backend) -> factors.SignInPolicy:
    return await backend.forward(factors.GetSignInPolicy())


@router.put("/sign-in-policy")
async def set_sign_in_policy(body: factors.SignInPolicy, backend: Backend) -> factors.SignInPolicy:
    """The sessions of someone who lacks one can then only set one up. API tokens go on working."""
    return await backend.forward(factors.SetSignInPolicy(policy=body))
