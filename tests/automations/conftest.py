import asyncio

import pytest
from whitebox.harness import Harness

from backend_worker.db.database import Database
from backend_worker.db.migrate import migrate


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    async def create():
        async with Database(f"sqlite:///{path}") as database:
            await migrate(database)

    path = tmp_path_factory.mktemp("automations") / "empty.db"
    asyncio.run(create())
    return path.read_bytes()


@pytest.fixture
async def harness(empty_database, tmp_path):
    (tmp_path / "harness.db").write_bytes(empty_database)
    async with Harness(f"sqlite:///{tmp_path / 'harness.db'}").running() as harness:
        yield harness
