"""Online and offline. A device is online while its current session lives."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from backend_worker.admin.nodes import LEASE_S
from backend_worker.admin.tables import nodes
from backend_worker.commands.book import CommandBook
from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.devices.records import load_devices
from backend_worker.devices.tables import devices
from backend_worker.runtime.registry import sweeps
from backend_worker.runtime.work import Work
from smarthome_core.bus import topology
from smarthome_core.messages.devices import PresenceChanged
from smarthome_core.messages.sessions import EndReason, EndSession

DEVICES_PER_SWEEP = 500

_ATTACH = devices.update().where(devices.c.id == sa.bindparam("device_id")).values(online=True)
_DETACH = (
    devices.update()
    .where(among(devices.c.id))
    .values(session_id=None, gateway_id=None, gateway_key=None)
)
_ABANDONED = sa.select(devices.c.id, devices.c.home_id).where(
    devices.c.online,
    devices.c.hub_id.is_(None),
    ~sa.exists().where(nodes.c.id == devices.c.gateway_id, nodes.c.seen_at > sa.bindparam("since")),
)


@dataclass(frozen=True)
class Attachment:
    session_id: str
    session_opened_at: float
    gateway_id: str
    gateway_key: str


async def go_online(work: Work, arrivals: Sequence[tuple[Row, Attachment]]) -> None:
    """Give devices of locked homes their new sessions, and send the commands that waited."""
    if not arrivals:
        return
    await work.write_many(
        _ATTACH,
        [{"device_id": device.id, "last_seen": work.now, **asdict(to)} for device, to in arrivals],
    )
    for device, attachment in arrivals:
        if device.session_id != attachment.session_id:
            end_session(work, device, "replaced")
        if not device.online:
            _announce(work, device, online=True)
    attached = await load_devices(work, [device.id for device, _ in arrivals])
    book = await CommandBook.open(work, attached.values())
    await book.settle(resend=True)


async def go_offline(work: Work, leaving: Sequence[Row]) -> None:
    if leaving:
        await work.write(_DETACH.values(online=False), ids=[device.id for device in leaving])
    for device in leaving:
        if device.online:
            _announce(work, device, online=False)


async def lose_sessions(work: Work, leaving: Sequence[Row]) -> None:
    """Their connections closed. If that may be our own fault, they get time to come back."""
    if work.steady:
        await go_offline(work, leaving)
    elif leaving:
        await work.write(_DETACH, ids=[device.id for device in leaving])


def end_session(work: Work, device: Row, reason: EndReason) -> None:
    if device.session_id:
        notice = EndSession(session_id=device.session_id, reason=reason)
        work.notify(topology.direct(device.gateway_key), notice)


@sweeps(every_s=2)
async def lapse_sessions(work: Work) -> bool:
    """Mark offline the devices that no gateway with a running lease holds."""
    if not work.steady:
        return False
    since = work.now - LEASE_S
    suspects = await work.rows(_ABANDONED.limit(DEVICES_PER_SWEEP), since=since)
    if suspects:
        await work.lock_homes({each.home_id for each in suspects})
        still = _ABANDONED.with_only_columns(devices).where(among(devices.c.id))
        await go_offline(work, await work.rows(still, since=since, ids=[s.id for s in suspects]))
    return len(suspects) == DEVICES_PER_SWEEP


def _announce(work: Work, device: Row, *, online: bool) -> None:
    work.emit(device.home_id, PresenceChanged(device_id=device.id, online=online, ts=work.now))
