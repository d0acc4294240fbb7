import sqlalchemy as sa

from backend_worker.db.schema import (
    DOCUMENT,
    ID,
    INSTANT,
    id_column,
    metadata,
    owner_column,
    required,
)

devices = sa.Table(
    "devices",
    metadata,
    id_column(),
    owner_column("home_id", "homes", index=True),
    sa.Column("room_id", ID, sa.ForeignKey("rooms.id", ondelete="SET NULL"), index=True),
    sa.Column("hub_id", ID, sa.ForeignKey("devices.id", ondelete="CASCADE"), index=True),
    required("name", sa.Text),
    required("type", sa.Text),
    sa.Column("properties", DOCUMENT),  # NULL: those of its built-in type
    required("created_at", INSTANT),
    sa.Column("token_hash", ID, unique=True),
    required("token_version", sa.Integer, default=1),
    required("state", DOCUMENT, default={}),
    required("state_times", DOCUMENT, default={}),  # when each value in `state` was measured
    sa.Column("last_seen", INSTANT),
    required("report_count", sa.BigInteger, default=0),
    required("command_count", sa.BigInteger, default=0),
    # Online without a session: it closed during an outage of ours, and may be on its way back.
    required("online", sa.Boolean, default=False),
    sa.Column("session_id", ID),
    sa.Column("session_opened_at", INSTANT),
    sa.Column("gateway_id", ID),
    sa.Column("gateway_key", sa.Text),  # the routing key of that gateway's inbox
    sa.Index(None, "online", "gateway_id"),
)
