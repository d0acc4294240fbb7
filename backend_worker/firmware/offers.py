"""Offers an image to devices. An offer may be lost, so it is repeated until the device reacts."""

import math
import random
from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.firmware import firmware_images
from backend_worker.db.tables.rollouts import firmware_updates, rollouts
from backend_worker.devices.presence import PERIODS_OF_SILENCE
from backend_worker.firmware import targets
from backend_worker.firmware.outcomes import BEFORE_INSTALLING
from backend_worker.firmware.rollout_store import tell_homes
from backend_worker.firmware.stages import BURST_S, Pace, room_in_stage
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.bus import topology
from smarthome_core.ids import new_id
from smarthome_core.messages.firmware import image_path
from smarthome_core.messages.firmware_reports import Offer, OfferUpdate
from smarthome_core.messages.rollouts import RolloutCounts

OFFERS_PER_STEP = 500
RESEND_AFTER_S = 5.0

_UNANSWERED = (
    sa.select(*firmware_updates.c["id", "hardware_id"])
    .where(
        firmware_updates.c.rollout_id == sa.bindparam("rollout_id"),
        firmware_updates.c.status == "offered",
        firmware_updates.c.sent_at <= sa.bindparam("before"),
    )
    .order_by(firmware_updates.c.sent_at)
    .limit(OFFERS_PER_STEP)
)
_EARLY = sa.select(*firmware_updates.c["id", "hardware_id"]).where(
    firmware_updates.c.rollout_id == sa.bindparam("rollout_id"),
    among(firmware_updates.c.status, "statuses"),
)
_DELETE = firmware_updates.delete().where(among(firmware_updates.c.id))


def _time_allowed(rollout: Row, target: Row) -> float:
    """A battery device may be asleep for a while before it is silent."""
    return float(rollout.timeout_s + (target.sleeps_s or 0) * PERIODS_OF_SILENCE)


def wanted_at_once(per_minute: float) -> int:
    """The most that one review could offer it to."""
    return min(OFFERS_PER_STEP, math.ceil(per_minute / 60 * BURST_S))


async def make_offers(
    work: UnitOfWork, rollout: Row, counts: RolloutCounts, hardware_ids: Collection[str]
) -> Row:
    """To as many of these as are ready, and the stage and the pace allow. Return the roll-out."""
    pace = Pace(rollout, work.now)
    limit = int(min(room_in_stage(rollout, counts), pace.allowance()))
    waiting = await targets.find_waiting(work, rollout, hardware_ids) if limit else []
    ready = [each for each in waiting if each.is_ready]
    if not (chosen := random.sample(ready, min(limit, len(ready)))):
        return rollout
    rows = [
        {
            "id": new_id(),
            "rollout_id": rollout.id,
            "hardware_id": each.hardware_id,
            "unit_id": each.unit_id,
            "device_id": None if each.unit_id else each.device_id,
            "from_version": each.version,
            "status": "offered",
            "offered_at": work.now,
            "sent_at": work.now,
            "allowed_s": _time_allowed(rollout, each),
            "deadline": work.now + _time_allowed(rollout, each),
        }
        for each in chosen
    ]
    await work.insert_many(firmware_updates, rows)
    await _send(work, rollout, chosen, {row["hardware_id"]: row["id"] for row in rows})
    await tell_homes(work, [each.hardware_id for each in chosen])
    pace.spend(len(chosen))
    return await work.update(rollouts, rollout.id, paced_until=pace.used_until)


async def repeat_unanswered(work: UnitOfWork, rollout: Row) -> None:
    due = await work.rows(_UNANSWERED, rollout_id=rollout.id, before=work.now - RESEND_AFTER_S)
    await repeat_offers(work, rollout, due)


async def repeat_offers(work: UnitOfWork, rollout: Row, updates: Sequence[Row]) -> None:
    if ids := {each.hardware_id: each.id for each in updates}:
        willing = await targets.find_willing(work, rollout, ids)
        await _send(work, rollout, [each for each in willing if each.is_connected], ids)
        sent = [{"id": each.id, "sent_at": work.now} for each in updates]
        await work.update_many(firmware_updates, sent)


async def take_back_stale(work: UnitOfWork, rollout: Row) -> None:
    """From devices that need an approval by now, or are out of their maker's hands.

    That says nothing about the image, so others take their places in the stage.
    """
    early = await work.rows(_EARLY, rollout_id=rollout.id, statuses=BEFORE_INSTALLING)
    found = await targets.find_willing(work, rollout, [each.hardware_id for each in early])
    willing = {each.hardware_id for each in found}
    if stale := [each for each in early if each.hardware_id not in willing]:
        await work.write(_DELETE, ids=[each.id for each in stale])
        await tell_homes(work, [each.hardware_id for each in stale])


async def _send(
    work: UnitOfWork, rollout: Row, connected: Sequence[Row], update_ids: Mapping[str, str]
) -> None:
    [image] = await work.rows(all_where(firmware_images.c.id), id=rollout.firmware_id)
    for each in connected:
        offer = Offer(
            id=update_ids[each.hardware_id],
            version=image.version,
            size=image.size,
            sha256=image.sha256,
            signature=image.signature,
            url=image_path(image.id),
        )
        notice = OfferUpdate(session_id=each.session_id, offer=offer)
        work.notify(topology.direct(each.gateway_key), notice)
