"""PostgreSQL's monthly partitions of `reading_blocks`. SQLite has none."""

import functools
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from backend_worker.db.statements import Statement

_NAME = "reading_blocks_%Y_%m"
_CREATION_LOCK = 0x7061727473

# Attached, not created in place: that would wait for a running backup, and every reader with it.
_CREATE = """
DO $$ BEGIN
    IF to_regclass('{name}') IS NULL THEN
        PERFORM pg_advisory_xact_lock({lock});
        CREATE TABLE {name} (LIKE reading_blocks);
        ALTER TABLE reading_blocks ATTACH PARTITION {name} FOR VALUES FROM ({start}) TO ({end});
    END IF;
EXCEPTION WHEN duplicate_table THEN NULL;
END $$
"""
# Readers queue behind the wait for this lock, so it gives up soon.
_DROP = "DO $$ BEGIN SET LOCAL lock_timeout = '200ms'; DROP TABLE IF EXISTS {name}; END $$"

PARTITION_NAMES = sa.text(
    "SELECT relname FROM pg_class JOIN pg_inherits ON oid = inhrelid "
    "WHERE inhparent = to_regclass('reading_blocks')"
).columns(relname=sa.Text)


def is_partition(table_name: str) -> bool:
    return _month_named(table_name) is not None


def create_for(times: Iterable[float]) -> list[Statement]:
    """Statements that make the partitions for these times, where they are missing."""
    moments = (datetime.fromtimestamp(ts, UTC) for ts in times)
    return [_create(*month) for month in sorted({(each.year, each.month) for each in moments})]


def drop_before(cutoff: float, names: Iterable[str]) -> list[Statement]:
    """Statements that drop those of the partitions that hold nothing from `cutoff` on."""
    return [
        sa.text(_DROP.format(name=name)).columns()
        for name in sorted(names)
        if (month := _month_named(name)) and _after(month).timestamp() <= cutoff
    ]


@functools.cache
def _create(year: int, month: int) -> Statement:
    start = datetime(year, month, 1, tzinfo=UTC)
    bounds = {"start": start.timestamp(), "end": _after(start).timestamp()}
    sql = _CREATE.format(name=start.strftime(_NAME), lock=_CREATION_LOCK, **bounds)
    return sa.text(sql).columns()


def _after(month: datetime) -> datetime:
    return (month + timedelta(days=31)).replace(day=1)


def _month_named(table_name: str) -> datetime | None:
    try:
        return datetime.strptime(table_name, _NAME).replace(tzinfo=UTC)
    except ValueError:
        return None
