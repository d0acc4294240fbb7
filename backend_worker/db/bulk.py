"""Statements that write many rows of a table, each given as a mapping of column names.

PostgreSQL gets all of them as one JSON parameter, because a statement for each row costs both sides
several times as much. SQLite has no round trips to save.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import orjson
import sqlalchemy as sa

from backend_worker.db.statements import Statement

Rows = Sequence[Mapping[str, Any]]


def insert(table: sa.Table, rows: Rows, *, is_sqlite: bool) -> tuple[Statement, Rows]:
    """Return a statement, and the parameters of each of its runs."""
    if is_sqlite:
        return _insert_one(table), rows
    return _insert_all(table, tuple(rows[0])), _as_json(rows)


def update(table: sa.Table, rows: Rows, *, is_sqlite: bool) -> tuple[Statement, Rows]:
    if is_sqlite:
        return _update_one(table), [{**row, "row_id": row["id"]} for row in rows]
    return _update_all(table, tuple(rows[0])), _as_json(rows)


@functools.cache
def _insert_one(table: sa.Table) -> Statement:
    return table.insert()


@functools.cache
def _update_one(table: sa.Table) -> Statement:
    return table.update().where(table.c.id == sa.bindparam("row_id"))


@functools.cache
def _insert_all(table: sa.Table, names: tuple[str, ...]) -> Statement:
    return table.insert().from_select(names, sa.select(_given(table, names)))


@functools.cache
def _update_all(table: sa.Table, names: tuple[str, ...]) -> Statement:
    given = _given(table, names)
    changes = {name: given.c[name] for name in names if name != "id"}
    return table.update().where(table.c.id == given.c.id).values(changes)


def _given(table: sa.Table, names: tuple[str, ...]) -> sa.TableValuedAlias:
    records = sa.func.jsonb_to_recordset(sa.bindparam("rows", type_=sa.types.NullType()))
    columns = [sa.column(name, table.c[name].type) for name in names]
    return records.table_valued(*columns).render_derived("given", with_types=True)


def _as_json(rows: Rows) -> Rows:
    return [{"rows": orjson.dumps(rows, default=_as_bytea).decode()}]


def _as_bytea(value: bytes) -> str:
    return f"\\x{value.hex()}"
