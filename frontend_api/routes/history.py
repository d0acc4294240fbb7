from typing import Annotated

from fastapi import Query

from frontend_api.backend import Backend
from frontend_api.routes import api_router
from smarthome_core.fields import Id
from smarthome_core.messages import history
from smarthome_core.messages.base import Page
from smarthome_core.messages.history import EnergyDay, EnergyQuery, HistoryQuery, Period, Point
from smarthome_core.messages.jobs import Job

router = api_router("history")


@router.get("/devices/{device_id}/history")
async def get_history(
    device_id: Id, query: Annotated[HistoryQuery, Query()], backend: Backend
) -> Page[Point]:
    """Oldest first. A step without readings is left out."""
    return await backend.forward(history.GetHistory(device_id=device_id, query=query))


@router.get("/devices/{device_id}/energy")
async def get_energy(
    device_id: Id, query: Annotated[EnergyQuery, Query()], backend: Backend
) -> Page[EnergyDay]:
    """Use per local day, oldest first. A meter that starts again from zero loses nothing.

    Days before the first reading and after the last are left out. Follow `next` to the end.
    """
    return await backend.forward(history.GetEnergy(device_id=device_id, query=query))


@router.post("/homes/{home_id}/exports", status_code=202)
async def start_export(home_id: Id, backend: Backend, body: Period | None = None) -> Job:
    """Starts a job that writes the home's history as CSV."""
    return await backend.forward(history.StartExport(home_id=home_id, period=body or Period()))
