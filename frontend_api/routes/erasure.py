from fastapi import Response

from frontend_api.backend import Backend
from frontend_api.credentials import SESSION_COOKIE
from frontend_api.routes import api_router
from smarthome_core.messages.erasure import AccountDeletion, DeleteAccount

router = api_router("accounts")


@router.post("/auth/delete-account", status_code=204)
async def delete_account(body: AccountDeletion, backend: Backend, response: Response) -> None:
    """Also deletes the homes that are yours alone. One that you share needs another owner first."""
    await backend.call(DeleteAccount(deletion=body))
    response.delete_cookie(SESSION_COOKIE)
