import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Any

from starlette.responses import StreamingResponse

from frontend_api.backend import Backend, Client, Paging
from frontend_api.routes import api_router
from smarthome_core.errors import NotFound
from smarthome_core.fields import Id
from smarthome_core.messages import tenancies as calls
from smarthome_core.messages.automations import ListAutomations
from smarthome_core.messages.base import Call, Page, PageQuery
from smarthome_core.messages.connections import GetConnectionLog
from smarthome_core.messages.devices import ListDevices
from smarthome_core.messages.notifications import ListNotifications
from smarthome_core.messages.scenes import ListScenes
from smarthome_core.messages.tenancies import MoveOutEffects, NewMoveOut, Tenancy
from smarthome_core.messages.timeline import GetTimeline, TimelineQuery

ITEMS_PER_CALL = 500

router = api_router("tenancies")

Listing = Callable[[PageQuery], Call[Any]]


class JsonFile(StreamingResponse):
    media_type = "application/json"


@router.get("/homes/{home_id}/tenancies")
async def list_tenancies(home_id: Id, page: Paging, backend: Backend) -> Page[Tenancy]:
    """Newest first. Only staff see those that have ended."""
    return await backend.forward(calls.ListTenancies(home_id=home_id, page=page))


@router.get("/homes/{home_id}/move-outs/preview")
async def preview_move_out(home_id: Id, backend: Backend) -> MoveOutEffects:
    """What a move-out would do now."""
    return await backend.forward(calls.PreviewMoveOut(home_id=home_id))


@router.post("/homes/{home_id}/move-outs", status_code=201)
async def move_out(home_id: Id, backend: Backend, body: NewMoveOut | None = None) -> Tenancy:
    """Ends the tenancy, for good.

    The household loses its access, and what it made is deleted. The tenancy's readings, timeline
    and notifications are erased, but for the readings of the owner's meters.
    """
    return await backend.forward(calls.MoveOut(home_id=home_id, move_out=body or NewMoveOut()))


@router.get("/homes/{home_id}/household-export", response_class=JsonFile, status_code=200)
async def export_household(home_id: Id, backend: Backend) -> JsonFile:
    """For a resident: the home's devices, scenes, automations, timeline and notifications.

    One JSON object, with each list as its own route gives it, and in `connection_logs` each
    device's log by its id. Readings are in the history's export.
    """
    file_name = await backend.call(calls.BeginHouseholdExport(home_id=home_id))
    lists: dict[str, Listing] = {
        "devices": lambda page: ListDevices(home_id=home_id, page=page),
        "scenes": lambda page: ListScenes(home_id=home_id, page=page),
        "automations": lambda page: ListAutomations(home_id=home_id, page=page),
        "timeline": lambda page: GetTimeline(home_id=home_id, query=TimelineQuery(**dict(page))),
        "notifications": lambda page: ListNotifications(home_id=home_id, page=page),
    }
    headers = {"Content-Disposition": f'attachment; filename="{file_name}"'}
    return JsonFile(_as_json(backend, lists), headers=headers)


async def _as_json(backend: Client, lists: dict[str, Listing]) -> AsyncIterator[str]:
    """An item to a line, and a page in memory at a time."""
    for position, (name, listing) in enumerate(lists.items()):
        yield f'{"," if position else "{"}\n"{name}": ['
        separator = "\n"
        async for items in backend.pages(listing, ITEMS_PER_CALL):
            yield separator + ",\n".join(each.model_dump_json() for each in items)
            separator = ",\n"
        yield "\n]"
    yield ',\n"connection_logs": {'
    separator = "\n"
    async for devices in backend.pages(lists["devices"], ITEMS_PER_CALL):
        for device in devices:
            with contextlib.suppress(NotFound):  # It has just been deleted.
                log = await backend.call(GetConnectionLog(device_id=device.id))
                yield f'{separator}"{device.id}": {log.model_dump_json()}'
                separator = ",\n"
    yield "\n}\n}\n"
