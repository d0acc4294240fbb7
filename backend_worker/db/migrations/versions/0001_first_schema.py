"""First schema."""

import sqlalchemy as sa
from alembic import op

from backend_worker.db.schema import DOCUMENT, ID, INSTANT

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "dead_letters",
        sa.Column("id", ID, nullable=False),
        sa.Column("source", ID, nullable=False),
        sa.Column("operation", sa.Text(), nullable=False),
        sa.Column("request_id", sa.Text(), nullable=True),
        sa.Column("body", DOCUMENT, nullable=True),
        sa.Column("error", sa.Text(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("dead_letters_pk")),
        sa.UniqueConstraint("source", name=op.f("dead_letters_source_unique")),
    )
    op.create_index(
        op.f("dead_letters_by_created_at"), "dead_letters", ["created_at"], unique=False
    )
    op.create_table(
        "history_purges",
        sa.Column("id", ID, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("history_purges_pk")),
    )
    op.create_table(
        "homes",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("latitude", sa.Double(), nullable=True),
        sa.Column("longitude", sa.Double(), nullable=True),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("version", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("watched_until", INSTANT, server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("homes_pk")),
    )
    op.create_table(
        "log_levels",
        sa.Column("role", ID, nullable=False),
        sa.Column("level", sa.Text(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("role", name=op.f("log_levels_pk")),
    )
    op.create_table(
        "nodes",
        sa.Column("id", ID, nullable=False),
        sa.Column("ip", sa.Text(), nullable=False),
        sa.Column("report", DOCUMENT, nullable=False),
        sa.Column("seen_at", INSTANT, nullable=False),
        sa.Column("stopped", sa.Boolean(), server_default=sa.text("(false)"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("nodes_pk")),
    )
    op.create_table(
        "readings",
        sa.Column("device_id", ID, nullable=False),
        sa.Column("ts", INSTANT, nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("fingerprint", ID, nullable=False),
        sa.Column("state", DOCUMENT, nullable=False),
        sa.PrimaryKeyConstraint("device_id", "ts", "number", name=op.f("readings_pk")),
        sa.UniqueConstraint("fingerprint", name=op.f("readings_fingerprint_unique")),
    )
    op.create_table(
        "remembered_results",
        sa.Column("id", ID, nullable=False),
        sa.Column("fingerprint", ID, nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.Column("expires_at", INSTANT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("remembered_results_pk")),
    )
    op.create_index(
        op.f("remembered_results_by_expires_at"), "remembered_results", ["expires_at"], unique=False
    )
    op.create_table(
        "steadiness",
        sa.Column("id", ID, nullable=False),
        sa.Column("since", INSTANT, nullable=False),
        sa.Column("pulse_at", INSTANT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("steadiness_pk")),
    )
    op.create_table(
        "users",
        sa.Column("id", ID, nullable=False),
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=False),
        sa.Column("operator", sa.Boolean(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("users_pk")),
        sa.UniqueConstraint("email", name=op.f("users_email_unique")),
    )
    op.create_table(
        "jobs",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("parameters", DOCUMENT, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("progress", sa.Double(), server_default=sa.text("0"), nullable=False),
        sa.Column("checkpoint", DOCUMENT, nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("attempt", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("crashes", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("claimed_until", INSTANT, server_default=sa.text("0"), nullable=False),
        sa.Column("due_at", INSTANT, nullable=True),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("file_bytes", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("parts", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("finished_at", INSTANT, nullable=True),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("jobs_home_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("jobs_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("jobs_pk")),
    )
    op.create_index(op.f("jobs_by_due_at"), "jobs", ["due_at"], unique=False)
    op.create_index(op.f("jobs_by_finished_at"), "jobs", ["finished_at"], unique=False)
    op.create_index(op.f("jobs_by_home_id"), "jobs", ["home_id"], unique=False)
    op.create_index(op.f("jobs_by_user_id"), "jobs", ["user_id"], unique=False)
    op.create_table(
        "memberships",
        sa.Column("user_id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("expires_at", INSTANT, nullable=True),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("memberships_home_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("memberships_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("user_id", "home_id", name=op.f("memberships_pk")),
    )
    op.create_index(op.f("memberships_by_home_id"), "memberships", ["home_id"], unique=False)
    op.create_table(
        "rooms",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("rooms_home_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("rooms_pk")),
    )
    op.create_index(op.f("rooms_by_home_id"), "rooms", ["home_id"], unique=False)
    op.create_table(
        "tokens",
        sa.Column("id", ID, nullable=False),
        sa.Column("user_id", ID, nullable=False),
        sa.Column("hash", ID, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("expires_at", INSTANT, nullable=True),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("tokens_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("tokens_pk")),
        sa.UniqueConstraint("hash", name=op.f("tokens_hash_unique")),
    )
    op.create_index(op.f("tokens_by_expires_at"), "tokens", ["expires_at"], unique=False)
    op.create_index(op.f("tokens_by_user_id"), "tokens", ["user_id"], unique=False)
    op.create_table(
        "devices",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("room_id", ID, nullable=True),
        sa.Column("hub_id", ID, nullable=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("properties", DOCUMENT, nullable=True),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("token_hash", ID, nullable=True),
        sa.Column("token_version", sa.Integer(), server_default=sa.text("1"), nullable=False),
        sa.Column("state", DOCUMENT, server_default="{}", nullable=False),
        sa.Column("state_times", DOCUMENT, server_default="{}", nullable=False),
        sa.Column("last_seen", INSTANT, nullable=True),
        sa.Column("report_count", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("command_count", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("online", sa.Boolean(), server_default=sa.text("(false)"), nullable=False),
        sa.Column("session_id", ID, nullable=True),
        sa.Column("session_opened_at", INSTANT, nullable=True),
        sa.Column("gateway_id", ID, nullable=True),
        sa.Column("gateway_key", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("devices_home_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["hub_id"], ["devices.id"], name=op.f("devices_hub_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["room_id"], ["rooms.id"], name=op.f("devices_room_id_fk"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("devices_pk")),
        sa.UniqueConstraint("token_hash", name=op.f("devices_token_hash_unique")),
    )
    op.create_index(op.f("devices_by_home_id"), "devices", ["home_id"], unique=False)
    op.create_index(op.f("devices_by_hub_id"), "devices", ["hub_id"], unique=False)
    op.create_index(
        op.f("devices_by_online_gateway_id"), "devices", ["online", "gateway_id"], unique=False
    )
    op.create_index(op.f("devices_by_room_id"), "devices", ["room_id"], unique=False)
    op.create_table(
        "job_parts",
        sa.Column("job_id", ID, nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name=op.f("job_parts_job_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id", "number", name=op.f("job_parts_pk")),
    )
    op.create_table(
        "commands",
        sa.Column("id", ID, nullable=False),
        sa.Column("device_id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("set", DOCUMENT, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("cause", DOCUMENT, nullable=False),
        sa.Column("request_id", sa.Text(), nullable=True),
        sa.Column("waiter", sa.Text(), nullable=True),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("expires_at", INSTANT, nullable=False),
        sa.Column("sent_at", INSTANT, nullable=True),
        sa.Column("finished_at", INSTANT, nullable=True),
        sa.Column("due_at", INSTANT, nullable=True),
        sa.ForeignKeyConstraint(
            ["device_id"], ["devices.id"], name=op.f("commands_device_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("commands_pk")),
    )
    op.create_index(op.f("commands_by_device_id_id"), "commands", ["device_id", "id"], unique=False)
    op.create_index(
        "commands_due",
        "commands",
        ["due_at"],
        unique=False,
        postgresql_where=sa.text("due_at IS NOT NULL"),
        sqlite_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_index(
        "commands_open",
        "commands",
        ["device_id"],
        unique=False,
        postgresql_where=sa.text("due_at IS NOT NULL"),
        sqlite_where=sa.text("due_at IS NOT NULL"),
    )
