import sqlalchemy as sa

from backend_worker.db.schema import (
    DOCUMENT,
    ID,
    INSTANT,
    id_column,
    metadata,
    owner_column,
    partial_index,
    required,
)


def _about(name: str, table: str) -> sa.Column[str]:
    return sa.Column(name, ID, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), index=True)


# It holds no name, so a rename shows at once, and a deletion leaves nothing behind.
alerts = sa.Table(
    "alerts",
    metadata,
    id_column(),
    owner_column("home_id", "homes"),
    required("kind", sa.Text),
    # At most one of these. With none, it is about the whole home.
    _about("device_id", "devices"),
    _about("automation_id", "automations"),
    _about("destination_id", "destinations"),
    sa.Column("property", sa.Text),
    required("status", sa.Text),
    required("count", sa.Integer),
    required("raised_at", INSTANT),
    sa.Column("acknowledged_at", INSTANT),
    sa.Column("cause", DOCUMENT),  # who acknowledged it
    sa.Column("cleared_at", INSTANT, index=True),
    sa.Column("reason", sa.Text),
    sa.Column("sent_at", INSTANT),
    required("times_sent", sa.Integer),
    required("delivery_ids", DOCUMENT),  # of its latest message
    required("settled", sa.Boolean),  # cleared for so long that its cause would make a new alert
    sa.Column("audience", sa.Text, nullable=False, server_default="all"),
    sa.Column("rollout_id", ID),  # no foreign key: it is cleared long before its roll-out goes
    sa.Index(None, "home_id", "id"),
    partial_index("alerts_unsettled", "home_id", where="NOT settled"),
)

alert_settings = sa.Table(
    "alert_settings",
    metadata,
    id_column(),  # that of the device, or else of the home
    owner_column("home_id", "homes", index=True),
    _about("device_id", "devices"),
    required("settings", DOCUMENT),
)
