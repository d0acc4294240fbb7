"""Lists, a page at a time. Ids sort by creation, so the cursor is the last id."""

from collections.abc import Callable
from typing import Any, TypeVar

import sqlalchemy as sa
from pydantic import BaseModel

from backend_worker.db.schema import Row
from backend_worker.runtime.work import Work
from smarthome_core.messages.base import Page, PageQuery

Item = TypeVar("Item")
Model = TypeVar("Model", bound=BaseModel)


def as_model(model: type[Model]) -> Callable[[Row], Model]:
    """Present a row as the model whose fields are named like its columns."""
    return lambda row: model.model_validate(row._asdict())


async def page_of(
    work: Work,
    query: sa.Select[*tuple[Any, ...]],
    page: PageQuery,
    present: Callable[[Row], Item],
    *,
    newest_first: bool = False,
) -> Page[Item]:
    key = query.selected_columns.id
    if page.cursor:
        query = query.where(key < page.cursor if newest_first else key > page.cursor)
    rows = await work.rows(
        query.order_by(key.desc() if newest_first else key).limit(page.limit + 1)
    )
    shown = rows[: page.limit]
    return Page(
        items=[present(row) for row in shown], next=shown[-1].id if rows[page.limit :] else None
    )
