"""SQLAlchemy writes the SQL, once per shape of statement, and the drivers run it.

Running statements through SQLAlchemy's own engine took most of a worker's CPU.
"""

import functools
from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

import orjson
import sqlalchemy as sa
from sqlalchemy.sql.cache_key import CacheKey

from backend_worker.db.schema import Row

Statement = sa.Select[*tuple[Any, ...]] | sa.Insert | sa.Update | sa.Delete
MAX_CACHED = 500


class _Shape:
    """The SQL of statements that differ only in their values, and its conversions."""

    def __init__(self, statement: Statement, dialect: sa.Dialect, names: Sequence[str]) -> None:
        self.compiled = statement.compile(
            dialect=dialect, cache_key=_shape_of(statement), column_keys=list(names)
        )
        self.inputs = [
            (name, self.compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect))
            for name in self.compiled.positiontup or ()
        ]
        columns = statement.exported_columns
        self.row: Any = namedtuple("Row", map(str, columns.keys()), rename=True)  # type: ignore[misc]
        self.outputs = [
            (position, read)
            for position, column in enumerate(columns)
            if (read := _reader_for(column.type))
        ]


class Query:
    """A shape, with the values that one statement has written into it."""

    def __init__(self, shape: _Shape, statement: Statement, names: Sequence[str]) -> None:
        self.sql = shape.compiled.string
        self._shape = shape
        self._own_values = shape.compiled.construct_params(
            dict.fromkeys(names),
            extracted_parameters=_shape_of(statement).bindparams,
            escape_names=False,
        )

    def arguments(self, parameters: Mapping[str, Any]) -> list[Any]:
        values = {**self._own_values, **parameters}
        inputs = self._shape.inputs
        return [write(values[name]) if write else values[name] for name, write in inputs]

    def rows(self, records: Iterable[Iterable[Any]]) -> list[Row]:
        rows = []
        for record in records:
            values = list(record)
            for position, read in self._shape.outputs:
                if values[position] is not None:
                    values[position] = read(values[position])
            rows.append(self._shape.row._make(values))
        return rows


class Compiler:
    """A statement that is built once, at import, costs a dictionary look-up from then on."""

    def __init__(self, dialect: sa.Dialect) -> None:
        self._dialect = dialect
        self._shapes: dict[tuple[Any, ...], _Shape] = {}
        self.query = functools.lru_cache(MAX_CACHED)(self._query)
        """`names` are the parameters. In an INSERT or UPDATE they also choose the columns."""

    def _query(self, statement: Statement, names: tuple[str, ...]) -> Query:
        key = (_shape_of(statement).key, names)
        if (shape := self._shapes.get(key)) is None:
            if len(self._shapes) >= MAX_CACHED:
                self._shapes.clear()
            shape = self._shapes[key] = _Shape(statement, self._dialect, names)
        return Query(shape, statement, names)


def _shape_of(statement: Statement) -> CacheKey:
    return cast(CacheKey, statement._generate_cache_key())


def _reader_for(kind: sa.types.TypeEngine[Any]) -> Callable[[Any], Any] | None:
    if isinstance(kind, sa.JSON):
        return orjson.loads
    return bool if isinstance(kind, sa.Boolean) else None
