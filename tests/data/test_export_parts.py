import csv
import io
from types import SimpleNamespace

import pytest

from backend_worker.db.database import Database
from backend_worker.db.migrate import migrate
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.history import readings
from backend_worker.db.tables.homes import homes
from backend_worker.history.export import export_step
from backend_worker.runtime.unit_of_work import Worker
from smarthome_core.settings import Settings

KEYS = [f"text{n}" for n in range(40)]


@pytest.mark.parametrize(("length", "reports"), [(1, 2000), (1024, 60)])
async def test_parts_stay_small_whatever_the_cells_hold_and_lose_no_row(tmp_path, length, reports):
    state = dict.fromkeys(KEYS, "x" * length)
    async with Database(f"sqlite:///{tmp_path / 'smarthome.db'}") as database:
        await migrate(database)
        worker = Worker(database, None, Settings())
        async with worker.work() as work:
            await work.insert(homes, id="home", name="Home", timezone="UTC", created_at=0)
            for key in "ab":
                ours = {"home_id": "home", "created_at": 0, "state": state}
                await work.insert(devices, id=key, name=key, type="plug", **ours)
                rows = [
                    {"device_id": key, "ts": n // 7, "number": n, "fingerprint": f"{key}{n}"}
                    | {"state": state | {"power": n}}
                    for n in range(1, reports + 1)
                ]
                await work.write_many(readings.insert(), rows)

        job = SimpleNamespace(home_id="home", parameters={"start": 0, "end": None}, checkpoint=None)
        parts = []
        while job.checkpoint or not parts:
            async with worker.work() as work:
                step = await export_step(work, job)
            job.checkpoint = step.checkpoint
            parts.append(step.text)

    assert len(parts) > 3 and max(map(len, parts)) < 2**20
    exported = [(r["device"], int(r["power"])) for r in csv.DictReader(io.StringIO("".join(parts)))]
    assert exported == [(key, n) for key in "ab" for n in range(1, reports + 1)]
