"""Which roles may have an end date."""

from datetime import datetime

from smarthome_core.errors import Invalid
from smarthome_core.messages.homes import Role
from smarthome_core.messages.sharing import DAY_S

LONGEST_ACCESS_YEARS = 10


def seconds(moment: datetime | None) -> float | None:
    return None if moment is None else moment.timestamp()


def check_terms(role: Role, access_until: float | None, now: float) -> None:
    if access_until is None:
        objection = "is needed for a guest" if role == "guest" else None
    elif role == "owner":
        objection = "must be empty for an owner, or the home could be left without one"
    elif access_until <= now:
        objection = "must be in the future"
    elif access_until > now + LONGEST_ACCESS_YEARS * 366 * DAY_S:
        objection = f"must be within {LONGEST_ACCESS_YEARS} years"
    else:
        objection = None
    if objection:
        raise Invalid(objection, field="access_until")
