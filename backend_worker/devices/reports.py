"""Reports and answers to commands: many devices' worth in one transaction."""

import asyncio
import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.history import readings
from backend_worker.devices.children import Children
from backend_worker.devices.command_queue import CommandQueue, StoredCommand
from backend_worker.devices.handover import load_handovers, note_discarded, predates_handover
from backend_worker.devices.records import load_devices, properties_of, still_valid, token_refused
from backend_worker.devices.refusals import RefusalBatch
from backend_worker.devices.report_order import ReportOrder
from backend_worker.homes.waiting import is_waiting
from backend_worker.readings.duplicates import compacted_states, known_fingerprints
from backend_worker.readings.erasures import outlasts_tenancy
from backend_worker.readings.marks import mark_rows
from backend_worker.readings.tenancy_periods import TenancyPeriods, load_periods
from backend_worker.runtime.registry import Request, handles_many
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.device_types import Property, check_values
from smarthome_core.errors import MAX_FIELDS_NAMED, Failure, Invalid, PlatformError
from smarthome_core.fields import State
from smarthome_core.ids import new_id
from smarthome_core.messages.devices import StateChanged
from smarthome_core.messages.sessions import Answer, Complaint, Report, StoreReports

_IS_MISPLACED = (
    readings.c.device_id == sa.bindparam("of_device"),
    readings.c.ts == sa.bindparam("old_ts"),
    readings.c.number == sa.bindparam("of_number"),
)
_MOVE_READING = readings.update().where(*_IS_MISPLACED).values(ts=sa.bindparam("own_ts"))
_TAKE_READING = readings.delete().where(*_IS_MISPLACED).returning(*readings.c)


@dataclass(slots=True)
class _PendingState:
    """A device's state while the batch is applied to it."""

    row: Row
    properties: list[Property]
    state: State
    times: dict[str, float]
    count: int
    order: ReportOrder
    clock_offset_s: float | None
    is_heard: bool = False

    def meters_of(self, values: dict[str, Any]) -> dict[str, Any]:
        """All that is stored of a reading from a period that a move-out has erased."""
        meters = {each.key for each in self.properties if each.is_meter}
        return {key: value for key, value in values.items() if key in meters}


class _ReportBatch:
    def __init__(
        self,
        work: UnitOfWork,
        known: set[str],
        compacted: Mapping[tuple[str, float], Sequence[Mapping[str, Any]]],
        periods: Mapping[str, TenancyPeriods],
    ) -> None:
        self._work = work
        self._known = known
        self._compacted = compacted
        self._periods = periods
        self._states: dict[str, _PendingState] = {}
        self._readings: list[dict[str, Any]] = []
        self._moves: list[dict[str, Any]] = []
        self._moves_into_erased: list[tuple[_PendingState, dict[str, Any], float]] = []
        self._from_past_tenancy: dict[str, StateChanged] = {}
        self._refusals = RefusalBatch(work)

    def take(
        self,
        device: Row,
        entry: Report | Answer,
        fingerprint: str,
        command: StoredCommand | None,
        source: str,
    ) -> Failure | None:
        """Store the good values. A repeat gets the same answer, and changes nothing.

        `source` names the call that brought it.
        """
        if not (entry.state or entry.unread or entry.refused):
            return None
        pending = self._pending_state(device)
        values, failure = _sort_out(pending.properties, entry)
        if fingerprint in self._known or self._is_compacted(pending, entry, values):
            return failure
        if entry.kind == "report" and entry.clock_offset_s is not None and not entry.restored:
            pending.clock_offset_s = entry.clock_offset_s
        if failure:
            self._log_refusal(device, entry, failure, source)
        recorded: dict[str, Any] = values
        if entry.unread:
            unread = {each.key for each in pending.properties}.intersection(entry.unread)
            news = pending.order.newly_unread(unread, entry.ts, pending.times)
            recorded = values | dict.fromkeys(news)
        if recorded:
            self._known.add(fingerprint)
            self._apply(pending, entry, recorded, fingerprint, command)
        return failure

    def _log_refusal(
        self, device: Row, entry: Report | Answer, failure: Failure, source: str
    ) -> None:
        periods = self._periods.get(device.home_id)
        if periods and entry.ts < periods.vacated_at:  # It is of a former household's backlog.
            return
        for complaint in Complaint.all_in(failure):
            value = (entry.state or {}).get((complaint.field or "").removeprefix("state."))
            self._refusals.add(device.id, source, complaint, value=value)

    def _is_compacted(self, pending: _PendingState, entry: Report | Answer, values: State) -> bool:
        if self._work.settings.unsafe_no_dedup:
            return False
        if (by_number := pending.order.is_repeat(entry)) is not None:
            return by_number
        return values in self._compacted.get((pending.row.id, entry.ts), ())

    def _apply(
        self,
        pending: _PendingState,
        entry: Report | Answer,
        recorded: dict[str, Any],
        fingerprint: str,
        command: StoredCommand | None,
    ) -> None:
        device, restored = pending.row, entry.kind == "report" and entry.restored
        keys = [key for key, value in recorded.items() if value is not None]
        if restored:
            events = {each.key for each in pending.properties if each.kind == "event"}
            keys = [key for key in keys if key not in events]
        placed = pending.order.place(
            entry,
            keys,
            pending.times,
            number=pending.count + 1,
            now=self._work.now,
            session_opened_at=device.session_opened_at or 0,
            command_sent_at=command.sent_at if command else None,
        )
        periods, ts = self._periods.get(device.home_id), placed.ts
        measured_at = ts + placed.clock_lag_s
        if periods:
            ts = periods.corrected(ts, measured_at)
        for old_ts, number, own_ts in placed.misplaced:
            which = {"of_device": device.id, "old_ts": old_ts, "of_number": number}
            if periods and periods.is_erased(own_ts):
                self._moves_into_erased.append((pending, which, own_ts))
            else:
                self._moves.append(which | {"own_ts": own_ts})
        stored = recorded
        if restored:  # It is no reading, but shows that another value no longer holds.
            stored = {
                k: None for k in placed.fresh if pending.state.get(k) not in (None, stored[k])
            }
        if periods and periods.is_erased(ts):
            stored = pending.meters_of(stored)
        pending.is_heard |= not restored
        if stored:
            pending.count += 1
            self._readings.append(
                {
                    "device_id": device.id,
                    "ts": ts,
                    "number": pending.count,
                    "fingerprint": fingerprint,
                    "state": stored,
                }
            )
        # A value older than the stored one goes to history, and changes nothing else.
        if fresh := {key: recorded[key] for key in placed.fresh}:
            changed = StateChanged(
                device_id=device.id,
                state=fresh,
                ts=ts,
                cause=command.cause if command else None,
                command_id=command.id if command else None,
                restored=restored,
                previous=pending.state,
                properties=pending.properties,
                clock_lag_s=placed.clock_lag_s if ts == placed.ts else 0,
            )
            if periods and measured_at < (vacated_at := periods.vacated_at):
                fresh = self._note_outcome(changed, vacated_at)
            else:
                self._announce_outcome(pending)
                self._work.emit(device.home_id, changed)
            pending.state = pending.state | fresh
            pending.times |= dict.fromkeys(fresh, ts)

    def _note_outcome(self, changed: StateChanged, vacated_at: float) -> State:
        """Of a backlog from before a move-out, only how it left the device is told. Return that."""
        lasting = {each.key for each in changed.properties if outlasts_tenancy(each)}
        state = {key: value for key, value in changed.state.items() if key in lasting}
        earlier = self._from_past_tenancy.get(changed.device_id)
        outcome = (earlier.state if earlier else {}) | state
        # It sets off no rule, unless it leaves an alarm on.
        is_alarm = any(p.meaning == "alarm" and outcome.get(p.key) for p in changed.properties)
        told = {"state": outcome, "restored": not is_alarm, "clock_lag_s": 0}
        told["ts"] = datetime.fromtimestamp(vacated_at, UTC)
        self._from_past_tenancy[changed.device_id] = (earlier or changed).model_copy(update=told)
        return state

    def _announce_outcome(self, pending: _PendingState) -> None:
        if (outcome := self._from_past_tenancy.pop(pending.row.id, None)) and outcome.state:
            self._work.emit(pending.row.home_id, outcome)

    async def save(self) -> None:
        now, pendings = self._work.now, self._states.values()
        for each in pendings:
            self._announce_outcome(each)
        # A reading ends a time offline, which for these devices goes on.
        still_offline = mark_rows(
            (each.row.id, max([now, *each.times.values()]), "offline")
            for each in pendings
            if each.count > each.row.report_count and not each.row.online
        )
        await self._work.insert_many(readings, [*self._readings, *still_offline])
        await self._work.write_many(_MOVE_READING, self._moves)
        for pending, which, ts in self._moves_into_erased:
            row = await self._work.write_row(_TAKE_READING, **which)
            if row and (kept := pending.meters_of(row.state)):
                await self._work.insert_many(readings, [row._asdict() | {"ts": ts, "state": kept}])
        states = [
            {
                "id": each.row.id,
                "state": each.state,
                "state_times": each.times,
                "report_order": each.order.stored(each.state),
                "report_count": each.count,
                "clock_offset_s": each.clock_offset_s,
                "last_seen": now if each.is_heard else each.row.last_seen,
            }
            for each in pendings
        ]
        await self._work.update_many(devices, states)
        await self._refusals.save()

    def _pending_state(self, device: Row) -> _PendingState:
        if (pending := self._states.get(device.id)) is None:
            pending = self._states[device.id] = _PendingState(
                device,
                properties_of(device),
                device.state,
                device.state_times,
                device.report_count,
                ReportOrder(**device.report_order),
                device.clock_offset_s,
            )
        return pending


def _sort_out(properties: list[Property], entry: Report | Answer) -> tuple[State, Failure | None]:
    """Return the values that fit, and an error that names the others."""
    values = entry.state or {}
    if not entry.refused:
        try:
            check_values(properties, values, field="state")
        except Invalid:
            pass
        else:
            return values, None
    kept: State = {}
    problems = [Invalid(each.message, field=each.field) for each in entry.refused]
    for key, value in values.items():
        try:
            check_values(properties, {key: value}, field="state")
        except Invalid as problem:
            problems.append(problem)
        else:
            kept[key] = value
    errors = [error for each in problems for error in each.errors]
    failure = Invalid.of_fields(errors[:MAX_FIELDS_NAMED], code=problems[0].code).as_failure()
    failure.kept = list(kept)
    if kept:
        failure.message += f". Kept: {', '.join(kept)}."
    return kept, failure


@handles_many(StoreReports)
async def store_reports(
    work: UnitOfWork, requests: list[Request[StoreReports]]
) -> list[list[Failure | None] | PlatformError]:
    return await store_entries(work, [request.call for request in requests])


async def store_entries(
    work: UnitOfWork, calls: Sequence[StoreReports]
) -> list[list[Failure | None] | PlatformError]:
    prints = [[_fingerprint(work, call, entry) for entry in call.entries] for call in calls]
    home_ids = {call.device.home_id for call in calls}
    await work.lock_homes(home_ids)
    loaded, known, periods = await asyncio.gather(
        load_devices(work, {call.device.device_id for call in calls}),
        known_fingerprints(work, [each for of_call in prints for each in of_call]),
        load_periods(work, home_ids),
    )
    children = await Children.named_in(work, calls, loaded)
    waiting = {key for key, each in loaded.items() if each.unit_id and is_waiting(work, each)}
    await note_discarded(work, [c for c in calls if c.device.device_id in waiting], loaded)
    kept = (call for call in calls if call.device.device_id not in waiting)
    valid = [call for call in kept if still_valid(call.device, loaded)]
    handovers = await load_handovers(work, (loaded[call.device.device_id] for call in valid))
    moments = [
        (device.id, entry.ts)
        for call in valid
        for entry in call.entries
        if (device := children.subject_of(loaded[call.device.device_id], entry))
    ]
    compacted = await compacted_states(work, moments)
    batch = _ReportBatch(work, {row.fingerprint for row in known}, compacted, periods)
    answering = {
        call.device.device_id for call in valid for entry in call.entries if entry.kind == "answer"
    }
    commanded = [loaded[each] for each in answering]
    queue = await CommandQueue.open(work, [*commanded, *children.answering()])

    results: list[list[Failure | None] | PlatformError] = []
    for call, fingerprints in zip(calls, prints, strict=True):
        if not still_valid(call.device, loaded):
            results.append(token_refused())
            continue
        sender = loaded[call.device.device_id]
        refusals: list[Failure | None] = []
        for entry, fingerprint in zip(call.entries, fingerprints, strict=True):
            if sender.id in waiting or (
                sender.handover and predates_handover(handovers[sender.id], entry)
            ):
                refusals.append(None)
                continue
            device = children.subject_of(sender, entry)
            if device is None:
                reason = "is not a child of this hub; describe it first"
                refusals.append(Invalid(reason, code="unknown_child", field="child").as_failure())
                continue
            command = queue.answer(device.id, entry) if entry.kind == "answer" else None
            refusals.append(batch.take(device, entry, fingerprint, command, fingerprints[-1]))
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
