"""First schema."""

import sqlalchemy as sa
from alembic import op

from backend_worker.db.schema import DOCUMENT, ID, INSTANT

revision = "0001"
down_revision = None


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
        sa.Column("has_queues", sa.Boolean(), server_default=sa.text("(false)"), nullable=False),
        sa.Column("owes_replies", sa.Boolean(), server_default=sa.text("(false)"), nullable=False),
        sa.Column("rules_stamp", ID, nullable=True),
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
        "automation_runs",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("automation_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("ts", INSTANT, nullable=False),
        sa.Column("occurrence", DOCUMENT, nullable=False),
        sa.Column("cause", DOCUMENT, nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("stopped_by", DOCUMENT, nullable=True),
        sa.Column("actions_taken", sa.Integer(), nullable=False),
        sa.Column("resumes_at", INSTANT, nullable=True),
        sa.Column("orders", DOCUMENT, nullable=False),
        sa.Column("chain", DOCUMENT, nullable=False),
        sa.Column("concerns", DOCUMENT, nullable=False),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("automation_runs_home_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("automation_runs_pk")),
    )
    op.create_index(
        op.f("automation_runs_by_automation_id_id"),
        "automation_runs",
        ["automation_id", "id"],
        unique=False,
    )
    op.create_index(
        op.f("automation_runs_by_home_id_id"), "automation_runs", ["home_id", "id"], unique=False
    )
    op.create_table(
        "automations",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("triggers", DOCUMENT, nullable=False),
        sa.Column("conditions", DOCUMENT, nullable=False),
        sa.Column("actions", DOCUMENT, nullable=False),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.Column("catch_up_s", sa.Double(), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("disabled_reason", sa.Text(), nullable=True),
        sa.Column("author_id", ID, nullable=True),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("loop_reported_at", INSTANT, nullable=True),
        sa.ForeignKeyConstraint(
            ["author_id"], ["users.id"], name=op.f("automations_author_id_fk"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("automations_home_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("automations_pk")),
    )
    op.create_index(op.f("automations_by_author_id"), "automations", ["author_id"], unique=False)
    op.create_index(op.f("automations_by_home_id"), "automations", ["home_id"], unique=False)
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
        sa.Column("report", DOCUMENT, nullable=True),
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
    op.create_index(
        "memberships_ending",
        "memberships",
        ["expires_at"],
        unique=False,
        postgresql_where=sa.text("expires_at IS NOT NULL"),
        sqlite_where=sa.text("expires_at IS NOT NULL"),
    )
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
        "scene_runs",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("scene_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("ts", INSTANT, nullable=False),
        sa.Column("cause", DOCUMENT, nullable=False),
        sa.Column("orders", DOCUMENT, nullable=False),
        sa.Column("concerns", DOCUMENT, nullable=False),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("scene_runs_home_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("scene_runs_pk")),
    )
    op.create_index(op.f("scene_runs_by_home_id_id"), "scene_runs", ["home_id", "id"], unique=False)
    op.create_table(
        "scenes",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("devices", DOCUMENT, nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("scenes_home_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("scenes_pk")),
    )
    op.create_index(op.f("scenes_by_home_id"), "scenes", ["home_id"], unique=False)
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
        "automation_timers",
        sa.Column("automation_id", ID, nullable=False),
        sa.Column("slot", sa.Integer(), nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("due_at", INSTANT, nullable=False),
        sa.Column("cause", DOCUMENT, nullable=True),
        sa.Column("detail", DOCUMENT, nullable=False),
        sa.ForeignKeyConstraint(
            ["automation_id"],
            ["automations.id"],
            name=op.f("automation_timers_automation_id_fk"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("automation_timers_home_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("automation_id", "slot", name=op.f("automation_timers_pk")),
    )
    op.create_index(
        op.f("automation_timers_by_due_at"), "automation_timers", ["due_at"], unique=False
    )
    op.create_index(
        op.f("automation_timers_by_home_id"), "automation_timers", ["home_id"], unique=False
    )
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
        "devices",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("room_id", ID, nullable=True),
        sa.Column("hub_id", ID, nullable=True),
        sa.Column("child_key", ID, nullable=True),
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
        sa.Column("sleeps_s", sa.Double(), nullable=True),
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
        sa.Column("secret", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name=op.f("job_parts_job_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id", "number", name=op.f("job_parts_pk")),
    )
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
    op.create_index(op.f("commands_by_home_id_id"), "commands", ["home_id", "id"], unique=False)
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
    op.create_table(
        "timeline_notes",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("device_id", ID, nullable=True),
        sa.Column("entry", DOCUMENT, nullable=False),
        sa.Column("cause", DOCUMENT, nullable=True),
        sa.Column("concerns", DOCUMENT, nullable=False),
        sa.ForeignKeyConstraint(
            ["device_id"],
            ["devices.id"],
            name=op.f("timeline_notes_device_id_fk"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("timeline_notes_home_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("timeline_notes_pk")),
    )
    op.create_index(
        op.f("timeline_notes_by_device_id"), "timeline_notes", ["device_id"], unique=False
    )
    op.create_index(
        op.f("timeline_notes_by_home_id_id"), "timeline_notes", ["home_id", "id"], unique=False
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
