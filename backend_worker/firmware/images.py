"""A maker's firmware images: listing and deleting them, and the room that they take."""

import sqlalchemy as sa

from backend_worker.db.tables.firmware import firmware_images
from backend_worker.db.tables.units import batches
from backend_worker.devices.type_catalog import types_of
from backend_worker.firmware.rollout_store import FIRMWARE_CHANGED, release_image
from backend_worker.homes.access import Access, Permission, authorize
from backend_worker.homes.audit import audit
from backend_worker.homes.fleet import find_fleet
from backend_worker.runtime.paging import all_where, as_model, page_of
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.device_types import DeviceType
from smarthome_core.errors import NotFound
from smarthome_core.messages.base import Page
from smarthome_core.messages.firmware import (
    DeleteFirmware,
    Firmware,
    FirmwareStorage,
    GetFirmware,
    GetFirmwareStorage,
    ListFirmware,
)

present_firmware = as_model(Firmware)

IS_COMPLETE = firmware_images.c.sha256.is_not(None)
_IN_FLEET = all_where(firmware_images.c.home_id).where(IS_COMPLETE)
IMAGES_OF_TYPE = _IN_FLEET.where(firmware_images.c.type == sa.bindparam("type"))
DELETE_IMAGE = firmware_images.delete().where(firmware_images.c.id == sa.bindparam("firmware_id"))
USAGE = sa.select(
    sa.func.count().label("images"),
    sa.cast(sa.func.coalesce(sa.func.sum(firmware_images.c.size), 0), sa.BigInteger).label("bytes"),
).where(firmware_images.c.home_id == sa.bindparam("home_id"))
_BATCH_OF_TYPE = all_where(batches.c.home_id).where(batches.c.type == sa.bindparam("type")).limit(1)


def no_such_image() -> NotFound:
    return NotFound("No such firmware image.")


def quota_bytes(work: UnitOfWork) -> int:
    return work.settings.firmware_mib_per_account * 2**20


async def authorize_image(
    work: UnitOfWork, user: Principal, firmware_id: str, permission: Permission
) -> Access:
    """An upload that has not finished is no image yet."""
    access = await authorize(work, user, firmware_images, firmware_id, permission)
    if access.row.sha256 is None:
        raise no_such_image()
    return access


async def require_type(
    work: UnitOfWork, user: Principal, fleet: Access | None, key: str
) -> DeviceType | None:
    """`None` for a deleted type that has left units or images behind, which still need it."""
    if found := (await types_of(work, user.id)).get(key):
        return found
    for traces in (_BATCH_OF_TYPE, IMAGES_OF_TYPE):
        if fleet and await work.row(traces, home_id=fleet.home_id, type=key):
            return None
    raise NotFound("No such device type.")


async def announce_image(work: UnitOfWork, access: Access, action: str) -> None:
    image = access.row
    work.emit(access.home_id, FIRMWARE_CHANGED)
    await audit(work, access, action, "firmware", image.id, f"{image.type} {image.version}")


@handles(ListFirmware)
async def list_firmware(work: UnitOfWork, request: Request[ListFirmware]) -> Page[Firmware]:
    key, page = request.call.type_key, request.call.page
    fleet = await find_fleet(work, request.user)
    if key:
        await require_type(work, request.user, fleet, key)
    if fleet is None:
        return Page(items=[])
    query, which = (IMAGES_OF_TYPE, {"type": key}) if key else (_IN_FLEET, {})
    return await page_of(
        work, query, page, present_firmware, newest_first=True, home_id=fleet.home_id, **which
    )


@handles(GetFirmware)
async def get_firmware(work: UnitOfWork, request: Request[GetFirmware]) -> Firmware:
    access = await authorize_image(work, request.user, request.call.firmware_id, Permission.VIEW)
    return present_firmware(access.row)


@handles(GetFirmwareStorage)
async def get_firmware_storage(
    work: UnitOfWork, request: Request[GetFirmwareStorage]
) -> FirmwareStorage:
    fleet = await find_fleet(work, request.user)
    used = (await work.rows(USAGE, home_id=fleet.home_id))[0].bytes if fleet else 0
    return FirmwareStorage(used_bytes=used, max_bytes=quota_bytes(work))


@handles(DeleteFirmware)
async def delete_firmware(work: UnitOfWork, request: Request[DeleteFirmware]) -> None:
    access = await authorize_image(work, request.user, request.call.firmware_id, Permission.MANAGE)
    await release_image(work, access.row.id)
    await work.write(DELETE_IMAGE, firmware_id=access.row.id)
    await announce_image(work, access, "deleted")
