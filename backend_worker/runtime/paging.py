"""Lists, a page at a time. Ids sort by creation, so the cursor is the last id."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel

from backend_worker.db.schema import Row
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.base import Page, PageQuery

AFTER_EVERY_ID = "~"

Selection = sa.Select[*tuple[Any, ...]]
Item = TypeVar("Item")
Model = TypeVar("Model", bound=BaseModel)


def as_model(model: type[Model]) -> Callable[[Row], Model]:
    """Present a row as the model whose fields are named like its columns."""
    return lambda row: model.model_validate(row._asdict())


async def page_of(
    work: UnitOfWork,
    query: Selection,
    page: PageQuery,
    present: Callable[[Row], Item],
    *,
    newest_first: bool = False,
    **parameters: Any,
) -> Page[Item]:
    cursor = page.cursor or (AFTER_EVERY_ID if newest_first else "")
    paged = _paged(query, newest_first)
    rows = await work.rows(paged, cursor=cursor, limit=page.limit + 1, **parameters)
    shown = rows[: page.limit]
    return Page(
        items=[present(row) for row in shown], next=shown[-1].id if rows[page.limit :] else None
    )


@functools.cache
def all_where(column: sa.Column[Any]) -> Selection:
    """The rows of the column's table in which it equals the parameter of the same name."""
    return sa.select(column.table).where(column == sa.bindparam(column.name))


@functools.lru_cache(100)
def _paged(query: Selection, newest_first: bool) -> Selection:
    key, cursor = query.selected_columns.id, sa.bindparam("cursor", type_=sa.Text)
    query = query.where(key < cursor if newest_first else key > cursor)
    return query.order_by(key.desc() if newest_first else key).limit(sa.bindparam("limit"))
