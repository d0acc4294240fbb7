"""Homes and their rooms."""

import functools
import zoneinfo
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, StringConstraints

from smarthome_core.editing import Editable
from smarthome_core.fields import (
    Id,
    Input,
    Name,
    Number,
    OneLine,
    Output,
    Patch,
    Time,
    omitted,
    unless_default,
)
from smarthome_core.messages.base import Deletion, Event, Page, PageQuery, Read, Write

Role = Literal["viewer", "guest", "resident", "member", "owner"]
HomeKind = Literal["home", "building", "template", "fleet"]

_zones = functools.cache(lambda: zoneinfo.available_timezones() - {"localtime"})


def _known_zone(name: str) -> str:
    if name not in _zones():
        raise ValueError("must be an IANA time zone, such as Europe/Berlin")
    return name


TimeZone = Annotated[str, AfterValidator(_known_zone)]
Search = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100), OneLine]
Latitude = Annotated[Number, Field(ge=-90, le=90)]
Longitude = Annotated[Number, Field(ge=-180, le=180)]


class View(Output):
    """How much of a home someone sees, whatever their role."""

    model_config = ConfigDict(frozen=True)

    staff: bool = Field(False, description="Their access is that of the building's staff.")
    household: bool = Field(False, description="They are a resident, or were invited by one.")
    health_only: bool = Field(
        False,
        description="The home is let to others, so they see only its alerts, the health of its "
        "devices and its meter totals.",
    )
    device_ids: tuple[str, ...] | None = Field(None, description="The only devices that they see.")
    since: Time | None = Field(None, description="They see nothing that happened before it.")

    @property
    def since_s(self) -> float:
        return self.since.timestamp() if self.since else 0.0

    @property
    def side(self) -> Literal["household", "staff"]:
        """They get what is for this audience, and what is for all."""
        return "household" if self.household else "staff"

    @property
    def is_partial(self) -> bool:
        return self.health_only or self.device_ids is not None

    def shows(self, row: Any) -> bool:
        """For a device, or anything else in a home. A limited guest sees only their devices'."""
        if self.health_only and getattr(row, "household", False):
            return False
        if self.device_ids is None:
            return True
        return (row.device_id if hasattr(row, "device_id") else row.id) in self.device_ids


FULL_VIEW = View()


class HomeDetails(Output):
    id: str
    name: str
    timezone: str
    latitude: float | None
    longitude: float | None
    created_at: Time
    kind: HomeKind = "home"
    building_id: str | None = None
    let_since: Time | None = Field(None, description="The start of its tenancy, if it is let.")
    vacated_at: Time | None = Field(None, description="Its last move-out.")


class Home(HomeDetails, Editable):
    editable_fields = ("name", "timezone", "latitude", "longitude")

    role: Role = Field(description="Your role in it.")
    view: View = FULL_VIEW


class NewHome(Input):
    name: Name
    timezone: TimeZone = "UTC"
    latitude: Latitude | None = None
    longitude: Longitude | None = None


class HomePatch(Patch):
    name: Name = omitted()
    timezone: TimeZone = omitted()
    latitude: Latitude | None = None
    longitude: Longitude | None = None


class Room(Editable):
    editable_fields = ("name",)

    id: str
    home_id: str
    name: str


class NewRoom(Input):
    name: Name


class RoomPatch(Patch):
    name: Name = omitted()


class HomeChanged(Event):
    type: Literal["home"] = "home"
    home: HomeDetails


class RoomSaved(Event):
    type: Literal["room"] = "room"
    room: Room


class RoomRemoved(Event):
    type: Literal["room_removed"] = "room_removed"
    room_id: str


class MemberRemoved(Event):
    """Someone left, was removed, or reached their end date. What they set up here must stop."""

    type: Literal["member_removed"] = "member_removed"
    user_id: str
    household_guest: bool = unless_default(
        False, description="Only the household is told of these."
    )


class CreateHome(Write[Home]):
    home: NewHome


class ListHomes(Read[Page[Home]]):
    heeds_limits = True
    page: PageQuery
    kind: HomeKind = "home"
    building_id: Id | None = None
    search: Search = ""


class GetHome(Read[Home]):
    home_id: Id


class UpdateHome(Write[Home]):
    lane = "own"
    home_id: Id
    patch: HomePatch


class DeleteHome(Deletion[None]):
    lane = "slow"
    home_id: Id


class CreateRoom(Write[Room]):
    home_id: Id
    room: NewRoom


class ListRooms(Read[Page[Room]]):
    home_id: Id
    page: PageQuery


class GetRoom(Read[Room]):
    room_id: Id


class UpdateRoom(Write[Room]):
    room_id: Id
    patch: RoomPatch


class DeleteRoom(Deletion[None]):
    room_id: Id
