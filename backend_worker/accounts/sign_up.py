"""Who may make an account."""

from backend_worker.accounts.throttle import Allowance
from backend_worker.runtime.registry import Ask
from backend_worker.runtime.work import Work
from smarthome_core.addresses import origin_of
from smarthome_core.errors import Forbidden
from smarthome_core.messages.accounts import Register


def admission(work: Work, ask: Ask[Register]) -> Allowance:
    """Return what this sign-up must spend, or raise `Forbidden`."""
    settings = work.settings
    if settings.sign_up == "closed":
        raise Forbidden(
            "Sign-up is closed. Ask the operator for an account.", code="sign_up_closed"
        )
    if settings.sign_up == "invitation" and ask.call.registration.invitation is None:
        raise Forbidden(
            "Sign-up is by invitation. Open the link that a home's owner gave you.",
            code="invitation_required",
        )
    hourly, address = settings.sign_ups_per_hour, origin_of(ask.context.client_ip)
    return Allowance("sign-ups from this address", hourly, 3600 / hourly, address)
