import secrets

import pytest

from loadtest.bench.seeding import run_sql
from smarthome.cluster.plan import Plan


@pytest.fixture
async def database_url(deployment, tmp_path):
    """An empty database, of the kind that the deployment has."""
    if deployment.kind == "embedded":
        yield f"sqlite:///{tmp_path / 'smarthome.db'}"
        return
    server_url, name = Plan.load(deployment.data_dir).database_url, f"test_{secrets.token_hex(4)}"
    await run_sql(server_url, f"CREATE DATABASE {name}")
    yield f"{server_url.rpartition('/')[0]}/{name}"
    await run_sql(server_url, f"DROP DATABASE {name} WITH (FORCE)")
