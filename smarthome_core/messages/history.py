"""Recorded readings."""

from typing import Self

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


class GetHistory(Read[Page[Point]]):
    device_id: Id
    query: HistoryQuery


class StartExport(Write[Job]):
    scope = "control"
    home_id: Id
    period: Period
