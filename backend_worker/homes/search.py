"""Finding things by their names. The app's `names.ts` searches alike."""

from collections.abc import Callable

import sqlalchemy as sa

from backend_worker.db.tables.homes import homes
from smarthome_core.names import searchable


def search_matcher(search: str) -> Callable[..., bool]:
    """Tests whether some texts have every word of `search`, so that "gerat" finds "Gerät".

    The two databases have no common way to ignore accents, so this is not SQL.
    """
    words = searchable(search).split()

    def matches(*texts: str | None) -> bool:
        text = searchable(" ".join(filter(None, texts))) if words else ""
        return all(word in text for word in words)

    return matches


def in_building() -> sa.ColumnElement[bool]:
    """The building in the parameter `building_id`, its homes and its templates."""
    building_id = sa.bindparam("building_id", type_=sa.Text)
    return (homes.c.building_id == building_id) | (homes.c.id == building_id)
