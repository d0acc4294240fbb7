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

commands = sa.Table(
    "commands",
    metadata,
    id_column(),
    owner_column("device_id", "devices"),
    required("home_id", ID),
    required("seq", sa.BigInteger),
    required("set", DOCUMENT),
    required("status", sa.Text),
    sa.Column("reason", sa.Text),
    required("cause", DOCUMENT),
    sa.Column("request_id", sa.Text),
    sa.Column("waiter", sa.Text),  # the routing key of a front end that waits for the outcome
    required("created_at", INSTANT),
    required("expires_at", INSTANT),
    sa.Column("sent_at", INSTANT),
    sa.Column("finished_at", INSTANT),
    sa.Column("due_at", INSTANT),  # when to look at it again; NULL once it has ended
    sa.Index(None, "device_id", "id"),
    sa.Index(None, "home_id", "id"),
    partial_index("commands_open", "device_id", where="due_at IS NOT NULL"),
    partial_index("commands_due", "due_at", where="due_at IS NOT NULL"),
)
