import sqlalchemy as sa

from backend_worker.db.schema import DOCUMENT, INSTANT, id_column, metadata, owner_column, required

connections = sa.Table(
    "connections",
    metadata,
    owner_column("device_id", "devices", primary_key=True),
    id_column(),  # that of its session, or of its MQTT connection
    required("opened_at", INSTANT, index=True),
    sa.Column("address", sa.Text),
    sa.Column("client_id", sa.Text),
    # These are the gateway's word, so they stay NULL if it dies.
    sa.Column("closed_at", INSTANT),
    sa.Column("reason", sa.Text),
    sa.Column("close_code", sa.Integer),
    sa.Column("detail", sa.Text),
)

refusals = sa.Table(
    "refusals",
    metadata,
    owner_column("device_id", "devices", primary_key=True),
    required("entries", DOCUMENT),  # each a `StoredRefusal`, the latest last
    required("updated_at", INSTANT),
)
