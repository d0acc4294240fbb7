"""The worker's side of a live view."""

import asyncio

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.tables.commands import commands
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes, rooms
from backend_worker.devices.commands import present_command
from backend_worker.devices.records import present_device
from backend_worker.homes.access import Access, Permission, authorize_home, authorize_many
from backend_worker.homes.homes import present_home
from backend_worker.homes.rooms import present_room
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.registry import Request, handles, handles_many
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import NotFound, PlatformError
from smarthome_core.live import LEASE_S
from smarthome_core.messages.live import Lease, RenewLease, Snapshot, TakeSnapshot

MAX_COMMANDS = 1000
FAILURES_SHOWN_S = 600

_WATCH = homes.update().where(among(homes.c.id))
_SKIP_VERSION = _WATCH.values(version=homes.c.version + 1)
_ROOMS = all_where(rooms.c.home_id).order_by(rooms.c.id)
_DEVICES = all_where(devices.c.home_id).order_by(devices.c.id)
_IN_HOME = devices.c.home_id == sa.bindparam("home_id")
_OPEN_COMMANDS = (
    sa.select(commands).join(devices).where(_IN_HOME, commands.c.due_at.is_not(None))
).limit(MAX_COMMANDS)
_others = commands.alias()
_LATEST = sa.select(sa.func.max(_others.c.id)).where(_others.c.device_id == devices.c.id)
_FAILED_COMMANDS = (
    sa.select(commands)
    .where(
        commands.c.id.in_(
            sa.select(_LATEST.scalar_subquery()).where(_IN_HOME, devices.c.command_count > 0)
        ),
        commands.c.finished_at > sa.bindparam("since"),
        sa.or_(*(commands.c.status == each for each in ("refused", "expired", "unconfirmed"))),
    )
    .limit(MAX_COMMANDS)
)


@handles_many(RenewLease)
async def renew_leases(
    work: UnitOfWork, requests: list[Request[RenewLease]]
) -> list[Lease | PlatformError]:
    found = await authorize_many(
        work, homes, [(request.user, request.call.home_id) for request in requests], Permission.VIEW
    )
    # A home is watched for two leases at a time, so most renewals write nothing.
    ending = {
        each.home_id: each.row.watched_until
        for each in found
        if isinstance(each, Access) and each.row.watched_until < work.now + LEASE_S
    }
    expired = []
    if ending:
        # A busy home is not waited for while a later renewal can do as well.
        await work.lock_homes([key for key in ending if ending[key] < work.now + LEASE_S / 2])
        await work.lock_homes(ending, skip_locked=True)
        await work.write(_WATCH, watched_until=work.now + 2 * LEASE_S, ids=[*work.homes])
        # Changes since a watch expired were not numbered. A skipped number tells its views so.
        expired = [key for key, home in work.homes.items() if home.watched_until <= work.now]
        await work.write(_SKIP_VERSION, ids=expired)

    def lease(request: Request[RenewLease], access: Access) -> Lease:
        version = work.homes.get(access.home_id, access.row).version + (access.home_id in expired)
        return Lease(user_id=request.user.id, version=version, role=access.role)

    return [
        lease(request, each) if isinstance(each, Access) else each
        for request, each in zip(requests, found, strict=True)
    ]


@handles(TakeSnapshot)
async def take_snapshot(work: UnitOfWork, request: Request[TakeSnapshot]) -> Snapshot:
    access = await authorize_home(work, request.user, request.call.home_id, Permission.VIEW)
    async with work.worker.work() as locked:  # So that the rows are exactly those of this version.
        _, room_rows, device_rows, waiting, failed = await asyncio.gather(
            locked.lock_homes([access.home_id]),
            locked.rows(_ROOMS, home_id=access.home_id),
            locked.rows(_DEVICES, home_id=access.home_id),
            locked.rows(_OPEN_COMMANDS, home_id=access.home_id),
            locked.rows(
                _FAILED_COMMANDS, home_id=access.home_id, since=work.now - FAILURES_SHOWN_S
            ),
        )
    if (home := locked.homes.get(access.home_id)) is None:
        raise NotFound("No such home.")
    # A value that was reported since is the newer news.
    reported_at = {row.id: row.state_times for row in device_rows}
    failed = [
        row
        for row in failed
        if all(reported_at[row.device_id].get(key, 0) <= row.finished_at for key in row.set)
    ]
    return Snapshot(
        version=home.version,
        home=present_home(home, access.role),
        rooms=[present_room(row) for row in room_rows],
        devices=[present_device(row) for row in device_rows],
        commands=[present_command(row) for row in sorted(waiting + failed, key=lambda c: c.id)],
    )
