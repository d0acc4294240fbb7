"""Emits the events whose homes were busy. See `UnitOfWork.emit_when_free`."""

from backend_worker.runtime.periodic import lock_some_homes
from backend_worker.runtime.registry import periodic
from backend_worker.runtime.unit_of_work import UnitOfWork


@periodic(every_s=1)
async def emit_late_events(work: UnitOfWork) -> None:
    waiting = work.worker.late_events
    await lock_some_homes(work, home_ids := set(waiting))
    for home_id in work.homes:
        for event in waiting.pop(home_id):
            work.emit(home_id, event)
    if not work.homes:  # They were waited for, so they have been deleted.
        for home_id in home_ids:
            del waiting[home_id]
