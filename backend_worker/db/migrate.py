"""Brings the schema up to date. Every worker does so at its start."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from backend_worker.db.database import Database

MIGRATION_LOCK = 0x736D617274  # Any number will do, as long as every worker uses it.


def alembic_config(connection: sa.Connection) -> Config:
    config = Config(attributes={"connection": connection})
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config


async def migrate(database: Database) -> None:
    engine = database.engine()
    try:
        async with engine.begin() as connection:
            if not database.is_sqlite:
                # Workers that start together take turns, and the second finds nothing to do.
                await connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            await connection.run_sync(_upgrade)
    finally:
        await engine.dispose()


def _upgrade(connection: sa.Connection) -> None:
    config = alembic_config(connection)
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if unknown := set(MigrationContext.configure(connection).get_current_heads()) - known:
        raise SystemExit(
            f"The database has schema {', '.join(sorted(unknown))}, which is newer than this "
            "program. Upgrade smarthome-cloud, or restore a backup made by this version."
        )
    command.upgrade(config, "heads")
