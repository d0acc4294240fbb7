import gc
import weakref

import pytest
import sqlalchemy as sa

from backend_worker.db import pool
from backend_worker.db.database import Database
from backend_worker.db.dialects import among
from backend_worker.runtime.unit_of_work import Worker


async def test_a_connection_is_reused_until_it_is_too_old(database_url, monkeypatch):
    async def cycle():
        connection = await database.readers.acquire()
        assert [list(row) for row in await connection.fetch("SELECT 1")] == [[1]]
        database.readers.release(connection)
        return connection

    async with Database(database_url) as database:
        assert await cycle() is await cycle()
    monkeypatch.setattr(pool, "MAX_AGE_S", 0)
    async with Database(database_url) as database:
        assert await cycle() is not await cycle()


@pytest.mark.only_on("cluster")
async def test_only_lookups_and_transactions_are_held_to_index_scans(database_url):
    setting = sa.select(sa.func.current_setting("enable_seqscan"))
    lookup = setting.where(among(sa.literal("a", sa.Text)))
    async with Database(database_url) as database, Worker(database, None, None).work() as work:
        assert await work.value(setting) == "on"
        assert await work.value(lookup, ids=["a"]) == "off"
        assert (await work.write_row(setting))[0] == "off"


def test_a_statement_is_compiled_once_and_not_kept_alive():
    compiler, statement = Database("sqlite://").compiler, sa.select(sa.literal(1))
    assert compiler.query(statement, ()) is compiler.query(statement, ())
    reference = weakref.ref(statement)
    del statement
    gc.collect()
    assert reference() is None
