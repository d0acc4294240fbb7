"""SQLAlchemy writes the SQL, once per shape of statement, and the drivers run it.

Running statements through SQLAlchemy's own engine took most of a worker's CPU.
"""

from collections import namedtuple
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, cast

import orjson
import sqlalchemy as sa
from sqlalchemy.sql.cache_key import CacheKey

from backend_worker.db.schema import Row

Statement = sa.Select[*tuple[Any, ...]] | sa.Insert | sa.Update | sa.Delete
MOST_SHAPES = 1000


class Query:
    """One statement's SQL, and the conversions of what goes in and comes out."""

    def __init__(self, statement: Statement, dialect: sa.Dialect, names: Sequence[str]) -> None:
        self._compiled = statement.compile(
            dialect=dialect, cache_key=_shape_of(statement), column_keys=list(names)
        )
        self.sql = self._compiled.string
        self._inputs = [
            (name, self._compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect))
            for name in self._compiled.positiontup or ()
        ]
        columns = statement.exported_columns
        self._row: Any = namedtuple("Row", map(str, columns.keys()), rename=True)  # type: ignore[misc]
        self._outputs = [
            (position, read)
            for position, column in enumerate(columns)
            if (read := _reader_for(column.type))
        ]

    def arguments(self, statement: Statement, parameters: Mapping[str, Any]) -> list[Any]:
        """The values written into `statement`, with `parameters` for those that it only names."""
        values = self._compiled.construct_params(
            parameters, extracted_parameters=_shape_of(statement).bindparams, escape_names=False
        )
        return [write(values[name]) if write else values[name] for name, write in self._inputs]

    def rows(self, records: Iterable[Iterable[Any]]) -> list[Row]:
        rows = []
        for record in records:
            values = list(record)
            for position, read in self._outputs:
                if values[position] is not None:
                    values[position] = read(values[position])
            rows.append(self._row._make(values))
        return rows


class Compiler:
    def __init__(self, dialect: sa.Dialect) -> None:
        self._dialect = dialect
        self._queries: dict[tuple[Any, ...], Query] = {}

    def query(self, statement: Statement, names: Collection[str]) -> Query:
        """`names` are the parameters. In an INSERT or UPDATE they also choose the columns."""
        key = (_shape_of(statement).key, *names)
        if (query := self._queries.get(key)) is None:
            if len(self._queries) >= MOST_SHAPES:
                self._queries.clear()
            query = self._queries[key] = Query(statement, self._dialect, list(names))
        return query


def _shape_of(statement: Statement) -> CacheKey:
    # SQLAlchemy keeps it on the statement, so one that is built at import pays for it once.
    return cast(CacheKey, statement._generate_cache_key())


def _reader_for(kind: sa.types.TypeEngine[Any]) -> Callable[[Any], Any] | None:
    if isinstance(kind, sa.JSON):
        return orjson.loads
    return bool if isinstance(kind, sa.Boolean) else None
