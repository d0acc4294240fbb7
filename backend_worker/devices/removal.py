"""Deleting devices."""

from typing import Any

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.runtime import dead_letters
from backend_worker.devices.presence import end_session
from backend_worker.readings.purge import discard_history
from backend_worker.runtime.unit_of_work import UnitOfWork

# The foreign key misses a letter that an older worker wrote during an upgrade.
_DELETE_DEAD_REPORTS = dead_letters.delete().where(
    among(dead_letters.c.body["device"]["device_id"].as_string())
)


async def remove_devices(
    work: UnitOfWork, which: sa.ColumnElement[bool], **parameters: Any
) -> list[str]:
    """Delete devices of locked homes, with their connections and history. Return their ids."""
    to_delete = await work.rows(sa.select(devices).where(which), **parameters)
    await work.write(devices.delete().where(which), **parameters)
    for device in to_delete:
        end_session(work, device, "revoked")
    ids = [device.id for device in to_delete]
    await discard_history(work, ids)
    await work.write(_DELETE_DEAD_REPORTS, ids=ids)
    return ids
