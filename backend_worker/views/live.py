"""The worker's side of a live view."""

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes, rooms
from backend_worker.devices.records import present_device
from backend_worker.homes.access import Access, Permission, authorize_home, authorize_many
from backend_worker.homes.homes import present_home
from backend_worker.homes.rooms import present_room
from backend_worker.runtime.registry import Request, handles, handles_many
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import NotFound, PlatformError
from smarthome_core.live import LEASE_S
from smarthome_core.messages.live import Lease, RenewLease, Snapshot, TakeSnapshot

_WATCH = homes.update().where(among(homes.c.id))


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
    if ending:
        await work.lock_homes(ending)
        await work.write(_WATCH.values(watched_until=work.now + 2 * LEASE_S), ids=ending)
        # Changes since a watch expired were not numbered. A skipped number tells its views so.
        lapsed = [key for key, home in work.homes.items() if home.watched_until <= work.now]
        await work.write(_WATCH.values(version=homes.c.version + 1), ids=lapsed)
    return [
        Lease(user_id=request.user.id, version=each.row.version)
        if isinstance(each, Access)
        else each
        for request, each in zip(requests, found, strict=True)
    ]


@handles(TakeSnapshot)
async def take_snapshot(work: UnitOfWork, request: Request[TakeSnapshot]) -> Snapshot:
    access = await authorize_home(work, request.user, request.call.home_id, Permission.VIEW)
    await work.lock_homes([access.home_id])  # So that the rows are exactly those of this version.
    if (home := work.homes.get(access.home_id)) is None:
        raise NotFound("No such home.")
    room_rows, device_rows = [
        await work.rows(sa.select(table).where(table.c.home_id == home.id).order_by(table.c.id))
        for table in (rooms, devices)
    ]
    return Snapshot(
        version=home.version,
        home=present_home(home, access.role),
        rooms=[present_room(row) for row in room_rows],
        devices=[present_device(row) for row in device_rows],
    )
