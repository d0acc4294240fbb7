"""What gateways and workers tell each other about a device's firmware."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, StringConstraints

from smarthome_core.errors import Failure, printable
from smarthome_core.fields import Id, OneLine
from smarthome_core.messages.base import Notice
from smarthome_core.messages.sessions import DeviceCall

# The answer to a device that asks to install and may not. It has done nothing wrong.
UPDATE_WITHDRAWN = "update_withdrawn"


def _visible(version: str) -> str:
    """Or two versions could look alike, and one could turn the text around it backwards."""
    if not version.isprintable():
        raise ValueError("must not contain a line break or another invisible character")
    return version


Version = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=64),
    AfterValidator(_visible),
]


class UpdateProgress(BaseModel):
    id: Id
    state: Literal["downloading", "installing", "failed"]
    message: Annotated[str, AfterValidator(lambda text: printable(text, 200))] | None = None


class FirmwareReport(BaseModel):
    kind: Literal["firmware"] = "firmware"
    version: Version
    boot: Annotated[str, StringConstraints(min_length=1, max_length=100), OneLine]
    update: UpdateProgress | None = None


class StoreFirmwareReport(DeviceCall[Failure | None]):
    """The result refuses the step that the device is about to take. Its version is kept anyway."""

    queue = "telemetry"
    lane = "own"  # It may lock the maker's fleet as well as the device's home.
    needs_space = True
    session_id: str
    number: int
    """Counts a session's firmware reports, from 1."""
    report: FirmwareReport


class Offer(BaseModel):
    id: str
    version: str
    size: int
    sha256: str
    signature: str | None
    url: str


class OfferUpdate(Notice):
    session_id: str
    offer: Offer
