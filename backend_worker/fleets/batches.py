"""Reading, labelling, revoking and deleting batches, and ending their testing."""

import math
from collections.abc import Sequence

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.encryption import ColumnCipher
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.jobs import jobs
from backend_worker.db.tables.units import batches, units
from backend_worker.devices.batch_changes import UNITS_WITH_DEVICES
from backend_worker.devices.removal import delete_devices
from backend_worker.fleets.codes import normal_serial, serial_for
from backend_worker.homes.access import Permission, authorize
from backend_worker.homes.audit import audit
from backend_worker.homes.fleet import find_fleet
from backend_worker.homes.waiting import waiting_home_id
from backend_worker.jobs.results import KEEP_FINISHED_S
from backend_worker.runtime.paging import Selection, all_where, joined_page_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict, NotFound
from smarthome_core.messages.base import Page
from smarthome_core.messages.batches import (
    LABELS_PER_PAGE,
    Batch,
    BatchStatus,
    DeleteBatch,
    EndTesting,
    GetBatch,
    GetLabels,
    Label,
    Labels,
    ListBatches,
    RevokeBatch,
)

DISCONNECTED_AT_ONCE = 200

_CLAIMED = (
    sa.select(units.c.batch_id, sa.func.count().label("claimed"))
    .select_from(UNITS_WITH_DEVICES)
    .where(among(units.c.batch_id), devices.c.claimed)
    .group_by(units.c.batch_id)
)
_UNCLAIMED = (
    sa.select(devices.c.id, devices.c.home_id)
    .select_from(UNITS_WITH_DEVICES)
    .where(units.c.batch_id == sa.bindparam("batch_id"), ~devices.c.claimed)
    .limit(sa.bindparam("limit"))
)
_ON_THE_LINE = _UNCLAIMED.where(devices.c.home_id == units.c.home_id)
_JOBS = sa.select(*jobs.c["id", "status", "finished_at"]).where(among(jobs.c.id))
_CODES = (
    sa.select(*units.c["serial", "code"])
    .where(among(units.c.serial), units.c.batch_id == sa.bindparam("batch_id"))
    .order_by(units.c.serial)
)


@handles(ListBatches)
async def list_batches(work: UnitOfWork, request: Request[ListBatches]) -> Page[Batch]:
    if (fleet := await find_fleet(work, request.user)) is None:
        return Page(items=[])
    theirs, page = all_where(batches.c.home_id), request.call.page
    return await joined_page_of(
        work, theirs, page, _present, newest_first=True, home_id=fleet.home_id
    )


@handles(GetBatch)
async def get_batch(work: UnitOfWork, request: Request[GetBatch]) -> Batch:
    access = await authorize(work, request.user, batches, request.call.id, Permission.VIEW)
    return (await _present(work, [access.row]))[0]


@handles(GetLabels)
async def get_labels(work: UnitOfWork, request: Request[GetLabels]) -> Labels:
    batch = (await authorize(work, request.user, batches, request.call.id, Permission.VIEW)).row
    if batch.revoked_at:
        raise Conflict("The batch is revoked, so its codes claim nothing.", code="batch_revoked")
    if batch.made < batch.count:
        raise Conflict("The batch is not finished.", code="batch_not_ready")
    query = request.call.query
    if query.serial:
        serials, pages, missing = [normal_serial(query.serial)], 1, "unit"
    else:
        before = (query.page - 1) * LABELS_PER_PAGE
        serials = [serial_for(batch.prefix, before + n + 1) for n in range(LABELS_PER_PAGE)]
        pages, missing = _label_pages(batch), "page"
    rows = await work.rows(_CODES, ids=serials, batch_id=batch.id)
    if not rows:
        raise NotFound(f"This batch has no such {missing}.")
    cipher = ColumnCipher.of(work.settings)
    labels = [Label(serial=row.serial, code=cipher.decrypt(row.code)) for row in rows]
    return Labels(type_name=batch.type_name, pages=pages, labels=labels)


@handles(RevokeBatch)
async def revoke_batch(work: UnitOfWork, request: Request[RevokeBatch]) -> Batch:
    access = await authorize(work, request.user, batches, request.call.id, Permission.OWN)
    batch = access.row
    if batch.revoked_at is None:
        await work.lock_homes([waiting_home_id(batch.home_id)])
        batch = await _disconnect(work, batch, _UNCLAIMED, revoked_at=work.now)
        await audit(work, access, "revoked", "batch", batch.id, batch.prefix)
    return (await _present(work, [batch]))[0]


@handles(EndTesting)
async def end_testing(work: UnitOfWork, request: Request[EndTesting]) -> Batch:
    access = await authorize(work, request.user, batches, request.call.id, Permission.OWN)
    batch = access.row
    if batch.testing_ended_at is None:
        batch = await _disconnect(work, batch, _ON_THE_LINE, testing_ended_at=work.now)
        await audit(work, access, "changed", "batch", batch.id, batch.prefix, "Its testing ended.")
    return (await _present(work, [batch]))[0]


async def _disconnect(work: UnitOfWork, batch: Row, which: Selection, **changes: float) -> Row:
    """Change the batch, and delete these devices of locked homes: if many, some of them later."""
    found = await work.rows(which, batch_id=batch.id, limit=DISCONNECTED_AT_ONCE)
    rest = {"outdated_after": ""} if len(found) == DISCONNECTED_AT_ONCE else {}
    changed = await work.update(batches, batch.id, **changes, **rest)
    for home_id in {each.home_id for each in found}:
        await delete_devices(work, home_id, [each.id for each in found])
    return changed


@handles(DeleteBatch)
async def delete_batch(work: UnitOfWork, request: Request[DeleteBatch]) -> None:
    access = await authorize(work, request.user, batches, request.call.id, Permission.OWN)
    batch = access.row
    if batch.revoked_at is None:
        raise Conflict("Revoke the batch first.", code="batch_not_revoked")
    if await work.row(_CLAIMED, ids=[batch.id]):
        reason = "It has units in homes, which would get no more updates or support."
        raise Conflict(reason, code="batch_in_use")
    if await work.row(_UNCLAIMED, batch_id=batch.id, limit=1):
        raise Conflict("Its units are still being disconnected. Try again.", code="batch_in_use")
    await work.write(batches.delete().where(batches.c.id == batch.id))
    await work.write(jobs.delete().where(jobs.c.id == batch.id))
    await audit(work, access, "deleted", "batch", batch.id, batch.prefix)


async def _present(work: UnitOfWork, rows: Sequence[Row]) -> list[Batch]:
    ids = [row.id for row in rows]
    claimed = {each.batch_id: each.claimed for each in await work.rows(_CLAIMED, ids=ids)}
    made_by = {job.id: job for job in await work.rows(_JOBS, ids=ids)}
    return [_batch(row, made_by.get(row.id), claimed.get(row.id, 0)) for row in rows]


def _batch(row: Row, job: Row | None, claimed: int) -> Batch:
    status = _status(row, job)
    finished_at = job.finished_at if job and status == "ready" else None
    return Batch(
        status=status,
        claimed=claimed,
        first_serial=serial_for(row.prefix, 1),
        last_serial=serial_for(row.prefix, row.count),
        label_pages=_label_pages(row),
        file_expires_at=finished_at and finished_at + KEEP_FINISHED_S,
        **row._asdict(),
    )


def _status(batch: Row, job: Row | None) -> BatchStatus:
    if batch.revoked_at:
        return "revoked"
    # The job is read later, and may have ended since.
    if batch.made == batch.count:
        return "ready"
    return "making" if job and job.status != "failed" else "failed"


def _label_pages(batch: Row) -> int:
    pages: int = math.ceil(batch.count / LABELS_PER_PAGE)
    return pages
