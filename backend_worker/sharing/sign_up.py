"""Making an account. It is here because an invitation can be part of it."""

from backend_worker.accounts.passwords import hash_password
from backend_worker.accounts.sign_in import add_user, email_taken, start_session
from backend_worker.accounts.throttle import RateLimit, require, spend
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from backend_worker.sharing.joining import invitation_is_open, redeem_invitation
from smarthome_core.addresses import origin_of
from smarthome_core.errors import Forbidden, NotFound
from smarthome_core.messages.accounts import (
    Register,
    Session,
)
from smarthome_core.messages.base import Cause


@handles(Register)
async def register(work: UnitOfWork, request: Request[Register]) -> Session:
    form = request.call.registration
    limit = _check_policy(work, request)
    await require(work, [limit])
    if form.invitation and not await invitation_is_open(work, form.invitation):
        raise NotFound("is unknown, used or expired", code="invitation_invalid", field="invitation")
    password_hash = await hash_password(form.password, request.deadline)
    user = await add_user(work, form.email, form.name, password_hash)
    if user is None:
        raise email_taken()
    if form.invitation:
        cause = Cause(kind="user", id=user.id, name=user.name)
        await redeem_invitation(work, form.invitation, user.id, cause)
    session = await start_session(work, request, user)
    # Last, because sign-ups from one address wait for one another from here to the commit.
    await spend(work, limit)
    return session


def _check_policy(work: UnitOfWork, request: Request[Register]) -> RateLimit:
    """Return what this sign-up must spend, or raise `Forbidden`."""
    settings = work.settings
    if settings.sign_up == "closed":
        raise Forbidden(
            "Sign-up is closed. Ask the operator for an account.", code="sign_up_closed"
        )
    if settings.sign_up == "invitation" and request.call.registration.invitation is None:
        raise Forbidden(
            "Sign-up is by invitation. Open the link that a home's owner gave you.",
            code="invitation_required",
        )
    hourly, address = settings.sign_ups_per_hour, origin_of(request.context.client_ip)
    return RateLimit("sign-ups from this address", hourly, 3600 / hourly, address)
