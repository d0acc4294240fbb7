from fastapi import Request, Response

from frontend_api.backend import Backend, OpenBackend
from frontend_api.credentials import SESSION_COOKIE, set_session_cookie
from frontend_api.openapi import PUBLIC
from frontend_api.routes import api_router
from smarthome_core.messages import accounts
from smarthome_core.messages.accounts import Session, User

router = api_router("accounts")


@router.post("/auth/register", status_code=201, openapi_extra=PUBLIC)
async def register(
    body: accounts.Registration, backend: OpenBackend, request: Request, response: Response
) -> Session:
    session = await backend.call(accounts.Register(registration=body))
    set_session_cookie(request, response, session)
    return session


@router.post("/auth/login", openapi_extra=PUBLIC)
async def log_in(
    body: accounts.SignIn, backend: OpenBackend, request: Request, response: Response
) -> Session:
    """An account with a second factor gets `second_factor_required` for its password alone."""
    session = await backend.call(accounts.LogIn(sign_in=body))
    set_session_cookie(request, response, session)
    return session


@router.post("/auth/logout", status_code=204)
async def log_out(backend: Backend, response: Response) -> None:
    """Revokes the token that it is called with."""
    await backend.call(accounts.LogOut())
    response.delete_cookie(SESSION_COOKIE)


@router.post("/auth/password", status_code=204)
async def change_password(body: accounts.PasswordChange, backend: Backend) -> None:
    """Ends every other session, and on request every other API token."""
    await backend.call(accounts.ChangePassword(change=body))


@router.get("/auth/me")
async def get_account(backend: Backend) -> User:
    return await backend.forward(accounts.GetAccount())
