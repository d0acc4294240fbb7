"""Tokens in the results of jobs. Only one that its maker could still get is handed out."""

import contextlib
import csv
import io
from collections.abc import Collection

import sqlalchemy as sa

from backend_worker.accounts.credentials import hash_token
from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes, memberships, rooms
from backend_worker.db.tables.jobs import jobs
from backend_worker.devices.records import is_mqtt
from backend_worker.homes.access import (
    MEMBERS,
    Access,
    Permission,
    has_permission,
    is_health_only,
    limits_of,
    within_limits,
)
from backend_worker.jobs.results import read_secret_result, require_admin_scope
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict
from smarthome_core.spreadsheets import csv_text, read_text

WITHHELD = "Its token has since been replaced, the device deleted, or your access to it has ended."

_MANAGED_DEVICES = (
    sa.select(*devices.c["id", "name", "type", "properties", "serial", "token_hash"])
    .add_columns(homes.c.name.label("home"), rooms.c.name.label("room"))
    .add_columns(is_health_only(sa.bindparam("now")).label("health_only"))
    .select_from(
        MEMBERS.join(devices, devices.c.home_id == memberships.c.home_id)
        .join(homes, homes.c.id == devices.c.home_id)
        .outerjoin(rooms, rooms.c.id == devices.c.room_id)
    )
    .where(among(devices.c.id), memberships.c.user_id == sa.bindparam("user_id"))
    .where(has_permission(Permission.MANAGE))
)
_JOBS = (
    sa.select(jobs.c.id)
    .where(jobs.c.home_id == sa.bindparam("home_id"), jobs.c.user_id == sa.bindparam("user_id"))
    .where(among(jobs.c.kind, "kinds"))
    .order_by(jobs.c.id)
)


async def gather_tokens(work: UnitOfWork, access: Access, kinds: Collection[str]) -> dict[str, Row]:
    """By token: the devices that this person's jobs added, as they are now."""
    user, rows = access.user, []
    require_admin_scope(user)
    # A job that failed halfway has no result to download, but its devices were added.
    for job in await work.rows(_JOBS, home_id=access.home_id, user_id=user.id, kinds=kinds):
        # One that was stored under an earlier key must not keep back the later ones.
        with contextlib.suppress(Conflict):
            rows += _rows_of(await read_secret_result(work, job.id))
    return await _devices_by_token(work, user, rows)


async def without_invalid_tokens(work: UnitOfWork, job: Access, result: str) -> str:
    """For a result with the columns `device_id`, `token` and `message`."""
    rows = _rows_of(result)
    opened_by = await _devices_by_token(work, job.user, rows)
    for row in rows:
        if row["token"] and row["token"] not in opened_by:
            row.update(token="", message=WITHHELD)
    header = next(csv.reader(io.StringIO(result, newline="")))
    return csv_text([header, *(row.values() for row in rows)])


async def _devices_by_token(
    work: UnitOfWork, user: Principal, rows: list[dict[str, str]]
) -> dict[str, Row]:
    tokens = {row["device_id"]: row["token"] for row in rows if row["token"]}
    # A building's job may have added devices to a home that has since left it.
    managed = within_limits(_MANAGED_DEVICES, user)
    found = await work.rows(
        managed, ids=[*tokens], user_id=user.id, now=work.now, **limits_of(user)
    )
    by_id = {each.id: each for each in found}
    return {
        token: device
        for device_id, token in tokens.items()
        if (device := by_id.get(device_id))
        and device.token_hash == hash_token(token)
        # An MQTT password opens all of a home's traffic.
        and not (device.health_only and is_mqtt(device))
    }


def _rows_of(result: str) -> list[dict[str, str]]:
    rows = csv.DictReader(io.StringIO(result, newline=""))
    return [{column: read_text(cell) for column, cell in row.items()} for row in rows]
