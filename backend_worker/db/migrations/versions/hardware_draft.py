"""Draft."""

import sqlalchemy as sa
from alembic import op

from backend_worker.db.schema import ID

revision = "hardware"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "declarations",
        sa.Column("device_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("reachable", sa.Boolean(), server_default=sa.text("(false)"), nullable=False),
        sa.Column("session_id", ID, nullable=True),
        sa.Column("number", sa.BigInteger(), nullable=True),
        sa.Column("hardware_id", sa.Text(), nullable=True),
        sa.Column("token_version", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["device_id"],
            ["devices.id"],
            name=op.f("declarations_device_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("device_id", name=op.f("declarations_pk")),
    )
    op.add_column("devices", sa.Column("child_key", ID, nullable=True))
    op.add_column("devices", sa.Column("sleeps_s", sa.Double(), nullable=True))
