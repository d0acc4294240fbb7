"""Blocks and summaries of readings, struck readings, and the order of a device's reports.

No reading is moved here, so this takes no longer with years of them. Compaction moves them later.
"""

import re
import secrets
from datetime import datetime

import sqlalchemy as sa
from alembic import op

from backend_worker.db.schema import DOCUMENT, ID, INSTANT

revision = "0002"
down_revision = "0001"

MAX_PRESENCE_NOTES = 20_000
_RETURNED = re.compile(r"(?!em)\w+_returned_energy")  # An `em` counts each direction alone.
_HAS_LZ4 = sa.text(
    "SELECT 'lz4' = ANY(enumvals) FROM pg_settings WHERE name = 'default_toast_compression'"
)

Mark = tuple[str, float, str]


def upgrade() -> None:
    op.create_table(
        "reading_blocks",
        sa.Column("device_id", ID, nullable=False),
        sa.Column("ts", INSTANT, nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("last_ts", INSTANT, nullable=False),
        sa.Column("last_number", sa.BigInteger(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("properties", DOCUMENT, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("device_id", "ts", "number", name=op.f("reading_blocks_pk")),
        postgresql_partition_by="RANGE (ts)",
    )
    op.create_table(
        "reading_summaries",
        sa.Column("device_id", ID, nullable=False),
        sa.Column("property", ID, nullable=False),
        sa.Column("day", INSTANT, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("device_id", "property", "day", name=op.f("reading_summaries_pk")),
    )
    _insert_marks([*_known_presence(), *_shelly_baselines()])
    # From here on the locks hold up a worker that is still running.
    op.create_table(
        "struck_readings",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("device_id", ID, nullable=False),
        sa.Column("property", ID, nullable=False),
        sa.Column("ts", INSTANT, nullable=False),
        sa.Column("state", DOCUMENT, nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("struck_readings_home_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["device_id"],
            ["devices.id"],
            name=op.f("struck_readings_device_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("struck_readings_pk")),
        sa.UniqueConstraint(
            "device_id", "ts", "property", name=op.f("struck_readings_device_id_ts_property_unique")
        ),
    )
    op.create_index(op.f("struck_readings_by_home_id"), "struck_readings", ["home_id"])
    op.add_column(
        "devices", sa.Column("report_order", DOCUMENT, server_default="{}", nullable=False)
    )
    _compress_results_faster()


def _compress_results_faster() -> None:
    """PostgreSQL's default method would take a quarter of an export's time."""
    connection = op.get_bind()
    if connection.dialect.name == "postgresql" and connection.scalar(_HAS_LZ4):
        op.execute("ALTER TABLE job_parts ALTER text SET COMPRESSION lz4")


def _known_presence() -> list[Mark]:
    """A value must not hold through the times offline that the timeline still knows of."""
    connection = op.get_bind()
    notes = sa.table("timeline_notes", sa.column("id"), sa.column("entry", DOCUMENT))
    newest = (
        sa.select(notes.c.entry)
        .where(notes.c.entry["online"].as_string().is_not(None))
        .order_by(notes.c.id.desc())
        .limit(MAX_PRESENCE_NOTES)
    )
    marks = [
        (entry["device_id"], datetime.fromisoformat(entry["ts"]).timestamp(), entry["online"])
        for entry in reversed(connection.scalars(newest).all())
    ]
    latest = {device_id: (ts, online) for device_id, ts, online in marks}
    seen = sa.text("SELECT id, last_seen, online FROM devices WHERE last_seen IS NOT NULL")
    for device_id, last_seen, online in connection.execute(seen):
        marked_at, marked_online = latest.get(device_id, (0, True))
        if bool(online) != marked_online:
            marks.append((device_id, max(last_seen, marked_at), bool(online)))
    return [(device_id, ts, "online" if online else "offline") for device_id, ts, online in marks]


def _shelly_baselines() -> list[Mark]:
    """What a Shelly returned is taken off its `energy` from now on. That fall is no reset."""
    state, times = sa.column("state", DOCUMENT), sa.column("state_times", DOCUMENT)
    devices = sa.table("devices", sa.column("id"), sa.column("type"), state, times)
    shellys = sa.select(devices.c.id, state, times).where(devices.c.type == "shelly")
    return [
        (row.id, max(row.state_times.values(), default=0), "new_token")
        for row in op.get_bind().execute(shellys)
        if any(value and _RETURNED.fullmatch(key) for key, value in row.state.items())
    ]


def _insert_marks(marks: list[Mark]) -> None:
    names = ("device_id", "ts", "number", "fingerprint")
    readings = sa.table("readings", *map(sa.column, names), sa.column("state", DOCUMENT))
    rows = [
        {
            "device_id": device_id,
            "ts": round(ts, 6),
            "number": 2**50 + position,  # After any report of the same moment.
            "fingerprint": secrets.token_urlsafe(15),
            "state": {"@": kind},
        }
        for position, (device_id, ts, kind) in enumerate(marks)
    ]
    if rows:
        op.get_bind().execute(readings.insert(), rows)
