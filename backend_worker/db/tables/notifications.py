import sqlalchemy as sa

from backend_worker.db.encryption import encrypted_column
from backend_worker.db.schema import (
    DOCUMENT,
    ID,
    INSTANT,
    household_column,
    id_column,
    metadata,
    owner_column,
    partial_index,
    required,
)

notifications = sa.Table(
    "notifications",
    metadata,
    id_column(),
    owner_column("home_id", "homes"),
    required("title", sa.Text),
    required("message", sa.Text),
    required("created_at", INSTANT, index=True),
    sa.Column("priority", sa.Text, nullable=False, server_default="normal"),
    # The device whose name or value we put into its text.
    sa.Column("device_id", ID, sa.ForeignKey("devices.id", ondelete="CASCADE"), index=True),
    sa.Column("audience", sa.Text, nullable=False, server_default="all"),
    sa.Index(None, "home_id", "id"),
)

read_marks = sa.Table(
    "read_marks",
    metadata,
    owner_column("user_id", "users", primary_key=True),
    owner_column("home_id", "homes", primary_key=True, index=True),
    required("up_to", ID),
)

# Webhooks and ntfy topics.
destinations = sa.Table(
    "destinations",
    metadata,
    id_column(),
    owner_column("home_id", "homes", index=True),
    # Who last chose its address or turned it on. NULL: they deleted their account.
    sa.Column("user_id", ID, sa.ForeignKey("users.id", ondelete="SET NULL"), index=True),
    required("kind", sa.Text),
    required("name", sa.Text),
    required("url", sa.Text),
    encrypted_column("secret"),
    required("enabled", sa.Boolean, default=True),
    sa.Column("disabled_reason", sa.Text),
    sa.Column("last_error", sa.Text),
    required("failures", sa.Integer, default=0),  # attempts in a row
    required("alerts", sa.Boolean, default=True),
    sa.Column("app_url", sa.Text),  # where the app was when someone last set it up or tested it
    required("created_at", INSTANT),
    household_column(),
)

deliveries = sa.Table(
    "deliveries",
    metadata,
    id_column(),
    # It has either this or a `subscription_id`.
    sa.Column("destination_id", ID, sa.ForeignKey("destinations.id", ondelete="CASCADE")),
    required("home_id", ID),  # where it comes from: its destination may be the building's
    required("body", sa.Text),
    required("test", sa.Boolean),
    required("status", sa.Text),
    sa.Column("reason", sa.Text),
    required("attempts", DOCUMENT, default=[]),
    # Each write checks and raises it, so a worker that lost its claim writes nothing.
    required("claim", sa.Integer, default=0),
    sa.Column("due_at", INSTANT),  # the next attempt, or the end of a claim; NULL once it has ended
    required("created_at", INSTANT, index=True),
    sa.Column("subscription_id", ID, sa.ForeignKey("push_subscriptions.id", ondelete="CASCADE")),
    sa.Index(None, "destination_id", "id"),
    partial_index("deliveries_pushed", "subscription_id", where="subscription_id IS NOT NULL"),
    sa.Index(None, "home_id", "destination_id"),
    partial_index("deliveries_open", "destination_id", where="due_at IS NOT NULL"),
    partial_index("deliveries_due", "due_at", where="due_at IS NOT NULL"),
)
