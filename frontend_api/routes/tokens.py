from frontend_api.backend import Backend, Paging
from frontend_api.routes import api_router
from smarthome_core.fields import Id
from smarthome_core.messages import tokens
from smarthome_core.messages.base import Page
from smarthome_core.messages.tokens import ActiveSession, ApiToken, IssuedToken

router = api_router("accounts")


@router.post("/tokens", status_code=201)
async def create_token(body: tokens.NewToken, backend: Backend) -> IssuedToken:
    """`read` only looks, `control` also commands devices, and `admin` does all that you can.

    An API token that has limits or expires can make only one that is no wider and ends no later.
    """
    return await backend.forward(tokens.CreateToken(token=body))


@router.get("/tokens")
async def list_tokens(page: Paging, backend: Backend) -> Page[ApiToken]:
    return await backend.forward(tokens.ListTokens(page=page))


@router.delete("/tokens/{token_id}", status_code=204)
async def revoke_token(token_id: Id, backend: Backend) -> None:
    await backend.call(tokens.RevokeToken(token_id=token_id))


@router.get("/sessions")
async def list_sessions(page: Paging, backend: Backend) -> Page[ActiveSession]:
    """Where you are signed in."""
    return await backend.forward(tokens.ListSessions(page=page))


@router.delete("/sessions", status_code=204)
async def end_other_sessions(backend: Backend) -> None:
    """Ends all but the one that it is called with. API tokens go on working."""
    await backend.call(tokens.EndOtherSessions())


@router.delete("/sessions/{session_id}", status_code=204)
async def end_session(session_id: Id, backend: Backend) -> None:
    await backend.call(tokens.EndSession(session_id=session_id))
