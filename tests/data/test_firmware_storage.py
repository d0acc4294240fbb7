"""The room that firmware takes, and how it is won back."""

import pytest
import sqlalchemy as sa

from backend_worker.db.tables.firmware import firmware_chunks
from backend_worker.firmware import image_uploads
from backend_worker.firmware.image_purge import (
    CHUNKS_PER_STEP,
    SWEEP_AFTER_S,
    purge_chunks,
    sweep_unfinished_uploads,
)
from smarthome_core.errors import Conflict, NotFound
from smarthome_core.messages import firmware

pytestmark = pytest.mark.only_on("embedded", "cluster")


async def begin(harness, version, size, chunks=0):
    details = {"version": version}
    upload = await harness.call(firmware.BeginUpload(type_key="plug", firmware=details, size=size))
    for number in range(chunks):
        await harness.call(
            firmware.StoreChunk(firmware_id=upload.firmware_id, number=number, content=b"x")
        )
    return firmware.FinishUpload(
        firmware_id=upload.firmware_id, firmware=details, size=size or 0, sha256="0"
    )


async def chunks_after_cleaning(harness):
    """How many are left after each step."""
    counts = []
    for step in (sweep_unfinished_uploads, purge_chunks):
        has_more = True
        while has_more:
            async with harness.workers[0].work() as work:
                has_more = await step(work)
                counts.append(await work.value(sa.select(sa.func.count(firmware_chunks.c.number))))
    return sorted(set(counts), reverse=True)


async def test_what_is_deleted_or_never_finished_goes_in_small_steps(harness):
    many = 2 * CHUNKS_PER_STEP + 1
    kept = await harness.call(await begin(harness, "kept", many, chunks=many))
    unfinished = await begin(harness, "unfinished", 3, chunks=2)
    with pytest.raises(Conflict, match="Part of the upload was lost"):
        await harness.call(unfinished)
    for call in (firmware.GetFirmware, firmware.OpenImage, firmware.DeleteFirmware):
        with pytest.raises(NotFound):
            await harness.call(call(firmware_id=unfinished.firmware_id))
    await harness.call(firmware.AbandonUpload(firmware_id=kept.id))
    assert await chunks_after_cleaning(harness) == [many + 2]

    harness.now += SWEEP_AFTER_S + 1
    assert (await chunks_after_cleaning(harness))[-1] == many
    await harness.call(firmware.DeleteFirmware(firmware_id=kept.id))
    assert await chunks_after_cleaning(harness) == [many, CHUNKS_PER_STEP + 1, 1, 0]


async def test_uploads_under_way_count_towards_an_accounts_limits(harness, monkeypatch):
    harness.settings.firmware_mib_per_account = 1
    with pytest.raises(Conflict, match=r"this needs 32\.0 more"):
        await begin(harness, "of unknown size", None)
    await harness.call(await begin(harness, "1", 1, chunks=1))
    rest = await begin(harness, "2", 2**20 - 1)
    with pytest.raises(Conflict, match="may store 1 MiB"):
        await begin(harness, "3", 1)
    await harness.call(firmware.AbandonUpload(firmware_id=rest.firmware_id))
    await begin(harness, "3", 1)
    monkeypatch.setattr(image_uploads, "MAX_IMAGES_PER_ACCOUNT", 2)
    with pytest.raises(Conflict, match="may have 2 firmware images"):
        await begin(harness, "4", 1)
