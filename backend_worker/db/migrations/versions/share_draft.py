"""Draft."""

import sqlalchemy as sa
from alembic import op

from backend_worker.db.schema import DOCUMENT, ID, INSTANT

revision = "share"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "custom_types",
        sa.Column("id", ID, nullable=False),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("key", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("properties", DOCUMENT, nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("custom_types_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("custom_types_pk")),
        sa.UniqueConstraint("user_id", "key", name=op.f("custom_types_user_id_key_unique")),
    )
    op.create_table(
        "invitations",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("inviter_id", ID, nullable=False),
        sa.Column("token_hash", ID, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("access_until", INSTANT, nullable=True),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("expires_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("invitations_home_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["inviter_id"], ["users.id"], name=op.f("invitations_inviter_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("invitations_pk")),
        sa.UniqueConstraint("token_hash", name=op.f("invitations_token_hash_unique")),
    )
    op.create_index(op.f("invitations_by_home_id"), "invitations", ["home_id"], unique=False)
    op.create_index(op.f("invitations_by_inviter_id"), "invitations", ["inviter_id"], unique=False)
    op.create_table(
        "past_memberships",
        sa.Column("user_id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("past_memberships_home_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("past_memberships_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("user_id", "home_id", name=op.f("past_memberships_pk")),
    )
    op.create_index(
        op.f("past_memberships_by_home_id"), "past_memberships", ["home_id"], unique=False
    )
    op.create_table(
        "custom_type_uses",
        sa.Column("device_id", ID, nullable=False),
        sa.Column("type_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["device_id"],
            ["devices.id"],
            name=op.f("custom_type_uses_device_id_fk"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["type_id"],
            ["custom_types.id"],
            name=op.f("custom_type_uses_type_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("device_id", name=op.f("custom_type_uses_pk")),
    )
    op.create_index(
        op.f("custom_type_uses_by_type_id"), "custom_type_uses", ["type_id"], unique=False
    )
    op.create_table(
        "token_sightings",
        sa.Column("device_id", ID, nullable=False),
        sa.Column("user_id", ID, nullable=True),
        sa.ForeignKeyConstraint(
            ["device_id"],
            ["devices.id"],
            name=op.f("token_sightings_device_id_fk"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("token_sightings_user_id_fk"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("device_id", name=op.f("token_sightings_pk")),
    )
    op.create_index(
        op.f("token_sightings_by_user_id"), "token_sightings", ["user_id"], unique=False
    )
    op.create_index(
        "memberships_ending",
        "memberships",
        ["expires_at"],
        unique=False,
        postgresql_where=sa.text("expires_at IS NOT NULL"),
        sqlite_where=sa.text("expires_at IS NOT NULL"),
    )
