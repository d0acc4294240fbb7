"""STOMP's CONNECT, and the repeated check that its token still holds."""

from backend_worker.runtime.registry import Request, handles_many
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import PlatformError, Unauthenticated
from smarthome_core.messages.stomp import CheckLogin, Login


@handles_many(CheckLogin)
async def check_logins(
    work: UnitOfWork, requests: list[Request[CheckLogin]]
) -> list[Login | PlatformError]:
    return [
        Login(user_id=request.user.id, scope=request.user.scope)
        if request.call.email.strip().lower() == request.user.email
        else Unauthenticated("is not the email of this token's account", field="login")
        for request in requests
    ]
