from typing import Annotated

from fastapi import Query

from frontend_api.backend import Backend
from frontend_api.routes import api_router
from smarthome_core.fields import Id
from smarthome_core.messages import support
from smarthome_core.messages.base import Page
from smarthome_core.messages.connections import ConnectionLog, GetConnectionLog

router = api_router("support")


@router.get("/fleet")
async def get_fleet(backend: Backend) -> support.Fleet:
    """The units of all your batches, counted. The first call gives your account its fleet."""
    return await backend.forward(support.GetFleet())


@router.get("/units")
async def list_units(
    query: Annotated[support.UnitQuery, Query()], backend: Backend
) -> Page[support.Unit]:
    """The units of all your batches, oldest first."""
    return await backend.forward(support.ListUnits(query=query))


@router.get("/units/{serial}")
async def get_unit(serial: support.Line, backend: Backend) -> support.UnitDetails:
    """One of your units and its connection log. It tells nothing of the home that has it."""
    return await backend.forward(support.GetUnit(serial=serial))


@router.get("/devices/{device_id}/connections")
async def get_connection_log(device_id: Id, backend: Backend) -> ConnectionLog:
    """Its last connections and why they ended, what it sent that was refused, and its clock."""
    return await backend.forward(GetConnectionLog(device_id=device_id))
