import asyncio
import contextlib
import gzip
import io
import json
import sqlite3
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from make_schema_sample import EMAIL, SAMPLES
from support import deployments
from support.deployments import smarthome
from support.people import World

from backend_worker.alerts.watching import review_due_homes
from backend_worker.backup.archive import BackupError
from backend_worker.backup.restoring import restore
from backend_worker.db.database import Database
from backend_worker.db.migrate import migrate
from backend_worker.db.schema import metadata
from backend_worker.db.tables.alerts import alerts
from backend_worker.readings.marks import MARK
from backend_worker.runtime.registry import load_features
from backend_worker.runtime.unit_of_work import Worker
from smarthome_core.settings import Settings

STORED = sorted(path.stem for path in SAMPLES.glob("*.sql"))
on_both_databases = pytest.mark.only_on("embedded", "cluster")
MIGRATE_ON_CUE = """
import asyncio, logging, sys
from backend_worker.db.database import Database
from backend_worker.db.migrate import migrate
logging.basicConfig(level=logging.INFO, stream=sys.stdout)
print("ready", flush=True)
asyncio.run(migrate(Database(input())))
"""


async def run_on(url, action):
    engine = Database(url).engine()
    async with engine.begin() as connection:
        result = await connection.run_sync(action)
    await engine.dispose()
    return result


@pytest.mark.only_on("cluster")
async def test_workers_that_start_together_migrate_once(database_url):
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
    command = (deployments.SMARTHOME[0], "-c", MIGRATE_ON_CUE)
    workers = [await asyncio.create_subprocess_exec(*command, **pipes) for _ in range(3)]
    for worker in workers:
        await worker.stdout.readline()
    logs = await asyncio.gather(*(worker.communicate(database_url.encode()) for worker in workers))
    assert [worker.returncode for worker in workers] == [0, 0, 0]
    assert sorted(b"Running upgrade" in log for log, _ in logs) == [False, False, True]


@on_both_databases
async def test_migrations_make_the_tables_that_the_code_declares(database_url):
    load_features()
    await migrate(Database(database_url))
    assert not await run_on(
        database_url, lambda to: compare_metadata(MigrationContext.configure(to), metadata)
    )


@on_both_databases
async def test_a_newer_database_is_refused_and_left_alone(database_url, tmp_path):
    await migrate(Database(database_url))
    versions = sa.table("alembic_version", sa.column("version_num"))
    await run_on(database_url, lambda to: to.execute(versions.insert().values(version_num="9999")))
    port = deployments.free_ports()
    flags = ("--port", port, "--stomp-port", port + 2, "--data-dir", tmp_path)
    done = smarthome("up", *flags, env={"SMARTHOME_DATABASE_URL": database_url}, check=False)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "schema 9999, which is newer than this program" in done.stderr


async def test_a_backup_of_a_newer_release_is_refused(tmp_path):
    header, _, rest = gzip.decompress((SAMPLES / "0001.backup").read_bytes()).partition(b"\n")
    settings = Settings(database_url=f"sqlite:///{tmp_path / 'new.db'}", secret_key="key")
    for change in ({"revisions": ["9999"]}, {"version": 2}):
        newer = json.dumps(json.loads(header) | change).encode() + b"\n" + rest
        with pytest.raises(BackupError, match="newer smarthome-cloud"):
            await restore(settings, io.BytesIO(gzip.compress(newer)))


def load_dump(name, database: Path):
    with contextlib.closing(sqlite3.connect(database)) as connection:
        connection.executescript((SAMPLES / f"{name}.sql").read_text(encoding="utf-8"))


@on_both_databases
@pytest.mark.parametrize("name", STORED)
async def test_every_stored_backup_restores(name, database_url):
    with (SAMPLES / f"{name}.backup").open("rb") as file:
        await restore(Settings(database_url=database_url, secret_key="key"), file)
    states = sa.select(metadata.tables["readings"].c.state)
    stored = await run_on(database_url, lambda to: to.scalars(states).all())
    assert {"energy": 3.5} in stored
    # Its plug was connected for a while. No value may hold from then until today.
    assert {MARK: "online"} in stored and {MARK: "offline"} in stored


@pytest.mark.parametrize("name", STORED)
async def test_every_stored_database_opens_and_works(name, tmp_path):
    load_dump(name, tmp_path / "smarthome.db")
    variables = {"SMARTHOME_HISTORY_DAYS": "0"}
    with deployments.embedded(data_dir=tmp_path, variables=variables) as deployment:
        world = World(deployment)
        async with world.cleanup:
            me = await world.log_in(EMAIL)
            [home] = await me.items("/homes")
            path = f"/homes/{home['id']}"
            plug, _ = await me.items(f"{path}/devices")
            assert await me.history(plug, "energy") == [1, 2, 3.5]
            for collection in ("rooms", "scenes", "automations", "notifications", "members"):
                assert await me.items(f"{path}/{collection}")
            assert await me.items(f"{path}/timeline")
            [hook] = await me.items(f"{path}/webhooks")
            assert await me.items(f"/webhooks/{hook['id']}/deliveries")
            assert not hook["alerts"]  # Its receiver was written when only rules called it.
            [rule] = await me.items(f"{path}/automations")
            assert rule["last_run"]["result"] == "unknown"  # Format 0001 kept no webhook's result.
            await world.connect(await me.post(f"/devices/{plug['id']}/token"))
            command = await me.command(plug, {"on": False})
            await me.until(f"/commands/{command['id']}", status="confirmed")


async def test_what_was_wrong_before_an_upgrade_raises_its_alert(tmp_path):
    load_dump("0001", database := tmp_path / "smarthome.db")
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        change = "UPDATE devices SET type = 'leak_sensor', state = ? WHERE type = 'plug'"
        connection.execute(change, (json.dumps({"leak": True}),))
    async with Database(f"sqlite:///{database}") as opened:
        await migrate(opened)
        async with Worker(opened, None, Settings()).work() as work:
            assert await review_due_homes(work)
            assert [each.kind for each in await work.rows(alerts.select())] == ["alarm"]


def test_an_account_takes_along_only_what_is_its_own():
    """A row that a shared home relies on must outlive the account that made it."""
    load_features()
    cascading = {
        table.name
        for table in metadata.tables.values()
        for key in table.foreign_keys
        if key.column.table.name == "users" and key.ondelete == "CASCADE"
    }
    assert cascading == {
        *("tokens", "known_addresses", "memberships", "past_memberships", "read_marks"),
        *("queues", "owed_replies"),
        *("passkeys", "totp_secrets", "recovery_codes"),
        "custom_types",  # A device keeps a copy of its type.
        "fleets",  # A claimed device keeps its token and type.
        *("invitations", "jobs"),  # These end with the membership anyway.
    }


async def test_a_shellys_used_energy_starts_afresh_if_it_has_returned_some(tmp_path):
    load_dump("0001", database := tmp_path / "smarthome.db")
    state = json.dumps({"switch_0_energy": 1000, "switch_0_returned_energy": 990})
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        change = (
            "UPDATE devices SET type = 'shelly', state = ?, state_times = ? WHERE type = 'plug'"
        )
        connection.execute(change, (state, json.dumps({"switch_0_energy": 1234.5})))
    await migrate(Database(url := f"sqlite:///{database}"))
    marks = sa.select(*metadata.tables["readings"].c["ts", "state"])
    stored = await run_on(url, lambda to: to.execute(marks).all())
    assert [ts for ts, state in stored if state == {MARK: "new_token"}] == [1234.5]
