"""Removes what deleted images and broken uploads leave behind, a little at a time."""

import sqlalchemy as sa

from backend_worker.db.tables.firmware import firmware_chunks, firmware_images
from backend_worker.firmware.images import IS_COMPLETE
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.firmware import MAX_UPLOAD_S

SWEEP_AFTER_S = MAX_UPLOAD_S + 60
CHUNKS_PER_STEP = 8

_chunk = firmware_chunks.c
# A literal, or the partial index would not be used.
_IS_FIRST = _chunk.number == sa.literal_column("0")
_DELETED_IMAGE = (
    sa.select(_chunk.image_id)
    .where(_IS_FIRST, ~sa.exists().where(firmware_images.c.id == _chunk.image_id))
    .limit(1)
)


@periodic(every_s=300)
async def sweep_unfinished_uploads(work: UnitOfWork) -> bool:
    """Those whose web replica died."""
    is_stale = ~IS_COMPLETE & (firmware_images.c.created_at < work.now - SWEEP_AFTER_S)
    return await delete_some(work, firmware_images, is_stale)


@periodic(every_s=3)
async def purge_chunks(work: UnitOfWork) -> bool:
    if (image_id := await work.value(_DELETED_IMAGE)) is None:
        return False
    await work.worker.yield_to_calls()
    is_its = _chunk.image_id == image_id
    # The first chunk goes last, since the others are found by it.
    if not await delete_some(work, firmware_chunks, is_its & ~_IS_FIRST, CHUNKS_PER_STEP):
        await work.write(firmware_chunks.delete().where(is_its))
    return True
