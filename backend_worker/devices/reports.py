"""Reports and answers to commands: many devices' worth in one transaction."""

import asyncio
import base64
import hashlib
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.history import readings
from backend_worker.devices.children import Children
from backend_worker.devices.command_queue import CommandQueue, StoredCommand
from backend_worker.devices.records import load_devices, properties_of, still_valid, token_refused
from backend_worker.runtime.registry import Request, handles_many
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.device_types import Property, check_values
from smarthome_core.errors import Failure, Invalid, PlatformError
from smarthome_core.fields import State
from smarthome_core.ids import new_id
from smarthome_core.messages.devices import StateChanged
from smarthome_core.messages.sessions import Answer, Report, StoreReports

_KNOWN = sa.select(readings.c.fingerprint).where(among(readings.c.fingerprint))


@dataclass(slots=True)
class _PendingState:
    """A device's state while the batch is applied to it."""

    row: Row
    properties: list[Property]
    state: State
    times: dict[str, float]
    count: int


class _ReportBatch:
    def __init__(self, work: UnitOfWork, known: set[str]) -> None:
        self._work = work
        self._known = known
        self._states: dict[str, _PendingState] = {}
        self._readings: list[dict[str, Any]] = []

    def take(
        self, device: Row, entry: Report | Answer, fingerprint: str, command: StoredCommand | None
    ) -> Failure | None:
        if entry.state is None or fingerprint in self._known:
            return None
        pending = self._pending_state(device)
        try:
            check_values(pending.properties, entry.state, field="state")
        except Invalid as refusal:
            return refusal.as_failure()
        self._known.add(fingerprint)
        restored = entry.kind == "report" and entry.restored
        if not restored:
            pending.count += 1
            self._readings.append(
                {
                    "device_id": device.id,
                    "ts": entry.ts,
                    "number": pending.count,
                    "fingerprint": fingerprint,
                    "state": entry.state,
                }
            )
        # A value older than the stored one goes to history, and changes nothing else.
        fresh = {k: v for k, v in entry.state.items() if entry.ts >= pending.times.get(k, 0)}
        if restored:
            events = {each.key for each in pending.properties if each.kind == "event"}
            fresh = {k: v for k, v in fresh.items() if k not in events}
        if fresh:
            changed = StateChanged(
                device_id=device.id,
                state=fresh,
                ts=entry.ts,
                cause=command.cause if command else None,
                command_id=command.id if command else None,
                restored=restored,
                previous=pending.state,
                properties=pending.properties,
            )
            self._work.emit(device.home_id, changed)
            pending.state = pending.state | fresh
            pending.times |= dict.fromkeys(fresh, entry.ts)
        return None

    async def save(self) -> None:
        await self._work.insert_many(readings, self._readings)
        states = [
            {
                "id": device_id,
                "state": pending.state,
                "state_times": pending.times,
                "report_count": pending.count,
                "last_seen": (
                    self._work.now
                    if pending.count > pending.row.report_count
                    else pending.row.last_seen
                ),
            }
            for device_id, pending in self._states.items()
        ]
        await self._work.update_many(devices, states)

    def _pending_state(self, device: Row) -> _PendingState:
        if (pending := self._states.get(device.id)) is None:
            pending = self._states[device.id] = _PendingState(
                device, properties_of(device), device.state, device.state_times, device.report_count
            )
        return pending


@handles_many(StoreReports)
async def store_reports(
    work: UnitOfWork, requests: list[Request[StoreReports]]
) -> list[list[Failure | None] | PlatformError]:
    calls = [request.call for request in requests]
    prints = [[_fingerprint(work, call, entry) for entry in call.entries] for call in calls]
    await work.lock_homes({call.device.home_id for call in calls})
    loaded, known = await asyncio.gather(
        load_devices(work, {call.device.device_id for call in calls}),
        work.rows(_KNOWN, ids=[each for of_call in prints for each in of_call]),
    )
    batch = _ReportBatch(work, {row.fingerprint for row in known})
    answering = {
        call.device.device_id for call in calls for entry in call.entries if entry.kind == "answer"
    }
    children = await Children.named_in(work, calls, loaded)
    commanded = [loaded[each] for each in answering & loaded.keys()]
    queue = await CommandQueue.open(work, [*commanded, *children.answering()])

    results: list[list[Failure | None] | PlatformError] = []
    for call, fingerprints in zip(calls, prints, strict=True):
        if not still_valid(call.device, loaded):
            results.append(token_refused())
            continue
        sender = loaded[call.device.device_id]
        refusals: list[Failure | None] = []
        for entry, fingerprint in zip(call.entries, fingerprints, strict=True):
            device = children.subject_of(sender, entry)
            if device is None:
                reason = "is not a child of this hub; describe it first"
                refusals.append(Invalid(reason, code="unknown_child", field="child").as_failure())
                continue
            command = queue.answer(device.id, entry) if entry.kind == "answer" else None
            refusals.append(batch.take(device, entry, fingerprint, command))
        results.append(refusals)
    await batch.save()
    await queue.flush()
    return results


def _fingerprint(work: UnitOfWork, call: StoreReports, entry: Report | Answer) -> str:
    if work.settings.unsafe_no_dedup:
        return new_id()
    identity = entry.identity if entry.kind == "report" else f"answer {entry.command_id}"
    digest = hashlib.blake2b(f"{call.device.device_id} {identity}".encode(), digest_size=15)
    return base64.b64encode(digest.digest()).decode()
