import sqlalchemy as sa

from backend_worker.db.schema import (
    ID,
    INSTANT,
    id_column,
    metadata,
    owner_column,
    partial_index,
    required,
)

queues = sa.Table(
    "queues",
    metadata,
    id_column(),
    owner_column("user_id", "users"),
    required("name", ID),
    sa.Column("home_id", ID, sa.ForeignKey("homes.id", ondelete="CASCADE"), index=True),
    required("created_at", INSTANT),
    required("used_at", INSTANT),
    required("last_number", sa.BigInteger, default=0),
    # Totals of its messages, so that no limit needs them counted.
    required("messages", sa.Integer, default=0),
    required("held", sa.Integer, default=0),
    required("bytes", sa.BigInteger, default=0),
    sa.UniqueConstraint("user_id", "name"),
)

queue_messages = sa.Table(
    "queue_messages",
    metadata,
    owner_column("queue_id", "queues", primary_key=True),
    id_column(),  # Sorts by arrival.
    required("content", sa.LargeBinary),
    required("size", sa.Integer),
    required("deliveries", sa.Integer, default=0),
    # The claim: which consumer took it, and in which of its turns.
    sa.Column("holder", ID),
    sa.Column("turn", sa.BigInteger),
    partial_index("queue_messages_held", "holder", where="holder IS NOT NULL"),
)

# A row per subscription. Its id is never used again, so an expired one can ack nothing.
queue_consumers = sa.Table(
    "queue_consumers",
    metadata,
    id_column(),
    owner_column("queue_id", "queues", index=True),
    required("gateway_key", sa.Text),
    required("turn", sa.BigInteger),
    required("seen_at", INSTANT),
    sa.Column("waiting_since", INSTANT),
)

# Open commands whose outcome goes to a `reply-to` destination.
owed_replies = sa.Table(
    "owed_replies",
    metadata,
    id_column(),  # The command's.
    owner_column("home_id", "homes", index=True),
    owner_column("user_id", "users"),
    required("device_id", ID),
    required("kind", sa.Text),
    required("name", sa.Text),
    sa.Column("correlation_id", sa.Text),
)
