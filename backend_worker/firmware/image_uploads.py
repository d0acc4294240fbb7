"""An upload is a row without a checksum, which reserves its room and gathers chunks.

Nobody sees it until it is finished, so one that breaks off only has to be swept away.
"""

import sqlalchemy as sa

from backend_worker.db.tables.firmware import firmware_chunks, firmware_images
from backend_worker.firmware.images import (
    DELETE_IMAGE,
    IMAGES_OF_TYPE,
    USAGE,
    announce_image,
    present_firmware,
    quota_bytes,
    require_type,
)
from backend_worker.homes.access import Permission, authorize
from backend_worker.homes.fleet import fleet_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict, Invalid
from smarthome_core.ids import new_id
from smarthome_core.messages.firmware import (
    MAX_IMAGE_BYTES,
    AbandonUpload,
    BeginUpload,
    FinishUpload,
    Firmware,
    StoreChunk,
    Upload,
)

MAX_IMAGES_PER_ACCOUNT = 500

_OF_VERSION = IMAGES_OF_TYPE.where(firmware_images.c.version == sa.bindparam("version"))
_STORED_BYTES = sa.select(sa.func.sum(sa.func.length(firmware_chunks.c.content))).where(
    firmware_chunks.c.image_id == sa.bindparam("image_id")
)


@handles(BeginUpload)
async def begin_upload(work: UnitOfWork, request: Request[BeginUpload]) -> Upload:
    call, wanted = request.call, request.call.firmware
    fleet = await fleet_of(work, request.user)
    kind = await require_type(work, request.user, fleet, call.type_key)
    if kind and not kind.custom and kind.key in ("shelly", "mqtt"):
        reason = f"Devices of the type {kind.name} take no firmware from this server."
        raise Invalid(reason, code="no_firmware")
    place = {"home_id": fleet.home_id, "type": call.type_key, "version": wanted.version}
    if existing := await work.row(_OF_VERSION, **place):
        if call.size not in (None, existing.size):
            raise _version_exists()
        return Upload(firmware_id=existing.id, fleet_id=fleet.home_id, exists=True)
    size = MAX_IMAGE_BYTES if call.size is None else call.size
    await _check_quota(work, fleet.home_id, size)
    row = await work.insert(
        firmware_images,
        id=new_id(),
        notes=wanted.notes,
        signature=wanted.signature or None,
        size=size,
        created_at=work.now,
        **place,
    )
    return Upload(firmware_id=row.id, fleet_id=fleet.home_id)


@handles(StoreChunk)
async def store_chunk(work: UnitOfWork, request: Request[StoreChunk]) -> None:
    call = request.call
    await authorize(work, request.user, firmware_images, call.firmware_id, Permission.MANAGE)
    add = work.worker.database.upsert(firmware_chunks).on_conflict_do_nothing()
    await work.write(add, image_id=call.firmware_id, number=call.number, content=call.content)


@handles(FinishUpload)
async def finish_upload(work: UnitOfWork, request: Request[FinishUpload]) -> Firmware:
    call = request.call
    access = await authorize(
        work, request.user, firmware_images, call.firmware_id, Permission.MANAGE
    )
    upload = access.row
    place = {"home_id": access.home_id, "type": upload.type, "version": upload.version}
    if existing := await work.row(_OF_VERSION, **place):
        given = (call.sha256, call.firmware.notes, call.firmware.signature or None)
        if (existing.sha256, existing.notes, existing.signature) != given:
            raise _version_exists()
        if existing.id != upload.id:
            await work.write(DELETE_IMAGE, firmware_id=upload.id)
        return present_firmware(existing)
    if await work.value(_STORED_BYTES, image_id=upload.id) != call.size:
        raise Conflict("Part of the upload was lost. Send it again.", code="upload_incomplete")
    image = await work.update(firmware_images, upload.id, size=call.size, sha256=call.sha256)
    await announce_image(work, access, "uploaded")
    return present_firmware(image)


@handles(AbandonUpload)
async def abandon_upload(work: UnitOfWork, request: Request[AbandonUpload]) -> None:
    firmware_id = request.call.firmware_id
    access = await authorize(work, request.user, firmware_images, firmware_id, Permission.MANAGE)
    if access.row.sha256 is None:  # It may have been finished, and only the answer lost.
        await work.write(DELETE_IMAGE, firmware_id=firmware_id)


async def _check_quota(work: UnitOfWork, fleet_id: str, size: int) -> None:
    [usage] = await work.rows(USAGE, home_id=fleet_id)
    if usage.images >= MAX_IMAGES_PER_ACCOUNT:
        rule = f"An account may have {MAX_IMAGES_PER_ACCOUNT} firmware images."
    elif usage.bytes + size > quota_bytes(work):
        rule = (
            f"An account may store {work.settings.firmware_mib_per_account:,} MiB of firmware. "
            f"Yours takes {usage.bytes / 2**20:,.1f} MiB, and this needs {size / 2**20:,.1f} more."
        )
    else:
        return
    raise Conflict(f"{rule} Delete an image to add another.", code="limit_reached")


def _version_exists() -> Conflict:
    reason = "This type already has that version, with another file, notes or signature."
    return Conflict(reason, code="version_exists", field="version")
