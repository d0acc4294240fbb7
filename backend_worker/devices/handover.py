"""A unit changes hands with its memory intact. This keeps what it holds from its next owner.

Firmware keeps each report until it is answered, and sends it on its next connection, whoever's that
is. So a unit's device knows when it was handed over, and how far the reports had got by then.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NotRequired, TypedDict

from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.units import units
from backend_worker.devices.report_order import ReportOrder
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.ids import id_at
from smarthome_core.messages.sessions import Answer, Report, StoreReports

MAX_SENDERS = 501  # a hub and its children
# A backlog comes first. An old time after this is that of a wrong clock, which must not mute it.
BACKLOG_S = 120.0


class Handover(TypedDict):
    at: float
    last_reports: dict[str, tuple[str, int]]
    """The `boot` and `seq` of each child by its key, and under "" those of the unit itself."""
    first_heard_at: NotRequired[float]


def claimed_at(earlier: Handover | None, now: float) -> Handover:
    return Handover(at=now, last_reports=earlier["last_reports"] if earlier else {})


async def leave_to_units(work: UnitOfWork, deleted: Sequence[Row]) -> None:
    """Store with each unit what its next device must know of this one."""
    left: dict[str, dict[str, Any]] = {
        device.id: {
            "id": device.unit_id,
            # Firmware ignores a command whose `seq` is not above the last that it has had.
            "command_count": device.command_count,
            "handover": {"at": work.now, "last_reports": _inherited(device)},
        }
        for device in deleted
        if device.unit_id
    }
    for device in deleted:
        if (unit := left.get(device.hub_id or device.id)) and (last := _last_report(device)):
            _remember(unit["handover"]["last_reports"], device.child_key, *last)
    await work.update_many(units, list(left.values()))


async def note_discarded(
    work: UnitOfWork, calls: Sequence[StoreReports], senders: Mapping[str, Row]
) -> None:
    """Only how far these reports have got is stored, since one may be sent again after a claim."""
    reached: dict[str, dict[str, tuple[str, int]]] = {}
    for call in calls:
        sender = senders[call.device.device_id]
        for each in call.entries:
            if each.kind == "report" and each.boot is not None and each.seq is not None:
                if sender.id not in reached:
                    reached[sender.id] = _inherited(sender)
                _remember(reached[sender.id], each.child, each.boot, each.seq)
    changed = [
        {"id": key, "handover": Handover(at=work.now, last_reports=each)}
        for key, each in reached.items()
    ]
    await work.update_many(devices, changed)


def _remember(known: dict[str, tuple[str, int]], child: str | None, boot: str, seq: int) -> None:
    former_boot, former_seq = known.pop(child or "", (None, seq))
    known[child or ""] = (boot, max(seq, former_seq) if boot == former_boot else seq)
    if len(known) > MAX_SENDERS:
        del known[next(key for key in known if key)]


def _inherited(device: Row) -> dict[str, tuple[str, int]]:
    return dict(device.handover["last_reports"]) if device.handover else {}


def _last_report(device: Row) -> tuple[str, int] | None:
    order = ReportOrder(**device.report_order)
    boot = max(order.highest_seqs, key=lambda each: order.boots.get(each, 0), default=None)
    return None if boot is None else (boot, order.highest_seqs[boot])


async def load_handovers(work: UnitOfWork, senders: Iterable[Row]) -> dict[str, Handover]:
    """Of those of these reporting devices that have one. Only a first report costs a query."""
    found: dict[str, Handover] = {e.id: e.handover.copy() for e in senders if e.handover}
    first = [key for key, each in found.items() if "first_heard_at" not in each]
    for key in first:
        found[key]["first_heard_at"] = work.now
    await work.update_many(devices, [{"id": key, "handover": found[key]} for key in first])
    return found


def predates_handover(handover: Handover, entry: Report | Answer) -> bool:
    if entry.kind == "answer":
        return entry.command_id < id_at(handover["at"])
    boot, seq = handover["last_reports"].get(entry.child or "", (None, -1))
    if entry.seq is not None and entry.boot == boot and entry.seq <= seq:
        return True
    if entry.received_at and entry.received_at > handover["first_heard_at"] + BACKLOG_S:
        return False
    # A clock that counts whole seconds is up to one behind.
    return entry.ts < (math.floor(handover["at"]) if entry.ts % 1 == 0 else handover["at"])
