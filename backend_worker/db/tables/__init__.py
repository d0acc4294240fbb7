"""The tables, a module per feature. Any layer may read any table."""

from smarthome_core.discovery import import_modules


def load_tables() -> None:
    """Make `schema.metadata` complete."""
    list(import_modules(__name__))
