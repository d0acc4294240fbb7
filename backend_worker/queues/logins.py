"""STOMP's CONNECT, and the repeated check that its token still holds."""

from backend_worker.runtime.registry import Ask, handles_many
from backend_worker.runtime.work import Work
from smarthome_core.errors import PlatformError, Unauthenticated
from smarthome_core.messages.stomp import CheckLogin, Login


@handles_many(CheckLogin)
async def check_logins(work: Work, asks: list[Ask[CheckLogin]]) -> list[Login | PlatformError]:
    return [
        Login(user_id=ask.user.id, scope=ask.user.scope)
        if ask.call.email.strip().lower() == ask.user.email
        else Unauthenticated("is not the email of this token's account", field="login")
        for ask in asks
    ]
