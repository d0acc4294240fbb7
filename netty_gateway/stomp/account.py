"""A connection's standing with the workers: its token, and the lease on it."""

import asyncio

from netty_gateway.stomp.bells import ANY_ACCOUNT, Bells, doze
from netty_gateway.stomp.steps import SignIn
from smarthome_core.bus.caller import Caller
from smarthome_core.bus.wire import Context
from smarthome_core.errors import Forbidden, Unavailable
from smarthome_core.ids import new_id
from smarthome_core.live import LEASE_S, RENEW_EVERY_S
from smarthome_core.messages.base import Call, Result
from smarthome_core.messages.stomp import CheckLogin, Login

SIGN_IN_WITHIN_S = 10.0


def out_of_reach() -> Unavailable:
    return Unavailable(
        "The service is not reachable just now. Connect again, and repeat what got no RECEIPT."
    )


class Account:
    def __init__(self, caller: Caller, bells: Bells, sign_in: SignIn, session_id: str) -> None:
        self.context = Context(token=sign_in.passcode, request_id=session_id)
        self._caller = caller
        self._bells = bells
        self._check = CheckLogin(email=sign_in.login)
        self._doubt = asyncio.Event()
        self._login = Login(user_id="", scope="read")

    @property
    def user_id(self) -> str:
        return self._login.user_id

    async def sign_in(self) -> None:
        # Whose token it is is not known yet, and it may be revoked while we ask.
        with self._bells.hung(self._doubt, ANY_ACCOUNT):
            self._login = await self.ask(self._check, within_s=SIGN_IN_WITHIN_S)

    async def keep_checking(self) -> None:
        """Raises once the token is revoked, or has gone unchecked for a whole lease."""
        with self._bells.hung(self._doubt, self.user_id):
            while True:
                await doze(self._doubt, RENEW_EVERY_S)
                self._doubt.clear()
                await self.ask(self._check, within_s=LEASE_S - RENEW_EVERY_S)

    def require_control(self) -> None:
        if self._login.scope == "read":
            reason = "SEND needs a token with the scope control; yours has read."
            raise Forbidden(reason, code="insufficient_scope")

    async def ask(self, call: Call[Result], *, within_s: float = LEASE_S) -> Result:
        """Call until a worker answers, through a failover. A write counts once."""
        context = Context(self.context.token, self.context.request_id, key=new_id())
        try:
            async with asyncio.timeout(within_s):
                return await self._caller.insist(call, context)
        except TimeoutError:
            raise out_of_reach() from None
