"""Recorded readings."""

import datetime
from typing import Annotated, Self

from pydantic import ConfigDict, Field, model_validator

from smarthome_core.fields import GivenTime, Id, Input, Key, Output, Scalar, Time
from smarthome_core.messages.base import Page, PageQuery, Read, Write
from smarthome_core.messages.jobs import Job


class Period(Input):
    """Both ends are included. An end that is left out is open."""

    model_config = ConfigDict(serialize_by_alias=True)

    start: GivenTime | None = Field(None, alias="from")
    end: GivenTime | None = Field(None, alias="to")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError("`from` is later than `to`")
        return self


class HistoryQuery(Period, PageQuery):
    limit: int = Field(1000, ge=1, le=1000)
    property: Key
    step_s: int | None = Field(
        None, ge=1, le=366 * 86400, description="Summarise each span of this many seconds."
    )


class Point(Output):
    ts: Time
    value: Scalar = Field(description="With a step, the mean; true counts as 1 and false as 0.")
    min: float | None = Field(None, exclude_if=lambda value: value is None)
    max: float | None = Field(None, exclude_if=lambda value: value is None)


Day = Annotated[datetime.date, Field(ge=datetime.date(1971, 1, 1), le=datetime.date(2999, 12, 31))]


class EnergyQuery(Input):
    """Days in the home's time zone. Both ends are included."""

    model_config = ConfigDict(serialize_by_alias=True)

    property: Key | None = Field(None, description="Default: the device's first energy meter.")
    first: Day | None = Field(None, alias="from", description="Default: 29 days before `to`.")
    last: Day | None = Field(None, alias="to", description="Default: today.")
    limit: int = Field(100, ge=1, le=1000)
    cursor: Day | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.first and self.last and self.first > self.last:
            raise ValueError("`from` is later than `to`")
        return self


class EnergyDay(Output):
    date: datetime.date
    value: float = Field(description="What the meter counted on that day.")
    unit: str | None
    estimated: bool = Field(
        description="Readings around a midnight were over an hour apart, so what the meter "
        "counted between them was shared out by time."
    )


class GetEnergy(Read[Page[EnergyDay]]):
    lane = "slow"
    device_id: Id
    query: EnergyQuery


class GetHistory(Read[Page[Point]]):
    device_id: Id
    query: HistoryQuery

    @property
    def is_slow(self) -> bool:
        return self.query.step_s is not None


class StartExport(Write[Job]):
    scope = "control"
    home_id: Id
    period: Period
