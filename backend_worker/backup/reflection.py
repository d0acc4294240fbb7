"""The tables as a database has them, which need not be as this release would make them."""

from typing import Any

import sqlalchemy as sa
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from backend_worker.db.migrate import alembic_config
from backend_worker.db.partitions import is_partition
from backend_worker.db.schema import DOCUMENT, metadata
from backend_worker.db.tables import load_tables

VERSION_TABLE = "alembic_version"


def revisions_in(connection: sa.Connection) -> list[str]:
    return sorted(MigrationContext.configure(connection).get_current_heads())


def scripts(connection: sa.Connection) -> ScriptDirectory:
    return ScriptDirectory.from_config(alembic_config(connection))


def tables_in(connection: sa.Connection) -> list[sa.Table]:
    """Each comes after those that it refers to."""
    load_tables()
    found = sa.MetaData()
    sa.event.listen(found, "column_reflect", _keep_null_apart_from_json_null)
    # A partition's rows are read and written through its table.
    found.reflect(connection, only=lambda name, _: not is_partition(name))
    # An operator's own tables can be told from ours only in a schema that this release knows.
    is_current = revisions_in(connection) == sorted(scripts(connection).get_heads())
    ours = metadata.tables.keys() if is_current else found.tables.keys() - {VERSION_TABLE}
    return [table for table in found.sorted_tables if table.name in ours]


def _keep_null_apart_from_json_null(_inspector: Any, _table: Any, column: dict[str, Any]) -> None:
    if isinstance(column["type"], sa.JSON):
        column["type"] = DOCUMENT
