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

users = sa.Table(
    "users",
    metadata,
    id_column(),
    required("email", sa.Text, unique=True),
    required("name", sa.Text),
    required("password_hash", sa.Text),
    required("operator", sa.Boolean),
    required("created_at", INSTANT),
    required("disabled", sa.Boolean, default=False),
)

tokens = sa.Table(
    "tokens",
    metadata,
    id_column(),
    owner_column("user_id", "users", index=True),
    required("hash", ID, unique=True),
    required("kind", sa.Text),  # "session" from signing in, or "api"
    required("name", sa.Text),
    required("scope", sa.Text),
    required("created_at", INSTANT),
    sa.Column("expires_at", INSTANT, index=True),
    # No foreign keys: a limit must stay as narrow when what it names is deleted.
    sa.Column("home_ids", DOCUMENT),
    sa.Column("device_ids", DOCUMENT),  # each with its home's id
    sa.Column("parent_id", ID),  # the limited or expiring token that made it
    sa.Column("browser", sa.Text),
    sa.Column("last_used_at", INSTANT),
)

# The state of `accounts/throttle.py`. Ids are hashes.
token_buckets = sa.Table(
    "allowances",
    metadata,
    id_column(),
    required("subject", ID, index=True),
    required("whole_at", INSTANT, index=True),  # when the bucket is full again
)

# Where an account has signed in from.
known_addresses = sa.Table(
    "known_addresses",
    metadata,
    owner_column("user_id", "users", primary_key=True),
    sa.Column("address", ID, primary_key=True),
    required("expires_at", INSTANT, index=True),
)
