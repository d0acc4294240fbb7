"""The job that makes a batch. Each step commits some units with their lines of the result."""

import sqlalchemy as sa

from backend_worker.accounts.credentials import hash_token, new_token
from backend_worker.db.encryption import ColumnCipher
from backend_worker.db.schema import Row
from backend_worker.db.tables.units import batches, units
from backend_worker.devices.batch_changes import LOCK_BATCH
from backend_worker.devices.type_catalog import lock_custom_type
from backend_worker.fleets.codes import hash_code, new_code, new_prefix, serial_for
from backend_worker.homes.access import Access
from backend_worker.homes.audit import audit
from backend_worker.homes.fleet import fleet_of
from backend_worker.jobs.steps import Step, revises_results, runs_jobs, start_job
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.device_types import BUILT_IN_TYPES, UNRESERVED_KEYS
from smarthome_core.errors import Conflict, Invalid
from smarthome_core.ids import new_id
from smarthome_core.messages.batches import CreateBatch
from smarthome_core.messages.jobs import Job
from smarthome_core.spreadsheets import csv_text

UNITS_PER_STEP = 250
MAX_BATCHES = 1000
HEADER = ("serial", "token", "claim_code")
# A type of the maker's own can take an unreserved key, and two products must never share one.
NOT_FOR_UNITS = {"shelly", "mqtt", *UNRESERVED_KEYS}

_HELD = sa.select(
    sa.func.count().label("batches"),
    sa.func.coalesce(sa.func.sum(batches.c.count), 0).label("units"),
).where(batches.c.home_id == sa.bindparam("home_id"))


@handles(CreateBatch)
async def create_batch(work: UnitOfWork, request: Request[CreateBatch]) -> Job:
    user, wanted = request.user, request.call.batch
    custom = await lock_custom_type(work, user.id, wanted.type)
    if custom is None and wanted.type in NOT_FOR_UNITS:
        reason = "must be one of hardware that speaks the device protocol"
        raise Invalid(reason, code="unsuitable_type", field="type")
    fleet = await fleet_of(work, user)
    await _check_quota(work, fleet.home_id, wanted.count)
    prefix = new_prefix()
    while await work.row(all_where(batches.c.prefix), prefix=prefix):
        prefix = new_prefix()
    job = await start_job(work, user, fleet, "batch", {}, subject=f"batch-{prefix}")
    type_name = (custom or BUILT_IN_TYPES[wanted.type]).name
    await work.insert(
        batches,
        id=job.id,
        home_id=fleet.home_id,
        prefix=prefix,
        type=wanted.type,
        type_name=type_name,
        properties=custom.properties if custom else None,
        count=wanted.count,
        created_at=work.now,
    )
    await audit(work, fleet, "added", "batch", job.id, prefix, f"{type_name}: {wanted.count:,}.")
    return job


async def _check_quota(work: UnitOfWork, fleet_id: str, adding: int) -> None:
    [held] = await work.rows(_HELD, home_id=fleet_id)
    limit = work.settings.units_per_account
    if held.batches >= MAX_BATCHES:
        rule = f"An account may have {MAX_BATCHES:,} batches."
    elif held.units + adding > limit:
        rule = f"An account's batches may hold {limit:,} units, and yours hold {held.units:,}."
    else:
        return
    raise Conflict(f"{rule} Revoke and delete a batch to make room.", code="limit_reached")


@runs_jobs("batch")
async def make_units(work: UnitOfWork, job: Row) -> Step:
    """It leaves the fleet unlocked, so claims and the line do not wait for it."""
    batch = await work.write_row(LOCK_BATCH, id=job.id)
    if batch is None or batch.revoked_at:
        raise Conflict("The batch was revoked before it was finished.")
    made = min(batch.made + UNITS_PER_STEP, batch.count)
    lines = [
        (serial_for(batch.prefix, number + 1), new_token("shd"), new_code())
        for number in range(batch.made, made)
    ]
    cipher = ColumnCipher.of(work.settings)
    rows = [
        {
            "id": new_id(),
            "home_id": batch.home_id,
            "batch_id": batch.id,
            "type": batch.type,
            "serial": serial,
            "token_hash": hash_token(token),
            "code_hash": hash_code(code),
            "code": cipher.encrypt(code),
        }
        for serial, token, code in lines
    ]
    await work.insert_many(units, rows)
    await work.update(batches, batch.id, made=made)
    text = csv_text(lines if batch.made else [HEADER, *lines])
    return Step(made / batch.count, {} if made < batch.count else None, text, text_is_secret=True)


@revises_results("batch")
async def unless_revoked(work: UnitOfWork, job: Access, result: str) -> str:
    """So that no factory flashes tokens that cannot connect."""
    batch = await work.row(all_where(batches.c.id), id=job.row.id)
    if batch is None or batch.revoked_at:
        raise Conflict("The batch is revoked, so its file is withheld.", code="batch_revoked")
    return result
