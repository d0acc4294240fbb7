"""Draft."""

import sqlalchemy as sa
from alembic import op

from backend_worker.db.schema import DOCUMENT, ID, INSTANT

revision = "data"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "destinations",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("secret", sa.LargeBinary(), nullable=True),
        sa.Column("enabled", sa.Boolean(), server_default=sa.text("(true)"), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("destinations_home_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("destinations_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("destinations_pk")),
    )
    op.create_index(op.f("destinations_by_home_id"), "destinations", ["home_id"], unique=False)
    op.create_index(op.f("destinations_by_user_id"), "destinations", ["user_id"], unique=False)
    op.create_table(
        "notifications",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("notifications_home_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("notifications_pk")),
    )
    op.create_index(
        op.f("notifications_by_created_at"), "notifications", ["created_at"], unique=False
    )
    op.create_index(
        op.f("notifications_by_home_id_id"), "notifications", ["home_id", "id"], unique=False
    )
    op.create_table(
        "read_marks",
        sa.Column("user_id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("up_to", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("read_marks_home_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("read_marks_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("user_id", "home_id", name=op.f("read_marks_pk")),
    )
    op.create_index(op.f("read_marks_by_home_id"), "read_marks", ["home_id"], unique=False)
    op.create_table(
        "deliveries",
        sa.Column("id", ID, nullable=False),
        sa.Column("destination_id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("test", sa.Boolean(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("attempts", DOCUMENT, server_default="[]", nullable=False),
        sa.Column("claim", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("due_at", INSTANT, nullable=True),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(
            ["destination_id"],
            ["destinations.id"],
            name=op.f("deliveries_destination_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("deliveries_pk")),
    )
    op.create_index(op.f("deliveries_by_created_at"), "deliveries", ["created_at"], unique=False)
    op.create_index(
        op.f("deliveries_by_destination_id_id"),
        "deliveries",
        ["destination_id", "id"],
        unique=False,
    )
    op.create_index(
        "deliveries_due",
        "deliveries",
        ["due_at"],
        unique=False,
        postgresql_where=sa.text("due_at IS NOT NULL"),
        sqlite_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index(
        "deliveries_open",
        "deliveries",
        ["destination_id"],
        unique=False,
        postgresql_where=sa.text("due_at IS NOT NULL"),
        sqlite_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "imported_devices",
        sa.Column("device_id", ID, nullable=False),
        sa.Column("place", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["device_id"],
            ["devices.id"],
            name=op.f("imported_devices_device_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("device_id", name=op.f("imported_devices_pk")),
    )
    op.add_column("job_parts", sa.Column("secret", sa.LargeBinary(), nullable=True))
    op.add_column("jobs", sa.Column("report", DOCUMENT, nullable=True))
