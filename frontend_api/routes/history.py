from typing import Annotated

from fastapi import Query

from frontend_api.backend import Backend, Paging
from frontend_api.routes import api_router
from smarthome_core.fields import Id
from smarthome_core.messages import history
from smarthome_core.messages.base import Page
from smarthome_core.messages.history import (
    EnergyDay,
    EnergyQuery,
    HistoryQuery,
    NewExport,
    Point,
    ReadingToStrike,
    StruckReading,
)
from smarthome_core.messages.jobs import Job

router = api_router("history")


@router.get("/devices/{device_id}/history")
async def get_history(
    device_id: Id, query: Annotated[HistoryQuery, Query()], backend: Backend
) -> Page[Point]:
    """Oldest first. Follow `next` to the end.

    In a summary a value holds until the next one, except while the device is offline. A step in
    which no value held is left out.
    """
    return await backend.forward(history.GetHistory(device_id=device_id, query=query))


@router.get("/devices/{device_id}/energy")
async def get_energy(
    device_id: Id, query: Annotated[EnergyQuery, Query()], backend: Backend
) -> Page[EnergyDay]:
    """Use per local day, oldest first, allowing for resets, glitches and new hardware.

    Days before the first reading and after the last are left out. Follow `next` to the end.
    """
    return await backend.forward(history.GetEnergy(device_id=device_id, query=query))


@router.post("/devices/{device_id}/struck-readings", status_code=201)
async def strike_reading(device_id: Id, body: ReadingToStrike, backend: Backend) -> StruckReading:
    """Strikes out a wrong reading. If it is the current value, the one before takes its place."""
    return await backend.forward(history.StrikeReading(device_id=device_id, reading=body))


@router.get("/devices/{device_id}/struck-readings")
async def list_struck_readings(
    device_id: Id, page: Paging, backend: Backend
) -> Page[StruckReading]:
    """The one that was struck out last comes first."""
    return await backend.forward(history.ListStruckReadings(device_id=device_id, page=page))


@router.delete("/struck-readings/{struck_reading_id}", status_code=204)
async def restore_reading(struck_reading_id: Id, backend: Backend) -> None:
    """Makes the reading count again."""
    await backend.call(history.RestoreReading(struck_reading_id=struck_reading_id))


@router.post("/homes/{home_id}/exports", status_code=202)
async def start_export(home_id: Id, backend: Backend, body: NewExport | None = None) -> Job:
    """Starts a job that writes the home's history as CSV."""
    return await backend.forward(history.StartExport(home_id=home_id, period=body or NewExport()))
