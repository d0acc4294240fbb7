"""Writes every table as it was at one moment, while the system goes on writing."""

from datetime import UTC, datetime
from typing import IO

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from backend_worker.backup.archive import FORMAT_VERSION, BackupError, Header, Writer
from backend_worker.backup.errors import as_backup_errors
from backend_worker.backup.reflection import revisions_in, tables_in
from backend_worker.db.database import Database
from backend_worker.db.encryption import ColumnCipher
from backend_worker.db.tables.firmware import firmware_chunks
from smarthome_core.settings import Settings

# Few, because a row of an export's result can be large.
ROWS_PER_FETCH = 200
FEWER_ROWS_PER_FETCH = {firmware_chunks.name: 8}


async def save(settings: Settings, file: IO[bytes], *, demo_password: str | None) -> int:
    """Return the number of rows."""
    engine = _reading_engine(settings)
    try:
        with as_backup_errors():
            async with engine.connect() as connection:
                return await connection.run_sync(
                    _save, file, ColumnCipher.of(settings), demo_password
                )
    finally:
        await engine.dispose()


def _reading_engine(settings: Settings) -> AsyncEngine:
    database, url = Database.of(settings), settings.secret("database_url")
    if database.is_sqlite:
        # The workers' engine takes the write lock as it begins.
        return create_async_engine(sa.make_url(url).set(drivername="sqlite+aiosqlite"))
    return database.engine().execution_options(
        isolation_level="REPEATABLE READ", postgresql_readonly=True
    )


def _save(
    connection: sa.Connection, file: IO[bytes], cipher: ColumnCipher, demo_password: str | None
) -> int:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN")  # Its driver would begin none for reading.
    if not (revisions := revisions_in(connection)):
        raise BackupError("The database is empty: this system has never been started.")
    header = Header(
        format="smarthome-backup",
        version=FORMAT_VERSION,
        made_at=datetime.now(UTC),
        revisions=revisions,
        sealing_key=cipher.key.hex(),
        demo_password=demo_password,
    )
    writer = Writer(file, header)
    for table in tables_in(connection):
        writer.start_table(table.name, table.c.keys())
        # A hub comes before the devices that refer to it.
        own = [key.parent.is_not(None) for key in table.foreign_keys if key.references(table)]
        at_once = FEWER_ROWS_PER_FETCH.get(table.name, ROWS_PER_FETCH)
        query = sa.select(table).order_by(*own).execution_options(yield_per=at_once)
        for rows in connection.execute(query).partitions():
            writer.add_rows(rows)
    writer.finish()
    return writer.rows
