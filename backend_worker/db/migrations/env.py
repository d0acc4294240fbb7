"""Alembic's entry point. `db.migrate` supplies the connection and owns its transaction."""

from typing import Any, Literal

from alembic import context

from backend_worker.db import schema


def name_shared_types(kind: str, item: Any, _context: object) -> str | Literal[False]:
    names = {id(schema.ID): "ID", id(schema.INSTANT): "INSTANT", id(schema.DOCUMENT): "DOCUMENT"}
    return names.get(id(item), False) if kind == "type" else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=schema.metadata,
    render_item=name_shared_types,
)
context.run_migrations()
