"""A home's history as CSV: a row per report and a column per property, device after device."""

from collections.abc import Iterable
from datetime import UTC, datetime

import sqlalchemy as sa
from pydantic import BaseModel

from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.devices.records import properties_of
from backend_worker.history.queries import READINGS_AFTER
from backend_worker.homes.access import Permission, authorize_home
from backend_worker.jobs.steps import Step, runs_jobs, start_job
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.fields import Scalar
from smarthome_core.messages.history import StartExport
from smarthome_core.messages.jobs import Job
from smarthome_core.spreadsheets import csv_text

# A step's rows are all that an export holds in memory, however long it is.
CELLS_PER_STEP = 20_000
# Long texts end a step sooner, or its part could be too large for the broker to carry.
TEXT_PER_STEP = 500_000
DEVICES_PER_STEP = 50
FIXED_COLUMNS = ("time", "device_id", "device")


class _Position(BaseModel):
    columns: list[str]
    end: float
    devices_total: int
    devices_done: int = 0
    last_device_done: str = ""
    device_id: str | None = None
    first_ts: float = 0
    ts: float = 0
    number: int = 0

    @property
    def progress(self) -> float:
        within = (
            (self.ts - self.first_ts) / (self.end - self.first_ts or 1) if self.device_id else 0
        )
        return min((self.devices_done + within) / max(self.devices_total, 1), 0.99)


@handles(StartExport)
async def start_export(work: UnitOfWork, request: Request[StartExport]) -> Job:
    access = await authorize_home(work, request.user, request.call.home_id, Permission.MANAGE)
    start, end = request.call.period.start, request.call.period.end
    parameters = {
        "start": start.timestamp() if start else 0,
        "end": end.timestamp() if end else None,
    }
    file_name = f"history-{datetime.fromtimestamp(work.now, UTC):%Y-%m-%d}.csv"
    return await start_job(work, request.user, access, "export", parameters, file_name)


@runs_jobs("export")
async def export_step(work: UnitOfWork, job: Row) -> Step:
    in_home = sa.select(devices).where(devices.c.home_id == job.home_id).order_by(devices.c.id)
    if job.checkpoint is None:
        every_device = await work.rows(in_home)
        asked_end = job.parameters["end"]
        at = _Position(
            columns=_columns(every_device),
            end=work.now if asked_end is None else min(asked_end, work.now),
            devices_total=len(every_device),
        )
        names = [f"property_{key}" if key in FIXED_COLUMNS else key for key in at.columns]
        return Step(0, at.model_dump(), csv_text([[*FIXED_COLUMNS, *names]]))

    at = _Position(**job.checkpoint)
    batch = await work.rows(
        in_home.where(devices.c.id > at.last_device_done).limit(DEVICES_PER_STEP)
    )
    room = max(CELLS_PER_STEP // (len(FIXED_COLUMNS) + len(at.columns)), 10)
    lines: list[list[Scalar | None]] = []
    characters = 0
    for device in batch:
        if at.device_id != device.id:
            at.device_id, at.ts, at.number = device.id, job.parameters["start"], 0
        rows = await work.rows(
            READINGS_AFTER,
            device_id=device.id,
            start=at.ts,
            number=at.number,
            end=at.end,
            limit=room - len(lines),
        )
        if rows and not at.number:
            at.first_ts = rows[0].ts
        for row in rows:
            lines.append([_time(row.ts), device.id, device.name, *map(row.state.get, at.columns)])
            at.ts, at.number = row.ts, row.number
            characters += sum(len(each) for each in row.state.values() if isinstance(each, str))
            if characters >= TEXT_PER_STEP:
                break
        if len(lines) == room or characters >= TEXT_PER_STEP:
            break
        at.last_device_done, at.device_id = device.id, None
        at.devices_done += 1
    return Step(at.progress, at.model_dump() if batch else None, csv_text(lines))


def _time(ts: float) -> str:
    return datetime.fromtimestamp(ts, UTC).isoformat().replace("+00:00", "Z")


def _columns(every_device: Iterable[Row]) -> list[str]:
    """Each property, and each that a device has reported but no longer declares."""
    keys = (
        key
        for device in every_device
        for key in [*(each.key for each in properties_of(device)), *device.state]
    )
    return list(dict.fromkeys(keys))
