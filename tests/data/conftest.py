import secrets

import pytest
from whitebox.harness import Harness

from backend_worker.db.database import Database
from backend_worker.db.migrate import migrate
from loadtest.bench.seeding import run_sql
from smarthome.cluster.plan import Plan


@pytest.fixture
async def database_url(deployment, tmp_path):
    """An empty database, of the kind that the deployment has."""
    if deployment.kind == "external":
        pytest.skip("The database of a running deployment is out of reach.")
    if deployment.kind == "embedded":
        yield f"sqlite:///{tmp_path / 'smarthome.db'}"
        return
    server_url, name = Plan.load(deployment.data_dir).database_url, f"test_{secrets.token_hex(4)}"
    await run_sql(server_url, f"CREATE DATABASE {name}")
    yield f"{server_url.rpartition('/')[0]}/{name}"
    await run_sql(server_url, f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
async def harness(database_url):
    async with Database(database_url) as database:
        await migrate(database)
    async with Harness(database_url).running() as harness:
        yield harness
