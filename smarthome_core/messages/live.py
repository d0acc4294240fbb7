"""Live views: a snapshot, then numbered changes."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from smarthome_core.fields import Id, Output, Time
from smarthome_core.messages.base import Call, Event, Notice, Read
from smarthome_core.messages.commands import Command
from smarthome_core.messages.devices import Device
from smarthome_core.messages.homes import FULL_VIEW, Home, Role, Room, View


class Snapshot(Output):
    """The whole home. It replaces all that came before, and may be sent again at any time."""

    type: Literal["snapshot"] = "snapshot"
    version: int
    home: Home
    rooms: list[Room]
    devices: list[Device]
    commands: list[Command] = Field(
        [],
        description="Those that are open, and each device's latest if it failed within 10 minutes "
        "and the device has not reported its properties since.",
    )


class Pong(Output):
    """The answer to the text `ping`."""

    type: Literal["pong"] = "pong"


class Outdated(Event):
    """A list has changed in a way that no other event tells. Only the live socket has this."""

    type: Literal["outdated"] = "outdated"
    list: Literal["automations", "destinations", "notifications", "alert_settings", "firmware"]


class TakeSnapshot(Read[Snapshot]):
    """It is of the whole home, whoever asks, since a front end shares it among its viewers."""

    lane = "slow"
    home_id: Id


class Lease(BaseModel):
    user_id: str
    version: int
    role: Role | None = None
    """A worker of the first release leaves it out."""
    view: View = FULL_VIEW
    let_since: Time | None = None
    valid_for_s: float | None = None
    """Until the token expires."""


class RenewLease(Read[Lease]):
    """Check access again, keep the home's changes coming, and learn its newest version."""

    lane = "own"
    home_id: Id


class StopWatching(Call[None]):
    """This front end has no viewer of the home any more."""

    lane = "own"
    home_id: str


class HomeUpdate(Notice):
    """One commit's events, for each front end that watches the home. Its versions have no gaps."""

    home_id: str
    version: int
    events: list[Any]


class AccessChanged(Notice):
    """These users lost a token or a membership, so their subscriptions must be checked now."""

    user_ids: list[str]
