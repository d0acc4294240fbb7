"""Who may download an image, and its chunks for the web replicas."""

import asyncio

import sqlalchemy as sa

from backend_worker.accounts.credentials import hash_token
from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.firmware import firmware_chunks, firmware_images
from backend_worker.db.tables.units import batches, units
from backend_worker.devices.records import token_refused
from backend_worker.firmware.audience import is_makers_own, is_unit_of
from backend_worker.firmware.images import IS_COMPLETE, authorize_image, no_such_image
from backend_worker.homes.access import Permission
from backend_worker.runtime.registry import Request, handles, handles_many
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import PlatformError
from smarthome_core.messages.firmware import Chunk, GetChunk, Image, OpenImage, OpenImageAsDevice

_image = firmware_images.c
_IS_WANTED = among(_image.id) & IS_COMPLETE
_IS_FOR_DEVICE = is_unit_of(_image.home_id, _image.type) | is_makers_own(
    _image.home_id, _image.type
)
_IS_FOR_UNIT = (_image.home_id == units.c.home_id) & (_image.type == units.c.type)
# Both give a row for each token that works, with each of the wanted images that is for it.
_OF_DEVICES = (
    sa.select(devices.c.token_hash, firmware_images)
    .outerjoin_from(devices, firmware_images, _IS_WANTED & _IS_FOR_DEVICE)
    .where(among(devices.c.token_hash, "hashes"))
)
# A unit that has just been released is no device until it connects again.
_OF_UNITS = (
    sa.select(units.c.token_hash, firmware_images)
    .join_from(units, batches)
    .outerjoin(firmware_images, _IS_WANTED & _IS_FOR_UNIT)
    .where(among(units.c.token_hash, "hashes"), batches.c.revoked_at.is_(None))
)
_CHUNK = sa.select(firmware_chunks.c.content).where(
    firmware_chunks.c.image_id == sa.bindparam("image_id"),
    firmware_chunks.c.number == sa.bindparam("number"),
    sa.exists().where(_image.id == firmware_chunks.c.image_id),  # Chunks outlast it for a while.
)


@handles(OpenImage)
async def open_image(work: UnitOfWork, request: Request[OpenImage]) -> Image:
    access = await authorize_image(work, request.user, request.call.firmware_id, Permission.VIEW)
    return _present(access.row)


@handles_many(OpenImageAsDevice)
async def open_images_as_devices(
    work: UnitOfWork, requests: list[Request[OpenImageAsDevice]]
) -> list[Image | PlatformError]:
    wanted = [(hash_token(each.context.token or ""), each.call.firmware_id) for each in requests]
    asked = {"hashes": {each for each, _ in wanted}, "ids": {each for _, each in wanted}}
    of_devices, of_units = await asyncio.gather(
        work.rows(_OF_DEVICES, now=work.now, **asked), work.rows(_OF_UNITS, **asked)
    )
    found = {(row.token_hash, row.id): row for row in (*of_devices, *of_units)}
    known = {token_hash for token_hash, _ in found}

    def outcome(token_hash: str, firmware_id: str) -> Image | PlatformError:
        if row := found.get((token_hash, firmware_id)):
            return _present(row)
        return no_such_image() if token_hash in known else token_refused()

    return [outcome(*each) for each in wanted]


@handles(GetChunk)
async def get_chunk(work: UnitOfWork, request: Request[GetChunk]) -> Chunk:
    call = request.call
    content = await work.value(_CHUNK, image_id=call.firmware_id, number=call.number)
    if content is None:
        raise no_such_image()
    return Chunk(content=content)


def _present(row: Row) -> Image:
    return Image(fleet_id=row.home_id, **row._asdict())
