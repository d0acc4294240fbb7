from frontend_api.backend import Backend
from frontend_api.routes import api_router
from smarthome_core.device_types import DeviceType
from smarthome_core.fields import Key
from smarthome_core.messages import custom_types

router = api_router("devices")


@router.post("/device-types", status_code=201)
async def create_device_type(body: custom_types.NewDeviceType, backend: Backend) -> DeviceType:
    """It belongs to your account, and you can use it in every home that you manage."""
    return await backend.forward(custom_types.CreateDeviceType(type=body))


@router.get("/device-types/{type_key}")
async def get_device_type(type_key: Key, backend: Backend) -> DeviceType:
    return await backend.forward(custom_types.GetDeviceType(key=type_key))


@router.put("/device-types/{type_key}")
async def redefine_device_type(
    type_key: Key, body: custom_types.TypeDefinition, backend: Backend
) -> custom_types.RedefinedDeviceType:
    """Its devices change with it. While it has any, no property can go or change its kind."""
    return await backend.forward(custom_types.RedefineDeviceType(key=type_key, definition=body))


@router.delete("/device-types/{type_key}", status_code=204)
async def delete_device_type(type_key: Key, backend: Backend) -> None:
    """Its devices keep their properties, and go on working."""
    await backend.call(custom_types.DeleteDeviceType(key=type_key))
