import sqlalchemy as sa

from backend_worker.db.encryption import encrypted_column
from backend_worker.db.schema import ID, INSTANT, id_column, metadata, owner_column, required
from backend_worker.db.tables.accounts import tokens

# One row: the private key with which this system signs for push services (VAPID).
push_keys = sa.Table("push_keys", metadata, id_column(), encrypted_column("private_key"))

push_subscriptions = sa.Table(
    "push_subscriptions",
    metadata,
    id_column(),
    owner_column("token_id", "tokens", unique=True),  # the session that made it
    required("name", sa.Text),
    required("service", sa.Text),
    encrypted_column("address"),  # the endpoint and the browser's keys
    required("address_hash", ID, index=True),
    required("min_priority", sa.Text),
    sa.Column("last_error", sa.Text),
    required("created_at", INSTANT),
)

push_homes = sa.Table(
    "push_homes",
    metadata,
    owner_column("subscription_id", "push_subscriptions", primary_key=True),
    owner_column("home_id", "homes", primary_key=True, index=True),
)

NOTIFIES_A_PHONE = sa.exists().where(push_subscriptions.c.token_id == tokens.c.id)
"""Such a session is kept, also once it has expired, or alarms would stop with nobody's say."""
