"""Draft."""

import sqlalchemy as sa
from alembic import op

from backend_worker.db.schema import ID, INSTANT

revision = "stomp"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "owed_replies",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("device_id", ID, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("correlation_id", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("owed_replies_home_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("owed_replies_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("owed_replies_pk")),
    )
    op.create_index(op.f("owed_replies_by_home_id"), "owed_replies", ["home_id"], unique=False)
    op.create_table(
        "queues",
        sa.Column("id", ID, nullable=False),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("name", ID, nullable=False),
        sa.Column("home_id", ID, nullable=True),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("used_at", INSTANT, nullable=False),
        sa.Column("last_number", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("messages", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("held", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("bytes", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("queues_home_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("queues_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("queues_pk")),
        sa.UniqueConstraint("user_id", "name", name=op.f("queues_user_id_name_unique")),
    )
    op.create_index(op.f("queues_by_home_id"), "queues", ["home_id"], unique=False)
    op.create_table(
        "queue_consumers",
        sa.Column("id", ID, nullable=False),
        sa.Column("queue_id", ID, nullable=False),
        sa.Column("gateway_key", sa.Text(), nullable=False),
        sa.Column("turn", sa.BigInteger(), nullable=False),
        sa.Column("seen_at", INSTANT, nullable=False),
        sa.Column("waiting_since", INSTANT, nullable=True),
        sa.ForeignKeyConstraint(
            ["queue_id"],
            ["queues.id"],
            name=op.f("queue_consumers_queue_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("queue_consumers_pk")),
    )
    op.create_index(
        op.f("queue_consumers_by_queue_id"), "queue_consumers", ["queue_id"], unique=False
    )
    op.create_table(
        "queue_messages",
        sa.Column("queue_id", ID, nullable=False),
        sa.Column("id", ID, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("deliveries", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("holder", ID, nullable=True),
        sa.Column("turn", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["queue_id"], ["queues.id"], name=op.f("queue_messages_queue_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("queue_id", "id", name=op.f("queue_messages_pk")),
    )
    op.create_index(
        "queue_messages_held",
        "queue_messages",
        ["holder"],
        unique=False,
        postgresql_where=sa.text("holder IS NOT NULL"),
        sqlite_where=sa.text("holder IS NOT NULL"),
    )
    op.add_column(
        "homes",
        sa.Column("has_queues", sa.Boolean(), server_default=sa.text("(false)"), nullable=False),
    )
    op.add_column(
        "homes",
        sa.Column("owes_replies", sa.Boolean(), server_default=sa.text("(false)"), nullable=False),
    )
