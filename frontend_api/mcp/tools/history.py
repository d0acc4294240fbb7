from datetime import timedelta
from typing import Literal

from pydantic import Field

from frontend_api.mcp.lookup import Lookup, instant, local, now_in, require_whole
from frontend_api.mcp.naming import Named, Unclear, pick
from frontend_api.mcp.tools import (
    Answer,
    DeviceName,
    InHome,
    LocalEnd,
    LocalTime,
    Said,
    present,
    tool,
)
from smarthome_core.device_types import Property
from smarthome_core.errors import Invalid
from smarthome_core.messages.energy import EnergyStep, GetHomeEnergy, HomeEnergyQuery
from smarthome_core.messages.history import (
    CalendarStep,
    Day,
    EnergyQuery,
    GetEnergy,
    GetHistory,
    HistoryQuery,
)

MAX_POINTS = 200
_NO_MAIN_METER = (
    "This home has no main meter, so `use` and `cost` are only of the `meters` that are listed. "
    "The whole home uses more."
)


class HistoryWanted(InHome):
    device: DeviceName
    property: Said = Field(description="Such as `temperature`, `on` or `power`.")
    start: LocalTime | None = Field(
        None, alias="from", description="Such as 2030-01-31T18:00. Default: a day before `to`."
    )
    end: LocalEnd | None = Field(
        None, alias="to", description="A time, or a whole day. Default: now."
    )
    step: Literal["raw", CalendarStep] | None = Field(
        None, description="Default: each reading if they are few, or else a step that fits."
    )


@tool("reads")
async def get_history(lookup: Lookup, given: HistoryWanted) -> Answer:
    """Gives the past values of one property of a device, oldest first.

    A value holds until the next one. With a step, `value` is the mean over that time,
    where true counts as 1 and false as 0. For electricity that was used, take `get_energy`.
    """
    found = await lookup.device(given.device, given.home)
    device, home = found.device, found.home
    described = _property(given.property, [*device.properties, *device.hidden_properties])
    end = instant(given.end, home) if given.end else now_in(home)
    start = instant(given.start, home) if given.start else end - timedelta(days=1)

    def history(step: str) -> GetHistory:
        # An open end takes in the readings of a device whose clock is a little ahead.
        query = {
            "property": described.key,
            "from": start,
            "to": end if given.end else None,
            "step": None if step == "raw" else step,
            "limit": MAX_POINTS,
        }
        return GetHistory(device_id=device.id, query=HistoryQuery.model_validate(query))

    step: str = given.step or "raw"
    page = await lookup.call(history(step))
    if page.next and not given.step and described.kind in ("number", "boolean"):
        step = _step_for(end - start)
        page = await lookup.call(history(step))
    return present(
        device=device.name,
        property=described.key,
        unit=described.unit,
        step=step,
        points=[each.model_dump() | {"ts": local(each.ts, home)} for each in page.items],
        cut_short=page.next and "There is more. Ask again from the last `ts`.",
    )


def _property(said: str, properties: list[Property]) -> Property:
    """By its key before its label: a plug's `on` is labelled Power."""
    named = [Named(each, each.key.lower(), each.label) for each in properties]
    try:
        return pick("property", said.lower(), named)
    except Unclear:
        known = ", ".join(each.key for each in properties) or "none"
        reason = f"must be one of this device's (it has: {known})"
        raise Invalid(reason, code="unknown_property", field="property") from None


def _step_for(span: timedelta) -> CalendarStep:
    if span < timedelta(hours=MAX_POINTS - 1):
        return "hour"
    return "day" if span < timedelta(days=MAX_POINTS - 1) else "month"


class EnergyWanted(InHome):
    device: DeviceName | None = Field(None, description="One device. Default: the whole home.")
    property: Said | None = Field(None, description="Which meter, if the device has several.")
    first: Day | None = Field(
        None, alias="from", description="A day, such as 2030-01-31. Default: the 1st of the month."
    )
    last: Day | None = Field(None, alias="to", description="Included. Default: today.")
    step: EnergyStep = Field("day", description="For a whole home. A device's use is by the day.")


@tool("reads")
async def get_energy(lookup: Lookup, given: EnergyWanted) -> Answer:
    """Gives a home's electricity use and cost, by period and by meter, or one device's use.

    It covers at most 366 days. What is not known is left out, and is not zero. Tell the person if
    a figure is `estimated` or `incomplete`. A meter's `role` is `main` if it measures the whole
    home, and `sub` if a part. `rest` is what no such part explains. `unpriced`: a price is missing.
    """
    if given.device:
        return await _of_device(lookup, given, given.device)
    home = await lookup.home(given.home)
    require_whole("energy but that of one `device`", [home])
    last = given.last or now_in(home).date()
    first = given.first or last.replace(day=1)
    query = HomeEnergyQuery.model_validate({"from": first, "to": last, "step": given.step})
    energy = await lookup.call(GetHomeEnergy(home_id=home.id, query=query))
    told = {"name", "role", "counted", "cost"}
    has_main = any(each.role == "main" for each in energy.meters)
    return {
        **present(home=home.name, note=None if has_main else _NO_MAIN_METER),
        **energy.model_dump(mode="json", exclude_none=True, exclude={"meters"}),
        "meters": [each.model_dump(include=told, exclude_none=True) for each in energy.meters],
    }


async def _of_device(lookup: Lookup, given: EnergyWanted, name: str) -> Answer:
    found = await lookup.device(name, given.home)
    meters = [each for each in found.device.properties if each.is_meter]
    if not meters:
        raise Invalid(f"“{found.device.name}” does not measure what it uses.", code="no_meter")
    usual = min(meters, key=lambda each: each.meaning != "energy")
    meter = _property(given.property, meters) if given.property else usual
    last = given.last or now_in(found.home).date()
    query = {
        "property": meter.key,
        "from": given.first or last.replace(day=1),
        "to": last,
        "limit": 366,
    }
    page = await lookup.call(
        GetEnergy(device_id=found.device.id, query=EnergyQuery.model_validate(query))
    )
    days = page.items
    return present(
        device=found.device.name,
        property=meter.key,
        other_meters=[each.key for each in meters if each is not meter] or None,
        note="It counts from the meter's first reading to its latest, so a day may be partial.",
        unit=days[0].unit if days else None,
        total=round(sum(each.value for each in days), 6) if days and not page.next else None,
        days=[each.model_dump(include={"date", "value", "estimated"}) for each in days],
        cut_short=page.next and f"There is more. Ask again from {page.next}.",
    )
