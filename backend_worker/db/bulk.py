"""Statements that write many rows of a table, each given as a mapping of column names.

PostgreSQL gets all of them as one JSON parameter, because a statement for each row costs both sides
several times as much. SQLite has no round trips to save.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from backend_worker.db.dialects import among
from backend_worker.db.statements import Statement

Rows = Sequence[Mapping[str, Any]]

# Not `sa.cast`: the parameter itself must be jsonb, or it would be parsed again for each row.
_ROWS = sa.bindparam("rows", type_=sa.types.NullType()).op("::")(sa.text("jsonb"))


def insert(
    table: sa.Table, rows: Rows, *, is_sqlite: bool, skips_duplicates: bool = False
) -> tuple[Statement, Rows]:
    """Return a statement, and the parameters of each of its runs."""
    if is_sqlite:
        return _insert_one(table, skips_duplicates), rows
    return _insert_all(table, tuple(rows[0]), skips_duplicates), [{"rows": _as_json(rows)}]


def update(table: sa.Table, rows: Rows, *, is_sqlite: bool) -> tuple[Statement, Rows]:
    if is_sqlite:
        return _update_one(table), [{**row, "row_id": row["id"]} for row in rows]
    by_id = {row["id"]: row for row in rows}
    return _update_all(table, tuple(rows[0])), [{"rows": _as_json(by_id), "ids": by_id}]


@functools.cache
def _insert_one(table: sa.Table, skips_duplicates: bool) -> Statement:
    return sqlite.insert(table).on_conflict_do_nothing() if skips_duplicates else table.insert()


@functools.cache
def _update_one(table: sa.Table) -> Statement:
    return table.update().where(table.c.id == sa.bindparam("row_id"))


@functools.cache
def _insert_all(table: sa.Table, names: tuple[str, ...], skips_duplicates: bool) -> Statement:
    columns = [sa.column(name, table.c[name].type) for name in names]
    records = sa.func.jsonb_to_recordset(_ROWS).table_valued(*columns)
    given = sa.select(records.render_derived(with_types=True))
    statement = postgresql.insert(table).from_select(names, given)
    return statement.on_conflict_do_nothing() if skips_duplicates else statement


@functools.cache
def _update_all(table: sa.Table, names: tuple[str, ...]) -> Statement:
    """Not a join: a plan for one, made while the table was small, would go on scanning it all."""

    def given(column: sa.Column[Any]) -> sa.ColumnElement[Any]:
        row, name = _ROWS.op("->")(table.c.id), sa.text(f"'{column.name}'")
        if isinstance(column.type, sa.JSON):
            return sa.func.nullif(row.op("->")(name), sa.text("'null'"))
        return sa.cast(row.op("->>")(name), column.type)

    changes = {name: given(table.c[name]) for name in names if name != "id"}
    return table.update().where(among(table.c.id)).values(changes)


def _as_json(rows: object) -> str:
    return orjson.dumps(rows, default=_as_bytea).decode()


def _as_bytea(value: bytes) -> str:
    return f"\\x{value.hex()}"
