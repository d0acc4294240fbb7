"""Firmware images. Their bytes cross the bus a chunk at a time."""

from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from smarthome_core.fields import BINARY_AS_BASE64, Id, Input, Key, OneLine, Output, Storable, Time
from smarthome_core.messages.base import Call, Deletion, Page, PageQuery, Read, Write
from smarthome_core.messages.firmware_reports import Version

MAX_IMAGE_BYTES = 32 * 2**20
CHUNK_BYTES = 256 * 2**10
"""Stored images are cut at this size, so changing it takes a migration."""
MAX_UPLOAD_S = 3600
IMAGES_PATH = "/api/v1/firmware/"


def image_path(firmware_id: str) -> str:
    """Where a device downloads it, on the app's port or the gateway's."""
    return f"{IMAGES_PATH}{firmware_id}/image"


class Firmware(Output):
    id: str
    type: str
    version: str
    notes: str
    signature: str | None
    size: int
    sha256: str
    created_at: Time


class NewFirmware(Input):
    version: Version = Field(description="Exactly what a device reports when it runs this image.")
    notes: Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000), Storable] = (
        Field("", description="What has changed. A device's owners see it.")
    )
    signature: Annotated[str, StringConstraints(max_length=2048), OneLine] = Field(
        "", description="Passed on to devices as it is. The server does not check it."
    )


class FirmwareStorage(Output):
    used_bytes: int
    """Uploads under way count too."""
    max_bytes: int
    max_image_bytes: int = MAX_IMAGE_BYTES


class Upload(BaseModel):
    firmware_id: str
    fleet_id: str
    exists: bool = False
    """The version has an image already. Nothing is stored, and the two are only compared."""


class BeginUpload(Write[Upload]):
    lane = "own"
    type_key: Key
    firmware: NewFirmware
    size: int | None
    """`None` if the sender does not say."""


class StoreChunk(Write[None]):
    model_config = BINARY_AS_BASE64
    lane = "slow"
    deduplicated = False
    firmware_id: Id
    number: int
    content: bytes


class FinishUpload(Write[Firmware]):
    lane = "own"
    firmware_id: Id
    firmware: NewFirmware
    size: int
    sha256: str


class AbandonUpload(Deletion[None]):
    lane = "own"
    firmware_id: Id


class ListFirmware(Read[Page[Firmware]]):
    type_key: Key | None = None
    page: PageQuery


class GetFirmware(Read[Firmware]):
    firmware_id: Id


class GetFirmwareStorage(Read[FirmwareStorage]):
    pass


class DeleteFirmware(Deletion[None]):
    lane = "own"
    firmware_id: Id


class Image(BaseModel):
    """What a download needs to know."""

    id: str
    fleet_id: str
    type: str
    version: str
    size: int
    sha256: str


class OpenImage(Read[Image]):
    firmware_id: Id


class OpenImageAsDevice(Call[Image]):
    """The token in its context is a device's."""

    firmware_id: Id


class Chunk(BaseModel):
    model_config = BINARY_AS_BASE64
    content: bytes


class GetChunk(Call[Chunk]):
    """A web replica's own call, on behalf of all who have opened the image."""

    lane = "slow"
    firmware_id: Id
    number: int
