"""Draft."""

import sqlalchemy as sa
from alembic import op

from backend_worker.db.schema import ID, INSTANT

revision = "prod"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "allowances",
        sa.Column("id", ID, nullable=False),
        sa.Column("subject", ID, nullable=False),
        sa.Column("whole_at", INSTANT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("allowances_pk")),
    )
    op.create_index(op.f("allowances_by_subject"), "allowances", ["subject"], unique=False)
    op.create_index(op.f("allowances_by_whole_at"), "allowances", ["whole_at"], unique=False)
    op.create_table(
        "known_addresses",
        sa.Column("user_id", ID, nullable=False),
        sa.Column("address", ID, nullable=False),
        sa.Column("expires_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("known_addresses_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("user_id", "address", name=op.f("known_addresses_pk")),
    )
    op.create_index(
        op.f("known_addresses_by_expires_at"), "known_addresses", ["expires_at"], unique=False
    )
