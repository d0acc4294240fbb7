"""Devices' firmware reports. Most say nothing new, and then take no lock and write nothing."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.rollouts import firmware_updates, rollouts
from backend_worker.db.tables.units import units
from backend_worker.devices.records import announce_device, load_devices, still_valid, token_refused
from backend_worker.firmware import offers, targets
from backend_worker.firmware.outcomes import BEFORE_INSTALLING, Changes, judge
from backend_worker.firmware.reviews import review
from backend_worker.firmware.rollout_store import (
    FIRMWARE_CHANGED,
    is_offering,
    is_open,
    review_soon,
    tally,
)
from backend_worker.firmware.targets import hardware_id_of, latest_rollouts, unindexed
from backend_worker.runtime.registry import Request, handles_many
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict, Failure, PlatformError
from smarthome_core.messages.firmware_reports import UPDATE_WITHDRAWN, StoreFirmwareReport

_ROLLOUTS = sa.select(rollouts).where(among(rollouts.c.id))
# An earlier roll-out's update only matters while the device is installing it.
_UPDATES = (
    sa.select(firmware_updates, rollouts.c.version.label("new_version"))
    .join(rollouts, rollouts.c.id == unindexed(firmware_updates.c.rollout_id))
    .where(
        among(firmware_updates.c.hardware_id),
        rollouts.c.is_latest | (firmware_updates.c.status == "installing"),
    )
)
_SET_UNIT_VERSION = units.update().where(units.c.id == sa.bindparam("unit_id"))
_CHANGING = (
    "from_version",
    "status",
    "failure",
    "message",
    "is_excused",
    "boot",
    "deadline",
    "ended_at",
)


class _Known(NamedTuple):
    """Of one device."""

    device: Row
    updates: Sequence[tuple[Row, Row]]
    """Each with its roll-out."""
    latest: Row | None
    may_install: bool


@dataclass
class _News:
    """For one roll-out."""

    rollout: Row
    changed: list[Changes] = field(default_factory=list)
    returned: list[Row] = field(default_factory=list)
    """Updates whose devices have connected again, and may have lost the offer."""
    waiting: list[str] = field(default_factory=list)
    """Hardware that has had no offer."""
    reconnected: list[str] = field(default_factory=list)
    """The same, on the version that it had before. The roll-out may not be for it at all."""


@dataclass
class _Plan:
    """All that a batch of reports calls for."""

    versions: list[tuple[Row, str]] = field(default_factory=list)
    news: dict[str, _News] = field(default_factory=dict)
    homes_to_tell: set[str] = field(default_factory=set)
    answers: list[Failure | PlatformError | None] = field(default_factory=list)

    def of(self, rollout: Row) -> _News:
        return self.news.setdefault(rollout.id, _News(rollout))

    def home_ids(self) -> set[str]:
        fleets = {each.rollout.home_id for each in self.news.values()}
        return fleets | self.homes_to_tell | {device.home_id for device, _ in self.versions}


@handles_many(StoreFirmwareReport)
async def store_firmware_reports(
    work: UnitOfWork, requests: list[Request[StoreFirmwareReport]]
) -> list[Failure | PlatformError | None]:
    calls = [request.call for request in requests]
    plan = await _plan(work, calls)
    while not plan.home_ids() <= work.homes.keys():
        await work.lock_homes(plan.home_ids())
        plan = await _plan(work, calls)
    await asyncio.gather(*(_set_version(work, *each) for each in plan.versions))
    for home_id in plan.homes_to_tell:
        work.emit(home_id, FIRMWARE_CHANGED)
    for news in plan.news.values():
        await _follow(work, news)
    return plan.answers


async def _plan(work: UnitOfWork, calls: Sequence[StoreFirmwareReport]) -> _Plan:
    loaded = await load_devices(work, {call.device.device_id for call in calls})
    hardware_ids = [hardware_id_of(device) for device in loaded.values()]
    latest, rows = await asyncio.gather(
        latest_rollouts(work, hardware_ids), work.rows(_UPDATES, ids=hardware_ids)
    )
    by_id = {each.id: each for each in latest.values()}
    if others := {row.rollout_id for row in rows} - by_id.keys():
        by_id |= {each.id: each for each in await work.rows(_ROLLOUTS, ids=others)}
    updates: dict[str, list[tuple[Row, Row]]] = defaultdict(list)
    for row in rows:
        if row.rollout_id in by_id:
            updates[row.hardware_id].append((row, by_id[row.rollout_id]))

    # A device has one report in flight, so any other of its calls here is a leftover.
    current = {
        call.device.device_id: call
        for call in sorted(calls, key=lambda call: (call.session_id, call.number))
        if still_valid(call.device, loaded)
        and loaded[call.device.device_id].session_id in (None, call.session_id)
    }
    asking = [hardware_id_of(loaded[key]) for key, call in current.items() if _would_install(call)]
    plan, refusals, allowed = _Plan(), {}, await _allowed_to_install(work, latest, asking)
    for device_id, call in current.items():
        hardware_id = hardware_id_of(device := loaded[device_id])
        known = _Known(
            device, updates[hardware_id], latest.get(hardware_id), hardware_id in allowed
        )
        refusals[device_id] = _take(work, plan, call, known)
    await _drop_bystanders(work, plan)
    plan.answers = [
        refusals.get(call.device.device_id) if still_valid(call.device, loaded) else token_refused()
        for call in calls
    ]
    return plan


def _would_install(call: StoreFirmwareReport) -> bool:
    return call.report.update is not None and call.report.update.state == "installing"


async def _allowed_to_install(
    work: UnitOfWork, latest: dict[str, Row], hardware_ids: Sequence[str]
) -> set[str]:
    """Since its offer, a unit may have been claimed by a home that wants to be asked."""
    by_rollout: dict[str, list[str]] = defaultdict(list)
    for each in hardware_ids:
        if each in latest:
            by_rollout[latest[each].id].append(each)
    found = [await targets.find_willing(work, latest[ids[0]], ids) for ids in by_rollout.values()]
    return {row.hardware_id for rows in found for row in rows}


async def _drop_bystanders(work: UnitOfWork, plan: _Plan) -> None:
    """Units that left the factory on newer firmware must not lock their fleet at each connect."""
    for news in [each for each in plan.news.values() if each.reconnected]:
        waiting = await targets.find_waiting(work, news.rollout, news.reconnected)
        news.waiting += [each.hardware_id for each in waiting]
        if not (news.changed or news.returned or news.waiting):
            del plan.news[news.rollout.id]


def _take(
    work: UnitOfWork, plan: _Plan, call: StoreFirmwareReport, known: _Known
) -> Failure | None:
    """Add to the plan what the report calls for. Return a refusal of what the device is to do."""
    device, updates, latest, _ = known
    statuses = {update.id: update.status for update, _ in updates}
    if any(_is_outdated(call, device, update) for update, _ in updates):
        return _refusal(call, statuses)
    if is_new := device.firmware_version != call.report.version:
        plan.versions.append((device, call.report.version))
    for update, rollout in updates:
        changes = judge(
            update,
            call,
            may_install=known.may_install and is_offering(rollout),
            is_open=is_open(rollout),
            is_healthy=work.healthy,
        )
        statuses[update.id] = changes.get("status", update.status)
        if changes:
            plan.of(rollout).changed.append(_changed(work, rollout, update, changes, call))
            plan.homes_to_tell.add(device.home_id)
        if call.number == 1 and statuses[update.id] in BEFORE_INSTALLING and is_offering(rollout):
            plan.of(rollout).returned.append(update)
    is_unreached = latest and all(rollout.id != latest.id for _, rollout in updates)
    if latest and is_unreached and is_offering(latest):
        if is_new:
            plan.of(latest).waiting.append(hardware_id_of(device))
        elif latest.version != call.report.version:
            plan.of(latest).reconnected.append(hardware_id_of(device))
    return _refusal(call, statuses)


def _is_outdated(call: StoreFirmwareReport, device: Row, update: Row) -> bool:
    """A late repeat of "still on the old version" would look like a roll-back."""
    if update.session_id == call.session_id:
        return bool(call.number <= update.number)
    return device.session_id is None and call.session_id < (update.session_id or "")


def _changed(
    work: UnitOfWork, rollout: Row, update: Row, changes: Changes, call: StoreFirmwareReport
) -> Changes:
    row = {name: getattr(update, name) for name in _CHANGING} | changes
    is_retried = update.status == "failed" and row["status"] == "offered"
    if is_retried or changes.get("status") == "installing":
        row["deadline"] = work.now + update.allowed_s
    elif changes.get("status") in ("succeeded", "failed"):
        row["ended_at"] = work.now
    if is_retried and rollout.status == "halted":  # As the resume would have done to its failure.
        row["is_excused"] = True
    elif changes.get("status") in ("downloading", "installing") or changes.get("failure"):
        row["is_excused"] = False  # This is news of the image.
    return row | {"id": update.id, "session_id": call.session_id, "number": call.number}


def _refusal(call: StoreFirmwareReport, statuses: dict[str, str]) -> Failure | None:
    progress = call.report.update
    if progress is None or progress.state != "installing":
        return None
    if statuses.get(progress.id) in ("installing", "succeeded"):
        return None
    reason = "Do not install this update. If it is to go ahead, it will be offered again."
    return Conflict(reason, code=UPDATE_WITHDRAWN).as_failure()


async def _set_version(work: UnitOfWork, device: Row, version: str) -> None:
    if device.unit_id:
        await work.write(_SET_UNIT_VERSION, unit_id=device.unit_id, firmware_version=version)
    announce_device(work, await work.update(devices, device.id, firmware_version=version))


async def _follow(work: UnitOfWork, news: _News) -> None:
    rollout = news.rollout
    await work.update_many(firmware_updates, news.changed)
    statuses = {each["status"] for each in news.changed}
    if rollout.next_stage_at and "succeeded" in statuses:  # A late one gets the whole soak too.
        rollout = await work.update(rollouts, rollout.id, next_stage_at=work.now + rollout.soak_s)
    if "failed" in statuses:
        await review(work, rollout)  # At once: no other device may install before a halt.
        [rollout] = await work.rows(_ROLLOUTS, ids=[rollout.id])
    if is_offering(rollout):
        # Not left to the review, since a battery device stays only for a moment.
        await offers.repeat_offers(work, rollout, news.returned)
        if news.waiting:
            counts, _ = await tally(work, rollout)
            await offers.make_offers(work, rollout, counts, news.waiting)
    await review_soon(work, [rollout.id])
