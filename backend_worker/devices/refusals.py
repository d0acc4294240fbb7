"""What a device sent that was refused. Each different complaint is kept once, with a count."""

import functools
from collections import Counter
from collections.abc import Collection
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from backend_worker.db.database import Database
from backend_worker.db.dialects import among
from backend_worker.db.statements import Statement
from backend_worker.db.tables.connections import refusals
from backend_worker.devices.connection_log import KEPT_FOR_S
from backend_worker.devices.records import lock_devices, still_valid
from backend_worker.runtime.registry import Request, handles_many
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Kind, printable
from smarthome_core.fields import Scalar
from smarthome_core.messages.sessions import MAX_REFUSALS, Complaint, LogRefusals

_BY_DEVICE = sa.select(refusals).where(among(refusals.c.device_id))


@dataclass(slots=True)
class StoredRefusal:
    kind: Kind
    field: str | None
    message: str
    first_at: float
    last_at: float
    count: int = 0
    value: Scalar | None = None
    source: str = ""
    """Names the call that last added to it, which may be delivered again."""


async def load_refusals(
    work: UnitOfWork, device_ids: Collection[str]
) -> dict[str, list[StoredRefusal]]:
    """By device, the latest last."""
    found: dict[str, list[StoredRefusal]] = {each: [] for each in device_ids}
    for row in await work.rows(_BY_DEVICE, ids=device_ids):
        recent = (each for each in row.entries if each["last_at"] >= work.now - KEPT_FOR_S)
        found[row.device_id] = [StoredRefusal(**each) for each in recent]
    return found


@functools.cache
def _upsert(database: Database) -> Statement:
    insert = database.upsert(refusals)
    changes = {name: insert.excluded[name] for name in ("entries", "updated_at")}
    return insert.on_conflict_do_update(index_elements=["device_id"], set_=changes)


class RefusalBatch:
    """For devices of locked homes. It makes no query unless something was refused."""

    def __init__(self, work: UnitOfWork) -> None:
        self._work = work
        self._counts: Counter[tuple[str, str, Complaint]] = Counter()
        self._values: dict[tuple[str, Complaint], Scalar | None] = {}

    def add(
        self,
        device_id: str,
        source: str,
        complaint: Complaint,
        *,
        count: int = 1,
        value: Scalar | None = None,
    ) -> None:
        self._counts[device_id, source, complaint] += count
        self._values[device_id, complaint] = printable(value) if isinstance(value, str) else value

    async def save(self) -> None:
        if not self._counts:
            return
        work = self._work
        stored = await load_refusals(work, {device_id for device_id, _, _ in self._counts})
        logs = {
            device_id: {Complaint(each.kind, each.field, each.message): each for each in entries}
            for device_id, entries in stored.items()
        }
        for (device_id, source, complaint), count in self._counts.items():
            log = logs[device_id]
            entry = log.pop(complaint, None) or StoredRefusal(*complaint, work.now, work.now)
            if entry.source != source:
                entry.count += count
                entry.source, entry.last_at = source, work.now
                entry.value = self._values[device_id, complaint]
            log[complaint] = entry
        rows = [
            {
                "device_id": device_id,
                "entries": [asdict(each) for each in [*log.values()][-MAX_REFUSALS:]],
                "updated_at": work.now,
            }
            for device_id, log in logs.items()
        ]
        await work.write_many(_upsert(work.worker.database), rows)


@handles_many(LogRefusals)
async def log_refusals(work: UnitOfWork, requests: list[Request[LogRefusals]]) -> list[None]:
    calls = {request.call.batch_id: request.call for request in requests}.values()
    loaded = await lock_devices(work, [call.device for call in calls])
    batch = RefusalBatch(work)
    for call in calls:
        for complaint, count in call.counts if still_valid(call.device, loaded) else ():
            batch.add(call.device.device_id, call.batch_id, complaint, count=count)
    await batch.save()
    return [None] * len(requests)
