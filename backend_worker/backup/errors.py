"""Turns a database's errors into one line that quotes no data."""

import contextlib
from collections.abc import Iterator

import psycopg
import sqlalchemy as sa

from backend_worker.backup.archive import BackupError
from backend_worker.db.dialects import summary


@contextlib.contextmanager
def as_backup_errors() -> Iterator[None]:
    try:
        yield
    except (sa.exc.StatementError, psycopg.Error) as error:
        cause = getattr(error, "orig", None) or error
        raise BackupError(f"Nothing was changed. The database said: {summary(cause)}") from None
