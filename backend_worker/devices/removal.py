"""Deleting devices."""

import sqlalchemy as sa

from backend_worker.devices.presence import end_session
from backend_worker.devices.tables import devices
from backend_worker.history.purge import discard_history
from backend_worker.runtime.work import Work


async def remove_devices(work: Work, which: sa.ColumnElement[bool]) -> list[str]:
    """Delete devices of a locked home, with their connections and history. Return their ids."""
    doomed = await work.rows(sa.select(devices).where(which))
    await work.write(devices.delete().where(which))
    for device in doomed:
        end_session(work, device, "revoked")
    await discard_history(work, [device.id for device in doomed if device.report_count])
    return [device.id for device in doomed]
