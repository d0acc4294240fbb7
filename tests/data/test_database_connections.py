import asyncio
import gc
import weakref

import pytest
import sqlalchemy as sa

from backend_worker.db import pool
from backend_worker.db.database import Database
from backend_worker.db.dialects import among
from backend_worker.db.drivers import fetch
from backend_worker.runtime.unit_of_work import Worker


async def test_a_connection_is_reused_until_it_is_too_old(database_url, monkeypatch):
    async def cycle():
        connection = await database.readers.acquire()
        assert [list(row) for row in await fetch(connection, "SELECT 1")] == [[1]]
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


@pytest.mark.only_on("cluster")
async def test_an_address_takes_libpqs_parameters_and_the_servers_settings(database_url):
    url = f"{database_url}?connect_timeout=5&search_path=a,%20public"
    async with Database(url) as database, Worker(database, None, None).work() as work:
        assert await work.value(sa.select(sa.func.current_setting("search_path"))) == "a, public"


@pytest.mark.parametrize("text", ["plain", 'a"b', "a\\b", "a,b", "{a}", "NULL", "a\nb", "ü ", ""])
async def test_any_text_can_be_looked_up_among_others(database_url, text):
    found = sa.select(sa.literal(1)).where(among(sa.bindparam("text", type_=sa.Text)))
    async with Database(database_url) as database, Worker(database, None, None).work() as work:
        assert await work.rows(found, text=text, ids=["a", text, "b"])
        assert not await work.rows(found, text=text, ids=["a", f"{text}x", "b"])


async def test_reads_that_share_a_round_trip_fail_apart(database_url):
    missing = sa.select(sa.table("no_such_table", sa.column("id")))
    async with Database(database_url) as database, Worker(database, None, None).work() as work:
        statements = [sa.select(sa.literal(1)), missing, sa.select(sa.literal(3))]
        first, error, last = await asyncio.gather(
            *map(work.rows, statements), return_exceptions=True
        )
    assert (first[0][0], last[0][0]) == (1, 3)
    assert "no_such_table" in str(error)


def test_a_statement_is_compiled_once_and_not_kept_alive():
    compiler, statement = Database("sqlite://").compiler, sa.select(sa.literal(1))
    assert compiler.query(statement, ()) is compiler.query(statement, ())
    reference = weakref.ref(statement)
    del statement
    gc.collect()
    assert reference() is None
