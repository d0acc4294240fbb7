"""Calls the workers with a connection's token, and keeps checking that the token is valid."""

import asyncio

from netty_gateway.stomp.steps import SignIn
from netty_gateway.stomp.wakeups import ANY_ACCOUNT, Wakeups, wait_for_wakeup
from smarthome_core.bus.caller import Caller
from smarthome_core.bus.wire import Context
from smarthome_core.errors import Forbidden, Unauthenticated, Unavailable
from smarthome_core.ids import new_id
from smarthome_core.live import LEASE_S, RENEW_EVERY_S
from smarthome_core.messages.base import Call, Result
from smarthome_core.messages.stomp import CheckLogin, Login, closed_to_limited_token

SIGN_IN_TIMEOUT_S = 10.0


def service_unavailable() -> Unavailable:
    return Unavailable(
        "The service is not reachable just now. Connect again, and repeat what got no RECEIPT."
    )


class AuthenticatedCaller:
    def __init__(self, caller: Caller, wakeups: Wakeups, sign_in: SignIn, session_id: str) -> None:
        self.context = Context(token=sign_in.passcode, request_id=session_id)
        self._caller = caller
        self._wakeups = wakeups
        self._check = CheckLogin(email=sign_in.login, knows_limits=True)
        self._recheck = asyncio.Event()
        self._login = Login(user_id="", scope="read")

    @property
    def user_id(self) -> str:
        return self._login.user_id

    async def sign_in(self) -> None:
        # Whose token it is is not known yet, and it may be revoked during the call.
        with self._wakeups.registered(self._recheck, ANY_ACCOUNT):
            self._login = await self.call(self._check, timeout_s=SIGN_IN_TIMEOUT_S)

    async def recheck_periodically(self) -> None:
        """Raises once the token expires, is revoked, or has gone unchecked for a whole lease."""
        try:
            async with asyncio.timeout(self._login.valid_for_s):
                await self._recheck_until_refused()
        except TimeoutError:
            raise Unauthenticated("The token has expired.") from None

    async def _recheck_until_refused(self) -> None:
        with self._wakeups.registered(self._recheck, self.user_id):
            while True:
                await wait_for_wakeup(self._recheck, RENEW_EVERY_S)
                self._recheck.clear()
                await self.call(self._check, timeout_s=LEASE_S - RENEW_EVERY_S)

    def require_control(self) -> None:
        if self._login.scope == "read":
            reason = "SEND needs a token with the scope control; yours has read."
            raise Forbidden(reason, code="insufficient_scope")

    def require_whole_account(self) -> None:
        if self._login.is_limited:
            raise closed_to_limited_token()

    async def call(self, call: Call[Result], *, timeout_s: float = LEASE_S) -> Result:
        """Call until a worker answers, through a failover. A write counts once."""
        context = Context(self.context.token, self.context.request_id, key=new_id())
        try:
            async with asyncio.timeout(timeout_s):
                return await self._caller.call_with_retry(call, context)
        except TimeoutError:
            raise service_unavailable() from None
