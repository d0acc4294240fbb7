"""Tokens' limits and what they did, second factors, and Web Push."""

import sqlalchemy as sa
from alembic import op

from backend_worker.db.schema import DOCUMENT, ID, INSTANT

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    _add_token_limits()
    _add_second_factors()
    _add_web_push()


def _add_token_limits() -> None:
    op.add_column("automations", sa.Column("cause", DOCUMENT, nullable=True))
    op.add_column("jobs", sa.Column("cause", DOCUMENT, nullable=True))
    op.add_column("tokens", sa.Column("home_ids", DOCUMENT, nullable=True))
    op.add_column("tokens", sa.Column("device_ids", DOCUMENT, nullable=True))
    op.add_column("tokens", sa.Column("parent_id", ID, nullable=True))
    op.add_column("tokens", sa.Column("browser", sa.Text(), nullable=True))
    op.add_column("tokens", sa.Column("last_used_at", INSTANT, nullable=True))


def _add_second_factors() -> None:
    op.create_table(
        "sign_in_policy",
        sa.Column("id", ID, nullable=False),
        sa.Column("second_factor_for", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("sign_in_policy_pk")),
    )
    op.create_table(
        "passkeys",
        sa.Column("id", ID, nullable=False),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("credential_id", ID, nullable=False),
        sa.Column("public_key", sa.LargeBinary(), nullable=False),
        sa.Column("sign_count", sa.BigInteger(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("last_used_at", INSTANT, nullable=True),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("passkeys_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("passkeys_pk")),
        sa.UniqueConstraint("credential_id", name=op.f("passkeys_credential_id_unique")),
    )
    op.create_index(op.f("passkeys_by_user_id"), "passkeys", ["user_id"], unique=False)
    op.create_table(
        "recovery_codes",
        sa.Column("user_id", ID, nullable=False),
        sa.Column("hash", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("recovery_codes_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("user_id", "hash", name=op.f("recovery_codes_pk")),
    )
    op.create_table(
        "totp_secrets",
        sa.Column("id", ID, nullable=False),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("secret", sa.LargeBinary(), nullable=True),
        sa.Column("last_step", sa.BigInteger(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("totp_secrets_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("totp_secrets_pk")),
        sa.UniqueConstraint("user_id", name=op.f("totp_secrets_user_id_unique")),
    )
    op.create_table(
        "challenges",
        sa.Column("id", ID, nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("token_id", ID, nullable=True),
        sa.Column("origin", sa.Text(), nullable=True),
        sa.Column("secret", sa.LargeBinary(), nullable=True),
        sa.Column("expires_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(
            ["token_id"], ["tokens.id"], name=op.f("challenges_token_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("challenges_pk")),
    )
    op.create_index(op.f("challenges_by_expires_at"), "challenges", ["expires_at"], unique=False)
    op.create_index(op.f("challenges_by_token_id"), "challenges", ["token_id"], unique=False)


def _add_web_push() -> None:
    op.create_table(
        "push_keys",
        sa.Column("id", ID, nullable=False),
        sa.Column("private_key", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("push_keys_pk")),
    )
    op.create_table(
        "push_subscriptions",
        sa.Column("id", ID, nullable=False),
        sa.Column("token_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("service", sa.Text(), nullable=False),
        sa.Column("address", sa.LargeBinary(), nullable=True),
        sa.Column("address_hash", ID, nullable=False),
        sa.Column("min_priority", sa.Text(), nullable=False),
        sa.Column("last_error", sa.Text(), nullable=True),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(
            ["token_id"],
            ["tokens.id"],
            name=op.f("push_subscriptions_token_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("push_subscriptions_pk")),
        sa.UniqueConstraint("token_id", name=op.f("push_subscriptions_token_id_unique")),
    )
    op.create_index(
        op.f("push_subscriptions_by_address_hash"),
        "push_subscriptions",
        ["address_hash"],
        unique=False,
    )
    op.create_table(
        "push_homes",
        sa.Column("subscription_id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("push_homes_home_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["subscription_id"],
            ["push_subscriptions.id"],
            name=op.f("push_homes_subscription_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("subscription_id", "home_id", name=op.f("push_homes_pk")),
    )
    op.create_index(op.f("push_homes_by_home_id"), "push_homes", ["home_id"], unique=False)
    with op.batch_alter_table("deliveries") as table:
        table.add_column(sa.Column("subscription_id", ID))
        table.alter_column("destination_id", existing_type=ID, nullable=True)
        key = op.f("deliveries_subscription_id_fk")
        table.create_foreign_key(
            key, "push_subscriptions", ["subscription_id"], ["id"], ondelete="CASCADE"
        )
    is_pushed = sa.text("subscription_id IS NOT NULL")
    op.create_index(
        "deliveries_pushed",
        "deliveries",
        ["subscription_id"],
        postgresql_where=is_pushed,
        sqlite_where=is_pushed,
    )
