"""SQLAlchemy writes the SQL, and the drivers run it.

Running statements through SQLAlchemy's own engine took most of a worker's CPU.
"""

import functools
from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import orjson
import sqlalchemy as sa

from backend_worker.db.dialects import is_key_list
from backend_worker.db.schema import Row

Statement = sa.Select[*tuple[Any, ...]] | sa.TextualSelect | sa.Insert | sa.Update | sa.Delete


class Query:
    """A statement's SQL, with the conversions of its parameters and its results."""

    def __init__(self, statement: Statement, dialect: sa.Dialect, names: Sequence[str]) -> None:
        compiled = statement.compile(dialect=dialect, column_keys=list(names))
        types = [(name, compiled.binds[name].type) for name in compiled.positiontup or ()]
        columns = statement.exported_columns
        self.sql = compiled.string
        self.is_batched_lookup = any(is_key_list(kind) for _, kind in types)
        self.returns_rows = len(columns) > 0
        self._own_values = compiled.construct_params(dict.fromkeys(names), escape_names=False)
        self._inputs = [
            (name, kind.dialect_impl(dialect).bind_processor(dialect)) for name, kind in types
        ]
        self._row = _row_type(*map(str, columns.keys()))
        self._outputs = [
            (position, read)
            for position, column in enumerate(columns)
            if dialect.name == "sqlite" and (read := _reader_for(column.type))
        ]

    def arguments(self, parameters: Mapping[str, Any]) -> list[Any]:
        values = {**self._own_values, **parameters}
        return [write(values[name]) if write else values[name] for name, write in self._inputs]

    def rows(self, records: Iterable[Iterable[Any]]) -> list[Row]:
        if not self._outputs:
            return [*map(self._row._make, records)]
        rows = []
        for record in records:
            values = list(record)
            for position, read in self._outputs:
                if values[position] is not None:
                    values[position] = read(values[position])
            rows.append(self._row._make(values))
        return rows


class Compiler:
    """Compiles a statement once in its life. So build those of busy paths at import."""

    def __init__(self, dialect: sa.Dialect) -> None:
        self._dialect = dialect
        self._queries = WeakKeyDictionary[Statement, dict[tuple[str, ...], Query]]()

    def query(self, statement: Statement, names: tuple[str, ...]) -> Query:
        """`names` are the parameters. In an INSERT or UPDATE they also choose the columns."""
        by_names = self._queries.setdefault(statement, {})
        if names not in by_names:
            by_names[names] = Query(statement, self._dialect, names)
        return by_names[names]


@functools.cache
def _row_type(*columns: str) -> Any:
    return namedtuple("Row", columns, rename=True)


def _reader_for(kind: sa.types.TypeEngine[Any]) -> Callable[[Any], Any] | None:
    """SQLite has neither documents nor booleans."""
    if isinstance(kind, sa.JSON):
        return orjson.loads
    return bool if isinstance(kind, sa.Boolean) else None
