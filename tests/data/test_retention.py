import asyncio
import time

import pytest
import sqlalchemy as sa
from support.waiting import eventually

from backend_worker.db.database import Database
from backend_worker.db.migrate import migrate
from backend_worker.db.tables.commands import commands
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.history import readings
from backend_worker.db.tables.homes import homes
from backend_worker.history.maintenance import keep_within_retention
from backend_worker.runtime.unit_of_work import Worker
from smarthome_core.ids import id_at
from smarthome_core.settings import Settings

HOUR = 3600


async def record(worker, hours):
    """Two devices have had a reading every hour, and a command every day."""
    async with worker.work() as work:
        await work.insert(homes, id="home", name="Home", timezone="UTC", created_at=0)
        for device in ("a", "b"):
            ours = {"home_id": "home", "created_at": 0}
            await work.insert(devices, id=device, name=device, type="plug", **ours)
            moments = [time.time() - (n + 0.5) * HOUR for n in range(hours)]
            reading = {"device_id": device, "number": 1, "state": {"note": "x" * 400}}
            await work.write_many(
                readings.insert(),
                [reading | {"ts": ts, "fingerprint": f"{device}{ts}"} for ts in moments],
            )
            command = ours | {"device_id": device, "seq": 1, "set": {}, "cause": {}}
            command |= {"status": "confirmed", "expires_at": 0}
            await work.write_many(
                commands.insert(), [command | {"id": id_at(ts) + device} for ts in moments[::24]]
            )


async def counts(worker):
    async with worker.work() as work:
        return [
            await work.value(sa.select(sa.func.count()).select_from(table))
            for table in (readings, commands)
        ]


@pytest.mark.only_on("embedded", "cluster")
async def test_old_history_is_deleted_and_its_space_is_freed(database_url, tmp_path):
    async with Database(database_url) as database:
        await migrate(database)
        worker = Worker(database, None, Settings(history_days=10))
        await record(worker, hours=4800)
        file = tmp_path / "smarthome.db"
        size_before = database.is_sqlite and file.stat().st_size

        async def only_ten_days_are_left():
            return await counts(worker) == [2 * 240, 2 * 10]

        service = asyncio.create_task(keep_within_retention(worker))
        try:
            await eventually(only_ten_days_are_left)
            if database.is_sqlite:
                await eventually(lambda: file.stat().st_size < size_before / 4)
        finally:
            service.cancel()
            await asyncio.wait([service])
