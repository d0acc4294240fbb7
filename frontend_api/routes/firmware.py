from typing import Annotated, Any

from fastapi import Query, Request
from starlette.responses import Response

from frontend_api.backend import Backend, Paging
from frontend_api.firmware.downloads import ImageResponse
from frontend_api.firmware.uploads import receive_image
from frontend_api.routes import api_router
from smarthome_core.fields import Id, Key
from smarthome_core.messages import firmware
from smarthome_core.messages.base import Page
from smarthome_core.messages.firmware import Firmware

USER_TOKEN_PREFIX = "shu_"

router = api_router("firmware")

_BYTES = {"content": {ImageResponse.media_type: {"schema": {"type": "string", "format": "binary"}}}}
_DOWNLOAD: dict[int | str, dict[str, Any]] = {
    200: {"description": "The image.", **_BYTES},
    206: {"description": "The part that `Range` asked for.", **_BYTES},
}


@router.post(
    "/device-types/{type_key}/firmware",
    status_code=201,
    openapi_extra={"requestBody": {"required": True, **_BYTES}},
)
async def upload_firmware(
    type_key: Key,
    details: Annotated[firmware.NewFirmware, Query()],
    request: Request,
    backend: Backend,
) -> Firmware:
    """The body is the image, of up to 32 MiB. The same upload again gets the same answer."""
    return await receive_image(request, backend, type_key, details)


@router.get("/device-types/{type_key}/firmware")
async def list_firmware_of_type(type_key: Key, page: Paging, backend: Backend) -> Page[Firmware]:
    """Newest first."""
    return await backend.forward(firmware.ListFirmware(type_key=type_key, page=page))


@router.get("/firmware")
async def list_firmware(page: Paging, backend: Backend) -> Page[Firmware]:
    """Your images of every type, newest first."""
    return await backend.forward(firmware.ListFirmware(page=page))


@router.get("/fleet/storage")
async def get_firmware_storage(backend: Backend) -> firmware.FirmwareStorage:
    return await backend.forward(firmware.GetFirmwareStorage())


@router.get("/firmware/{firmware_id}")
async def get_firmware(firmware_id: Id, backend: Backend) -> Firmware:
    return await backend.forward(firmware.GetFirmware(firmware_id=firmware_id))


@router.delete("/firmware/{firmware_id}", status_code=204)
async def delete_firmware(firmware_id: Id, backend: Backend) -> None:
    """Devices that run it are not affected. It is refused while a roll-out needs the image."""
    await backend.call(firmware.DeleteFirmware(firmware_id=firmware_id))


@router.get("/firmware/{firmware_id}/image", response_class=Response, responses=_DOWNLOAD)
async def download_firmware(firmware_id: Id, request: Request, backend: Backend) -> Response:
    """For its maker, or with the token of a device that it is for. Takes one `Range` of bytes."""
    token, downloads = backend.context.token or "", backend.replica.downloads
    if token.startswith(USER_TOKEN_PREFIX):
        image = await backend.call(firmware.OpenImage(firmware_id=firmware_id))
    else:
        opening = firmware.OpenImageAsDevice(firmware_id=firmware_id)
        image = await backend.call_through(downloads.checking, opening)
    return ImageResponse(downloads, image, token, request.headers)
