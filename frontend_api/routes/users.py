from typing import Annotated

from fastapi import Query

from frontend_api.backend import Backend
from frontend_api.routes import api_router
from smarthome_core.fields import Id
from smarthome_core.messages import users
from smarthome_core.messages.base import Page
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
async def reset_password(user_id: Id, backend: Backend) -> IssuedPassword:
    """Generates a new password and ends the user's sessions. Their API tokens stay valid."""
    return await backend.forward(users.ResetPassword(user_id=user_id))
