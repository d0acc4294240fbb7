"""What needs attention, across all of a user's homes."""

from typing import Literal

from pydantic import Field

from smarthome_core.fields import Id, Output, Time
from smarthome_core.messages.base import Page, PageQuery, Read
from smarthome_core.messages.homes import Home, HomeKind, Search

LOW_BATTERY_PERCENT = 20

Concern = Literal["alarm", "offline", "battery_low"]


class DeviceInNeed(Output):
    id: str
    name: str
    type: str
    home_id: str
    home_name: str
    room_name: str | None
    concerns: list[Concern] = Field(description="The most urgent first.")
    alarms: list[str] = Field(description="The keys of the alarm properties that are true.")
    battery: float | None = Field(description="In percent.")
    last_seen: Time | None = Field(
        description="Null if it has never connected, or if you see only a part of its home."
    )


class HomeStatus(Home):
    """A home, with counts of those of its devices and alerts that you may see."""

    building_name: str | None
    devices: int
    alarming: int = Field(description="With a household's own, if you get their alerts.")
    offline: int
    battery_low: int
    alerts: int = Field(description="Those that have not cleared.")


class SearchQuery(PageQuery):
    search: Search = Field("", description="Words that must all occur. Case and accents aside.")


class HomeQuery(SearchQuery):
    building_id: Id | None = None
    kind: HomeKind = "home"


class ConcernQuery(SearchQuery):
    concern: Concern | None = None


class OverviewQuery(ConcernQuery):
    building_id: Id | None = Field(None, description="Only this building and its homes.")


class ListDevicesInNeed(Read[Page[DeviceInNeed]]):
    heeds_limits = True
    lane = "slow"
    page: PageQuery
    concern: Concern | None = None
    search: Search = ""
    building_id: Id | None = None


class ListHomeStatuses(Read[Page[HomeStatus]]):
    heeds_limits = True
    lane = "slow"
    query: OverviewQuery
