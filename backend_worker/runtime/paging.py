"""Lists, a page at a time. Ids sort by creation, so the cursor is the last id."""

import contextlib
import functools
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from typing import Any, TypeVar

import pydantic_core
import sqlalchemy as sa
from pydantic import BaseModel

from backend_worker.db.schema import Row
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.base import Page, PageQuery

AFTER_EVERY_ID = "~"
MAX_PAGE_BYTES = 2**20
# A default page takes one round trip, and a longer one loads little that will not fit.
ROWS_PER_QUERY = 101
ROWS_PRESENTED_TOGETHER = 20

Selection = sa.Select[*tuple[Any, ...]]
Item = TypeVar("Item")
Model = TypeVar("Model", bound=BaseModel)


def as_model(model: type[Model]) -> Callable[[Row], Model]:
    """Present a row as the model whose fields are named like its columns."""
    return lambda row: model.model_validate(row._asdict())


async def fill_page(entries: AsyncGenerator[tuple[str, Item], None], limit: int) -> Page[Item]:
    """Take items, each with its cursor, up to the limit or the size. The first always fits."""
    items: list[Item] = []
    size, last_cursor = 0, None
    async with contextlib.aclosing(entries):
        async for cursor, item in entries:
            size += len(pydantic_core.to_json(item))
            if len(items) == limit or (items and size > MAX_PAGE_BYTES):
                return Page(items=items, next=last_cursor)
            items.append(item)
            last_cursor = cursor
    return Page(items=items)


async def page_of(
    work: UnitOfWork,
    query: Selection,
    page: PageQuery,
    present: Callable[[Row], Item],
    *,
    newest_first: bool = False,
    **parameters: Any,
) -> Page[Item]:
    async def present_all(_work: UnitOfWork, rows: Sequence[Row]) -> list[Item]:
        return [present(row) for row in rows]

    return await joined_page_of(
        work, query, page, present_all, newest_first=newest_first, **parameters
    )


async def joined_page_of(
    work: UnitOfWork,
    query: Selection,
    page: PageQuery,
    present_all: Callable[[UnitOfWork, Sequence[Row]], Awaitable[list[Item]]],
    *,
    newest_first: bool = False,
    **parameters: Any,
) -> Page[Item]:
    """`page_of`, for items that need further queries."""
    paged = _paged(query, newest_first)

    async def load(cursor: str, limit: int) -> list[Row]:
        return await work.rows(paged, cursor=cursor, limit=limit, **parameters)

    start = page.cursor or (AFTER_EVERY_ID if newest_first else "")
    entries = entries_from(start, page.limit, load, functools.partial(present_all, work))
    return await fill_page(entries, page.limit)


async def entries_from(
    cursor: str,
    limit: int,
    load: Callable[[str, int], Awaitable[list[Row]]],
    present_all: Callable[[Sequence[Row]], Awaitable[list[Item]]],
) -> AsyncGenerator[tuple[str, Item], None]:
    """For `fill_page`. Rows are loaded and presented only as it asks for them."""
    count = min(limit + 1, ROWS_PER_QUERY)
    while True:
        rows = await load(cursor, count)
        for start in range(0, len(rows), ROWS_PRESENTED_TOGETHER):
            some = rows[start : start + ROWS_PRESENTED_TOGETHER]
            for row, item in zip(some, await present_all(some), strict=True):
                yield row.id, item
        if len(rows) < count:
            return
        cursor = rows[-1].id


@functools.cache
def all_where(column: sa.Column[Any]) -> Selection:
    """The rows of the column's table in which it equals the parameter of the same name."""
    return sa.select(column.table).where(column == sa.bindparam(column.name))


@functools.lru_cache(100)
def _paged(query: Selection, newest_first: bool) -> Selection:
    key, cursor = query.selected_columns.id, sa.bindparam("cursor", type_=sa.Text)
    query = query.where(key < cursor if newest_first else key > cursor)
    return query.order_by(key.desc() if newest_first else key).limit(sa.bindparam("limit"))
