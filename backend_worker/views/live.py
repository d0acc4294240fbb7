"""The worker's side of a live view."""

import asyncio
from collections.abc import Iterable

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
from smarthome_core.messages.live import Lease, RenewLease, Snapshot, StopWatching, TakeSnapshot

MAX_COMMANDS = 1000
FAILURES_SHOWN_S = 600

_SKIP_VERSION = homes.update().where(among(homes.c.id)).values(version=homes.c.version + 1)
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
    wanted = [(request.user, request.call.home_id) for request in requests]
    found = await authorize_many(work, homes, wanted, Permission.VIEW, partial=True)
    # A front end watches a home for two leases at a time, so most renewals write nothing.
    ending = {
        (each.home_id, request.reply_to): until
        for request, each in zip(requests, found, strict=True)
        if isinstance(each, Access)
        and (until := (each.row.watchers or {}).get(request.reply_to, 0)) < work.now + LEASE_S
    }
    expired = []
    if ending:
        # A busy home is not waited for while a later renewal can do as well.
        soon = work.now + LEASE_S / 2
        await work.lock_homes([home_id for (home_id, _), until in ending.items() if until < soon])
        await work.lock_homes([home_id for home_id, _ in ending], skip_locked=True)
        await _set_watchers(work, ending, work.now + 2 * LEASE_S)
        # Changes since a watch expired were not numbered. A skipped number tells its views so.
        expired = [key for key, home in work.homes.items() if home.watched_until <= work.now]
        await work.write(_SKIP_VERSION, ids=expired)

    def lease(request: Request[RenewLease], access: Access) -> Lease:
        version = work.homes.get(access.home_id, access.row).version + (access.home_id in expired)
        return Lease(
            user_id=request.user.id,
            version=version,
            role=access.role,
            view=access.view,
            let_since=access.let_since,
            valid_for_s=request.user.valid_for_s(work.now),
        )

    return [
        lease(request, each) if isinstance(each, Access) else each
        for request, each in zip(requests, found, strict=True)
    ]


@handles_many(StopWatching)
async def stop_watching(work: UnitOfWork, requests: list[Request[StopWatching]]) -> list[None]:
    await work.lock_homes([request.call.home_id for request in requests])
    await _set_watchers(work, [(each.call.home_id, each.reply_to) for each in requests], 0)
    return [None] * len(requests)


async def _set_watchers(work: UnitOfWork, pairs: Iterable[tuple[str, str]], until: float) -> None:
    """For each pair of a home and a front end's inbox, if that home is locked."""
    watchers = {home.id: dict(home.watchers or {}) for home in work.homes.values()}
    for home_id, inbox in pairs:
        if home_id in watchers:
            watchers[home_id][inbox] = until
    rows = [
        {
            "id": home_id,
            "watchers": {inbox: end for inbox, end in ends.items() if end > work.now},
            "watched_until": max(ends.values(), default=0),
        }
        for home_id, ends in watchers.items()
    ]
    await work.update_many(homes, rows)


@handles(TakeSnapshot)
async def take_snapshot(work: UnitOfWork, request: Request[TakeSnapshot]) -> Snapshot:
    call = request.call
    access = await authorize_home(work, request.user, call.home_id, Permission.VIEW, partial=True)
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
        if row.created_at >= (home.vacated_at or 0)
        and all(reported_at[row.device_id].get(key, 0) <= row.finished_at for key in row.set)
    ]
    return Snapshot(
        version=home.version,
        home=present_home(home, access.role),
        rooms=[present_room(row) for row in room_rows],
        devices=[present_device(row) for row in device_rows],
        commands=[present_command(row) for row in sorted(waiting + failed, key=lambda c: c.id)],
    )
