"""Which roles may have an end date."""

from datetime import datetime

from smarthome_core.errors import Invalid
from smarthome_core.messages.homes import Role
from smarthome_core.messages.sharing import DAY_S

MAX_ACCESS_YEARS = 10


def seconds(moment: datetime | None) -> float | None:
    return None if moment is None else moment.timestamp()


def validate_access_expiry(role: Role, access_until: float | None, now: float) -> None:
    if access_until is None:
        reason = "is needed for a guest" if role == "guest" else None
    elif role == "owner":
        reason = "must be empty for an owner, or the home could be left without one"
    elif access_until <= now:
        reason = "must be in the future"
    elif access_until > now + MAX_ACCESS_YEARS * 366 * DAY_S:
        reason = f"must be within {MAX_ACCESS_YEARS} years"
    else:
        reason = None
    if reason:
        raise Invalid(reason, field="access_until")
