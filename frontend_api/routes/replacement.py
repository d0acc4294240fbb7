from frontend_api.backend import Backend
from frontend_api.routes import api_router
from smarthome_core.fields import Id
from smarthome_core.messages.devices import Device
from smarthome_core.messages.replacement import ReplaceHardware, Replacement

router = api_router("devices")


@router.post("/devices/{device_id}/replacement")
async def replace_hardware(device_id: Id, body: Replacement, backend: Backend) -> Device:
    """Moves a hub's child onto newly paired hardware. Its id, name, room, rules and history stay.

    A device with a token of its own needs only a new token.
    """
    return await backend.forward(ReplaceHardware(device_id=device_id, replacement=body))
