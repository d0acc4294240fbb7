"""The hardware that a roll-out is for: units, whoever has them, and the maker's own devices."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.custom_types import custom_type_uses, custom_types
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.firmware import firmware_images
from backend_worker.db.tables.homes import homes
from backend_worker.db.tables.rollouts import (
    asking_homes,
    firmware_updates,
    rollouts,
    update_approvals,
)
from backend_worker.db.tables.units import ALL_UNITS, IS_CLAIMED, batches, fleets, units
from backend_worker.firmware.audience import is_makers_own
from backend_worker.runtime.paging import Selection
from backend_worker.runtime.unit_of_work import UnitOfWork

_FLEET, _TYPE, _ROLLOUT, _IMAGE, _VERSION = (
    sa.bindparam(name, type_=sa.Text)
    for name in ("fleet_id", "type_key", "rollout_id", "image_id", "new_version")
)
_DEVICE = (
    devices.c.id.label("device_id"),
    *devices.c["home_id", "household", "unit_id", "session_id", "gateway_key", "sleeps_s"],
    (devices.c.session_id.is_not(None) & devices.c.gateway_key.is_not(None)).label("is_connected"),
)
_TYPES_OF_FLEETS = custom_type_uses.join(custom_types).join(
    fleets, fleets.c.user_id == custom_types.c.user_id
)

_UNITS = (
    sa.select(
        units.c.id.label("hardware_id"),
        units.c.firmware_version.label("version"),
        # Stock in boxes must not swell a stage, or its 5% could be every unit that was sold.
        (IS_CLAIMED | devices.c.session_id.is_not(None)).label("is_in_use"),
        *_DEVICE,
    )
    .select_from(ALL_UNITS)
    .where(batches.c.revoked_at.is_(None) | IS_CLAIMED)
)
_OWN_DEVICES = sa.select(devices.c.id, devices.c.firmware_version, sa.true(), *_DEVICE).where(
    is_makers_own(_FLEET, _TYPE)
)
# So that the search starts from the type, and not from all devices.
_USERS_OF_TYPE = (
    sa.select(custom_type_uses.c.device_id)
    .select_from(_TYPES_OF_FLEETS)
    .where(fleets.c.home_id == _FLEET, custom_types.c.key == _TYPE)
)
_OF_ROLLOUT = firmware_updates.c.rollout_id == _ROLLOUT
# Versions have no order. But one that was uploaded later, and flashed in the factory, must stay.
_LATER_VERSIONS = sa.select(firmware_images.c.version).where(
    firmware_images.c.home_id == _FLEET,
    firmware_images.c.type == _TYPE,
    firmware_images.c.id > _ROLLOUT,
)
_REPLACED_VERSIONS = sa.select(firmware_updates.c.from_version).where(
    _OF_ROLLOUT, firmware_updates.c.status == "succeeded"
)
_NEEDS_APPROVAL = sa.and_(
    sa.func.coalesce(update_approvals.c.ask_first, asking_homes.c.home_id.is_not(None)),
    sa.func.coalesce(update_approvals.c.approved_id, "") != _IMAGE,
)
_IS_UNASKED = _NEEDS_APPROVAL & (sa.func.coalesce(update_approvals.c.asked_id, "") != _IMAGE)


def unindexed(column: sa.Column[str]) -> sa.ColumnElement[str]:
    """A plan that was made while the table was small would walk a whole fleet by its index."""
    return column + ""


def _with_approvals(targets: sa.Subquery) -> Selection:
    is_its_side = (asking_homes.c.home_id == targets.c.home_id) & (
        asking_homes.c.household == targets.c.household
    )
    return (
        sa.select(
            targets,
            _NEEDS_APPROVAL.label("needs_approval"),
            _IS_UNASKED.label("is_unasked"),
            (targets.c.is_connected & ~_NEEDS_APPROVAL).label("is_ready"),
        )
        .select_from(targets)
        .outerjoin(update_approvals, update_approvals.c.device_id == targets.c.device_id)
        .outerjoin(asking_homes, is_its_side)
    )


def _waiting_of(targets: sa.Subquery) -> sa.Subquery:
    """Those on another version that have not been offered the image."""
    return (
        _with_approvals(targets)
        .where(
            targets.c.version != _VERSION,
            targets.c.version.not_in(_LATER_VERSIONS),
            sa.bindparam("any_version", type_=sa.Boolean)
            | targets.c.version.in_(_REPLACED_VERSIONS),
            ~sa.exists().where(
                firmware_updates.c.hardware_id == targets.c.hardware_id,
                unindexed(firmware_updates.c.rollout_id) == _ROLLOUT,
            ),
        )
        .subquery()
    )


_all = sa.union_all(
    _UNITS.where(units.c.home_id == _FLEET, units.c.type == _TYPE),
    _OWN_DEVICES.where(devices.c.id.in_(_USERS_OF_TYPE)),
).subquery()
_named = sa.union_all(
    _UNITS.where(among(units.c.id), unindexed(units.c.home_id) == _FLEET, units.c.type == _TYPE),
    _OWN_DEVICES.where(among(devices.c.id)),
).subquery()
_waiting = _waiting_of(_all)

_LIMIT = sa.bindparam("limit", type_=sa.Integer)
# At random, or the same buyers would be the first to get every bad image.
_READY = (
    sa.select(_waiting.c.hardware_id)
    .where(_waiting.c.is_ready)
    .order_by(sa.func.random())
    .limit(_LIMIT)
)
_UNASKED = sa.select(_waiting).where(_waiting.c.is_unasked).limit(_LIMIT)
_WAITING_AMONG = _waiting_of(_named).select()
_WILLING_AMONG = _with_approvals(_named).where(~_NEEDS_APPROVAL)
_homes = sa.union_all(
    *(sa.select(devices.c.home_id).where(among(key)) for key in devices.c["id", "unit_id"])
)
_WATCHED_HOMES = sa.select(homes.c.id).where(
    homes.c.id.in_(_homes), homes.c.watched_until > sa.bindparam("now")
)
_COUNTS = sa.select(
    sa.select(sa.func.count()).where(_OF_ROLLOUT).scalar_subquery().label("reached"),
    sa.func.count().label("waiting"),
    sa.func.count().filter(_waiting.c.is_in_use).label("in_use"),
    sa.func.count().filter(~_waiting.c.is_connected).label("offline"),
    sa.func.count().filter(_waiting.c.needs_approval).label("needs_approval"),
    sa.func.count().filter(_waiting.c.is_unasked).label("unasked"),
    sa.func.count().filter(_waiting.c.is_ready).label("ready"),
).select_from(_waiting)

_LATEST_OF_UNITS = (
    sa.select(rollouts, units.c.id.label("hardware_id"))
    .join(units, unindexed(units.c.home_id) == rollouts.c.home_id)
    .where(among(units.c.id), units.c.type == rollouts.c.type, rollouts.c.is_latest)
)
_LATEST_OF_DEVICES = (
    sa.select(rollouts, custom_type_uses.c.device_id.label("hardware_id"))
    .select_from(_TYPES_OF_FLEETS)
    .join(
        rollouts, (rollouts.c.home_id == fleets.c.home_id) & (rollouts.c.type == custom_types.c.key)
    )
    .where(among(custom_type_uses.c.device_id), rollouts.c.is_latest)
)
_LATEST = sa.union_all(_LATEST_OF_UNITS, _LATEST_OF_DEVICES).subquery().select()


@dataclass(frozen=True)
class Aim:
    """Stands in for the row of a roll-out that is about to start."""

    id: str
    home_id: str
    type: str
    version: str
    firmware_id: str
    finished_at: None = None


@dataclass(frozen=True)
class Census:
    """A roll-out's devices at one moment."""

    reached: int
    waiting: int
    # These are all among those that wait.
    in_use: int
    offline: int
    needs_approval: int
    unasked: int
    ready: int
    ready_ids: list[str]
    """Some of those that are connected, and need no approval."""


def hardware_id_of(device: Row) -> str:
    return str(device.unit_id or device.id)


async def latest_rollouts(work: UnitOfWork, hardware_ids: Collection[str]) -> dict[str, Row]:
    """For each, that of its type. Whether it is also meant for it is another question."""
    return {row.hardware_id: row for row in await work.rows(_LATEST, ids=hardware_ids)}


async def take_census(work: UnitOfWork, rollout: Row | Aim, most_ready: int) -> Census:
    """It reads the whole fleet, which is too slow for a transaction. So take it before a lock."""
    [counts] = await _of_waiting(work, _COUNTS, rollout)
    is_any = counts.ready and most_ready
    ready = await _of_waiting(work, _READY, rollout, limit=most_ready) if is_any else []
    return Census(**counts._asdict(), ready_ids=[each.hardware_id for each in ready])


async def find_waiting(work: UnitOfWork, rollout: Row, hardware_ids: Collection[str]) -> list[Row]:
    return await _of_waiting(work, _WAITING_AMONG, rollout, ids=hardware_ids)


async def find_unasked(work: UnitOfWork, rollout: Row, limit: int) -> list[Row]:
    """Waiting ones whose homes do not know yet that an approval is needed."""
    return await _of_waiting(work, _UNASKED, rollout, limit=limit)


async def find_willing(work: UnitOfWork, rollout: Row, hardware_ids: Collection[str]) -> list[Row]:
    """Those that the roll-out is still for, and that need no approval, offered or not."""
    if not hardware_ids:
        return []
    return await work.rows(
        _WILLING_AMONG,
        ids=hardware_ids,
        fleet_id=rollout.home_id,
        type_key=rollout.type,
        image_id=rollout.firmware_id or "",
        now=work.now,
    )


async def watched_homes(work: UnitOfWork, hardware_ids: Collection[str]) -> set[str]:
    """Their homes that someone has open."""
    rows = await work.rows(_WATCHED_HOMES, ids=hardware_ids, now=work.now) if hardware_ids else []
    return {row.id for row in rows}


async def _of_waiting(
    work: UnitOfWork, query: Selection, rollout: Row | Aim, **more: Any
) -> list[Row]:
    return await work.rows(
        query,
        any_version=rollout.finished_at is None,
        fleet_id=rollout.home_id,
        type_key=rollout.type,
        rollout_id=rollout.id,
        image_id=rollout.firmware_id or "",
        new_version=rollout.version,
        now=work.now,
        **more,
    )
