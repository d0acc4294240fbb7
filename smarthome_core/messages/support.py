"""What a maker sees of the units that they have made: counts, and each one by its serial number."""

from typing import Annotated

from pydantic import Field, StringConstraints

from smarthome_core.fields import Id, Key, OneLine, Output, Storable
from smarthome_core.messages.base import Page, PageQuery, Read
from smarthome_core.messages.connections import Connection, DeviceClock, Refusal

MAX_VERSIONS = 200

Line = Annotated[str, StringConstraints(max_length=100), OneLine, Storable]


class UnitCounts(Output):
    units: int
    claimed: int
    online: int = Field(description="Claimed or not.")
    revoked: int = Field(description="Unclaimed, and of a revoked batch.")


class VersionCounts(UnitCounts):
    type: str
    type_name: str
    version: str | None = Field(description="Null for the units that have reported none.")


class Fleet(UnitCounts):
    id: str = Field(description="Its jobs, alerts and live view are under `/homes/{id}`.")
    versions: list[VersionCounts] = Field(
        description=f"By type and firmware version: the {MAX_VERSIONS} with the most units."
    )


class GetFleet(Read[Fleet]):
    lane = "slow"


class Unit(Output):
    serial: str
    batch_id: str
    type: str
    type_name: str
    firmware_version: str | None = Field(description="The last that it reported.")
    claimed: bool
    online: bool
    revoked: bool = Field(description="It is unclaimed, and its batch was revoked.")
    batch_revoked: bool = Field(description="If it is claimed, it works until its release.")
    line_device_id: str | None = Field(
        description="The device in your fleet, if it is on the test line."
    )


class UnitDetails(Unit):
    """With the connection log since its last claim or release, without addresses or values."""

    connections: list[Connection]
    refusals: list[Refusal]
    clock: DeviceClock | None


class UnitQuery(PageQuery):
    search: Line | None = Field(None, description="A part of the serial number.")
    batch_id: Id | None = None
    type: Key | None = None
    version: Line | None = Field(None, description="Empty for those that have reported none.")
    claimed: bool | None = None
    online: bool | None = None


class ListUnits(Read[Page[Unit]]):
    lane = "slow"
    query: UnitQuery


class GetUnit(Read[UnitDetails]):
    serial: Line
