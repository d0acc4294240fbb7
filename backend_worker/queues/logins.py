"""STOMP's CONNECT, and the repeated check that its token still holds."""

from backend_worker.runtime.registry import Request, handles_many
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import PlatformError, Unauthenticated
from smarthome_core.messages.stomp import CheckLogin, Login


@handles_many(CheckLogin)
async def check_logins(
    work: UnitOfWork, requests: list[Request[CheckLogin]]
) -> list[Login | PlatformError]:
    return [_login(work, request) for request in requests]


def _login(work: UnitOfWork, request: Request[CheckLogin]) -> Login | PlatformError:
    user = request.user
    if request.call.email.strip().lower() != user.email:
        return Unauthenticated("is not the email of this token's account", field="login")
    if user.is_limited and not request.call.knows_limits:
        return Unauthenticated("This gateway is still to be upgraded, and takes no limited token.")
    return Login(
        user_id=user.id,
        scope=user.scope,
        is_limited=user.is_limited,
        valid_for_s=user.valid_for_s(work.now),
    )
