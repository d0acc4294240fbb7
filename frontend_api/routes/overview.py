from frontend_api.backend import Backend, Paging
from frontend_api.routes import api_router
from smarthome_core.messages.base import Page
from smarthome_core.messages.overview import DeviceInNeed, ListDevicesInNeed

router = api_router("homes")


@router.get("/overview")
async def list_devices_in_need(page: Paging, backend: Backend) -> Page[DeviceInNeed]:
    """The devices, in all your homes, that are alarming, offline or low on battery.

    A page may be short and still have a `next`.
    """
    return await backend.forward(ListDevicesInNeed(page=page))
