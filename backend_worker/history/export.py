"""A home's history as CSV: a row per report and a column per property, device after device."""

import bisect
import itertools
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

import orjson
import sqlalchemy as sa
from pydantic import BaseModel

from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes
from backend_worker.devices.records import properties_of
from backend_worker.history.steps import zone_of
from backend_worker.homes.access import Access, Permission, authorize_home
from backend_worker.jobs.steps import Step, runs_jobs, start_job
from backend_worker.readings import store
from backend_worker.readings.blocks import Reading
from backend_worker.readings.marks import MARK
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Forbidden
from smarthome_core.messages.history import StartExport
from smarthome_core.messages.jobs import Job
from smarthome_core.spreadsheets import DecimalMark, csv_cells, csv_lines

# A step's rows are all that an export holds in memory, however long it is.
CELLS_PER_STEP = 48_000
# Long texts end a step sooner, or its part could be too large for the broker to carry.
TEXT_PER_STEP = 700_000
DEVICES_PER_STEP = 50
FIXED_COLUMNS = ("time", "device_id", "device")
DETAIL_COLUMNS = ("serial", "tags")
BYTE_ORDER_MARK = "\ufeff"

_LET_SINCE = sa.select(homes.c.let_since).where(homes.c.id == sa.bindparam("home_id"))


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
        return min((self.devices_done + max(within, 0)) / max(self.devices_total, 1), 0.99)


class _Format:
    def __init__(self, job: Row) -> None:
        spreadsheet = job.parameters.get("spreadsheet")
        self._mark: DecimalMark = "comma" if spreadsheet == "decimal_comma" else "point"
        self._zone = ZoneInfo(job.parameters["timezone"]) if spreadsheet else None
        self._has_details = job.parameters.get("device_details", False)

    def header(self, columns: Sequence[str]) -> str:
        fixed = (*FIXED_COLUMNS, *(DETAIL_COLUMNS if self._has_details else ()))
        names = [f"property_{key}" if key in fixed else key for key in columns]
        [line] = csv_lines([csv_cells([*fixed, *names], self._mark)], self._mark)
        return BYTE_ORDER_MARK + line if self._zone else line

    def lines(self, device: Row, readings: Sequence[Reading], columns: Sequence[str]) -> list[str]:
        """Column by column, so that Python does little for each cell."""
        times, _, states = zip(*readings, strict=True)
        reported = set(itertools.chain.from_iterable(states))
        details = [device.serial, ", ".join(device.tags)] if self._has_details else []
        by_column: list[Iterable[str]] = [
            _local_times(times, self._zone) if self._zone else _rfc_3339(times, UTC),
            *map(itertools.repeat, csv_cells([device.id, device.name, *details], self._mark)),
            *(
                csv_cells([state.get(key) for state in states], self._mark)
                if key in reported
                else itertools.repeat("")
                for key in columns
            ),
        ]
        return csv_lines(zip(*by_column, strict=False), self._mark)


async def authorize_export(work: UnitOfWork, user: Principal, home_id: str) -> Access:
    """Not for staff who are let in: a file would outlast their visit, and the move-out."""
    access = await authorize_home(work, user, home_id, Permission.EDIT, fleet=True)
    if access.let_since is not None and not access.view.household:
        raise Forbidden(
            "While a home is let, only its residents can export it.", code="home_is_let"
        )
    return access


@handles(StartExport)
async def start_export(work: UnitOfWork, request: Request[StartExport]) -> Job:
    access = await authorize_export(work, request.user, request.call.home_id)
    asked = request.call.period
    zone = await zone_of(work, access.home_id) if asked.spreadsheet else UTC
    parameters = {
        "start": max(asked.start.timestamp() if asked.start else 0, access.view.since_s),
        "end": asked.end.timestamp() if asked.end else None,
        "spreadsheet": asked.spreadsheet,
        "timezone": str(zone),
        "device_details": asked.device_details,
        "household": access.view.household,
    }
    return await start_job(work, request.user, access, "export", parameters, subject="history")


@runs_jobs("export")
async def export_step(work: UnitOfWork, job: Row) -> Step:
    in_home = sa.select(devices).where(devices.c.home_id == job.home_id).order_by(devices.c.id)
    let_since = None
    if not job.parameters.get("household"):  # The home may have been let since it was asked for.
        in_home = in_home.where(~devices.c.household)
        let_since = await work.value(_LET_SINCE, home_id=job.home_id)
    written_as = _Format(job)
    if job.checkpoint is None:
        every_device = await work.rows(in_home)
        asked_end = job.parameters["end"]
        at = _Position(
            columns=_columns(every_device),
            end=work.now if asked_end is None else min(asked_end, work.now),
            devices_total=len(every_device),
        )
        return Step(0, at.model_dump(), written_as.header(at.columns))

    at = _Position(**job.checkpoint)
    if let_since is not None:
        at.end = min(at.end, let_since - store.TICK_S)
    batch = await work.rows(
        in_home.where(devices.c.id > at.last_device_done).limit(DEVICES_PER_STEP)
    )
    lines: list[str] = []
    for device in batch:
        if at.device_id != device.id:
            at.device_id, at.ts, at.number = device.id, job.parameters["start"], 0
        if not await _add_lines(work, device, at, written_as, lines):
            break
        at.last_device_done, at.device_id = device.id, None
        at.devices_done += 1
    return Step(at.progress, at.model_dump() if batch else None, "".join(lines))


async def _add_lines(
    work: UnitOfWork, device: Row, at: _Position, written_as: _Format, lines: list[str]
) -> bool:
    """Add as many as fit the step, and move `at` past them. Return whether the device is done."""
    room = max(CELLS_PER_STEP // (len(FIXED_COLUMNS) + len(at.columns)), 10) - len(lines)
    if room <= 0:
        return False
    loaded, rest = await store.load(
        work, device.id, (at.ts, at.number), store.just_after(at.end), limit=room
    )
    if len(loaded) > room:  # Blocks come whole.
        loaded, rest = loaded[:room], store.position_of(loaded[room - 1])
    if loaded and not at.number:
        at.first_ts = loaded[0][0]
    found = [
        reading
        for reading in loaded
        if MARK not in (state := reading[2])
        and (any(state.values()) or [*state.values()].count(None) < len(state))
    ]
    added = written_as.lines(device, found, at.columns) if found else []
    sizes = list(itertools.accumulate(map(len, added), initial=sum(map(len, lines))))
    fitting = bisect.bisect_left(sizes, TEXT_PER_STEP)
    lines += added[:fitting]
    if fitting < len(added):
        rest = store.position_of(found[fitting - 1]) if fitting else (at.ts, at.number)
    if rest:
        at.ts, at.number = rest
    return rest is None


def _rfc_3339(times: Iterable[float], zone: tzinfo) -> list[str]:
    """orjson writes them several times as fast as `isoformat`."""
    moments = list(map(datetime.fromtimestamp, times, itertools.repeat(zone)))
    written: list[str] = orjson.loads(orjson.dumps(moments, option=orjson.OPT_UTC_Z))
    return written


def _local_times(times: Iterable[float], zone: tzinfo) -> list[str]:
    """With an offset or a fraction of a second, a spreadsheet would take it for text."""
    return [each[:19].replace("T", " ") for each in _rfc_3339(times, zone)]


def _columns(every_device: Iterable[Row]) -> list[str]:
    """Each property, and each that a device has reported but no longer declares."""
    keys = (
        key
        for device in every_device
        for key in [*(each.key for each in properties_of(device)), *device.state]
    )
    return list(dict.fromkeys(keys))
