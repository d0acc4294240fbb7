"""Removes old entries, and those that hold a deleted device's readings."""

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.tables.automations import automation_runs
from backend_worker.db.tables.notifications import deliveries, destinations
from backend_worker.db.tables.scenes import scene_runs
from backend_worker.db.tables.timeline import timeline_notes
from backend_worker.runtime.events import Events, Phase, on_event
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.ids import id_at
from smarthome_core.messages.devices import DeviceRemoved

KEPT_FOR_S = 30 * 86400

_ENDED = automation_runs.c.resumes_at.is_(None)
_QUOTING_DEVICES = automation_runs.delete().where(
    _ENDED,
    among(automation_runs.c.occurrence["trigger"]["device_id"].as_string())
    | among(automation_runs.c.stopped_by["device_id"].as_string(), "same_ids"),
)
_OF_HOME = sa.select(destinations.c.id).where(destinations.c.home_id == sa.bindparam("home"))
_QUOTING_DELIVERIES = deliveries.delete().where(
    deliveries.c.destination_id.in_(_OF_HOME),
    deliveries.c.due_at.is_(None),
    deliveries.c.body.contains(sa.bindparam("device_id")),
)


@periodic(every_s=600)
async def delete_old_entries(work: UnitOfWork) -> bool:
    oldest = id_at(work.now - KEPT_FOR_S)
    return (
        await delete_some(work, timeline_notes, timeline_notes.c.id < oldest)
        or await delete_some(work, scene_runs, scene_runs.c.id < oldest)
        or await delete_some(work, automation_runs, (automation_runs.c.id < oldest) & _ENDED)
    )


@on_event(Phase.CLEAN_UP)
async def delete_entries_of_deleted_devices(work: UnitOfWork, events: Events) -> None:
    for home_id, happened in events.items():
        if gone := {each.device_id for each in happened if type(each) is DeviceRemoved}:
            in_home = _QUOTING_DEVICES.where(automation_runs.c.home_id == home_id)
            await work.write(in_home, ids=gone, same_ids=gone)
            each_gone = [{"home": home_id, "device_id": each} for each in gone]
            await work.write_many(_QUOTING_DELIVERIES, each_gone)
