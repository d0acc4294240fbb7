"""Starting, steering and reading roll-outs."""

import sqlalchemy as sa

from backend_worker.db.schema import Row
from backend_worker.db.tables.rollouts import firmware_updates, rollouts
from backend_worker.db.tables.units import units
from backend_worker.firmware.images import authorize_image
from backend_worker.firmware.offers import wanted_at_once
from backend_worker.firmware.outcomes import BEFORE_INSTALLING
from backend_worker.firmware.reviews import UPDATES_IN_STATUS, review
from backend_worker.firmware.rollout_store import IN_PROGRESS, is_offering, present_rollout
from backend_worker.firmware.targets import Aim, take_census
from backend_worker.homes.access import Access, Permission, authorize
from backend_worker.homes.audit import audit
from backend_worker.homes.fleet import find_fleet
from backend_worker.runtime.paging import all_where, as_model, page_of
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict
from smarthome_core.ids import new_id
from smarthome_core.messages.base import Page
from smarthome_core.messages.rollouts import (
    CancelRollout,
    FirmwareUpdate,
    GetRollout,
    ListFirmwareUpdates,
    ListRollouts,
    PauseRollout,
    ResumeRollout,
    Rollout,
    StartRollout,
)

_OF_FLEET = all_where(rollouts.c.home_id)
_OF_TYPE = _OF_FLEET.where(rollouts.c.type == sa.bindparam("type"))
_LATEST = _OF_TYPE.where(rollouts.c.is_latest)
_UPDATES = (
    sa.select(firmware_updates, units.c.serial)
    .outerjoin(units)
    .where(firmware_updates.c.rollout_id == sa.bindparam("rollout_id"))
)
_UPDATES_IN_STATUS = _UPDATES.where(firmware_updates.c.status == sa.bindparam("status"))
# A device that was held back may have to download again, so it gets its whole time anew.
_RESTART_CLOCKS = UPDATES_IN_STATUS.values(
    deadline=sa.bindparam("now", type_=sa.Double) + firmware_updates.c.allowed_s
)


@handles(StartRollout)
async def start_rollout(work: UnitOfWork, request: Request[StartRollout]) -> Rollout:
    wanted = request.call.rollout
    image = (await authorize_image(work, request.user, wanted.firmware_id, Permission.VIEW)).row
    aim = Aim(new_id(), image.home_id, image.type, image.version, image.id)
    census = await take_census(work, aim, wanted_at_once(wanted.per_minute))
    access = await authorize_image(work, request.user, wanted.firmware_id, Permission.MANAGE)
    last = await work.row(_LATEST, home_id=access.home_id, type=image.type)
    if last and last.status in IN_PROGRESS:
        reason = f"The roll-out of {last.version} to this type is {last.status}."
        raise Conflict(f"{reason} Cancel it first.", code="rollout_in_progress")
    if not census.waiting:
        reason = f"No device of this type has reported a version other than {image.version}."
        raise Conflict(reason, code="nothing_to_update")
    if last:
        await review(work, last, is_latest=False)
    columns = vars(aim) | wanted.model_dump()
    row = await work.insert(
        rollouts, created_at=work.now, status="running", is_latest=True, **columns
    )
    await _audit(work, access, "started", row)
    return await review(work, row, census)


@handles(ListRollouts)
async def list_rollouts(work: UnitOfWork, request: Request[ListRollouts]) -> Page[Rollout]:
    query = request.call.query
    if (fleet := await find_fleet(work, request.user)) is None:
        return Page(items=[])
    filters = query.model_dump(include={"type"}, exclude_none=True) | {"home_id": fleet.home_id}
    matching = _OF_TYPE if query.type else _OF_FLEET
    return await page_of(work, matching, query, present_rollout, newest_first=True, **filters)


@handles(GetRollout)
async def get_rollout(work: UnitOfWork, request: Request[GetRollout]) -> Rollout:
    access = await authorize(work, request.user, rollouts, request.call.rollout_id, Permission.VIEW)
    return present_rollout(access.row)


@handles(ListFirmwareUpdates)
async def list_firmware_updates(
    work: UnitOfWork, request: Request[ListFirmwareUpdates]
) -> Page[FirmwareUpdate]:
    query = request.call.query
    access = await authorize(work, request.user, rollouts, request.call.rollout_id, Permission.VIEW)
    filters = query.model_dump(include={"status"}, exclude_none=True)
    filters["rollout_id"] = access.row.id
    matching = _UPDATES_IN_STATUS if query.status else _UPDATES
    present = as_model(FirmwareUpdate)
    return await page_of(work, matching, query, present, newest_first=True, **filters)


@handles(PauseRollout)
async def pause_rollout(work: UnitOfWork, request: Request[PauseRollout]) -> Rollout:
    access = await _steer(work, request.user, request.call.rollout_id)
    if access.row.status == "paused":
        return present_rollout(access.row)
    if access.row.status != "running":
        raise _impossible(access.row, "paused")
    await _audit(work, access, "paused", access.row)
    return await review(work, access.row, status="paused")


@handles(ResumeRollout)
async def resume_rollout(work: UnitOfWork, request: Request[ResumeRollout]) -> Rollout:
    access = await _steer(work, request.user, request.call.rollout_id)
    row = access.row
    if row.status == "running":
        return present_rollout(row)
    if row.status not in IN_PROGRESS:
        raise _impossible(row, "resumed")
    if row.status == "halted":
        await work.write(UPDATES_IN_STATUS, of_rollout=row.id, statuses=["failed"], is_excused=True)
        row = await work.update(rollouts, row.id, resumed_at=work.now)
    await work.write(_RESTART_CLOCKS, of_rollout=row.id, statuses=BEFORE_INSTALLING, now=work.now)
    await _audit(work, access, "resumed", row)
    return await review(work, row, None, status="running", reason=None)


@handles(CancelRollout)
async def cancel_rollout(work: UnitOfWork, request: Request[CancelRollout]) -> Rollout:
    access = await _steer(work, request.user, request.call.rollout_id)
    row = access.row
    if row.status in IN_PROGRESS:
        await _audit(work, access, "cancelled", row)
        return await review(work, row, status="cancelled", reason=None, ended_at=work.now)
    if is_offering(row):
        await _audit(work, access, "closed", row)
        return await review(work, row, is_latest=False)
    return present_rollout(row)


async def _steer(work: UnitOfWork, user: Principal, rollout_id: str) -> Access:
    return await authorize(work, user, rollouts, rollout_id, Permission.MANAGE)


def _impossible(rollout: Row, action: str) -> Conflict:
    reason = f"This roll-out is {rollout.status}, so it cannot be {action}."
    return Conflict(reason, code=f"rollout_{rollout.status}")


async def _audit(work: UnitOfWork, access: Access, action: str, rollout: Row) -> None:
    await audit(work, access, action, "rollout", rollout.id, f"{rollout.type} {rollout.version}")
