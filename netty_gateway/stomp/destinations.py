"""What a destination's name means."""

import functools
import re
from typing import Literal, NamedTuple

from smarthome_core.errors import Forbidden, Invalid

COMMANDS = "/queue/smarthome.commands"

# No `:` or `\`, which clients escape in different ways, and nothing that looks like a wildcard.
_DESTINATION = re.compile(r"/(queue|topic)/([\w./@=~-]{1,200})")
_HOME = {
    "topic": re.compile(r"home\.([0-9A-Za-z_-]{1,64})"),
    "queue": re.compile(r"home\.([0-9A-Za-z_-]{1,64})\..+"),
}


class Destination(NamedTuple):
    kind: Literal["queue", "topic"]
    name: str
    home_id: str | None = None

    @property
    def path(self) -> str:
        return f"/{self.kind}/{self.name}"


@functools.lru_cache(1024)
def own_destination(text: str, header: str = "destination") -> Destination:
    """One of the account's own queues and topics, the only ones that take messages."""
    destination = _read(text, header)
    if destination.name.startswith(("home.", "smarthome.")):
        raise Forbidden(
            f"{text} is reserved. Commands go to {COMMANDS}, and a home's events come from "
            "/topic/home.HOME_ID or /queue/home.HOME_ID.NAME",
            code="reserved_destination",
            field=header,
        )
    return destination


def source(text: str) -> Destination:
    """Something to subscribe to."""
    destination = _read(text, "destination")
    if home := _HOME[destination.kind].fullmatch(destination.name):
        return destination._replace(home_id=home[1])
    return own_destination(text)


def _read(text: str, header: str) -> Destination:
    if (found := _DESTINATION.fullmatch(text)) is None:
        raise Invalid(
            "must be /queue/NAME or /topic/NAME, with up to 200 letters, digits and _ - . / @ = ~",
            code="invalid_destination",
            field=header,
        )
    return Destination("queue" if found[1] == "queue" else "topic", found[2])
