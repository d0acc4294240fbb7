"""Makers' batches and units, firmware and its roll-outs, and the connection log."""

import sqlalchemy as sa
from alembic import op

from backend_worker.db.schema import DOCUMENT, ID, INSTANT

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    _add_units()
    _add_firmware()
    _add_connection_log()


def _add_units() -> None:
    op.create_table(
        "batches",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=True),
        sa.Column("prefix", ID, nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("type_name", sa.Text(), nullable=False),
        sa.Column("properties", DOCUMENT, nullable=True),
        sa.Column("outdated_after", ID, nullable=True),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.Column("made", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("revoked_at", INSTANT, nullable=True),
        sa.Column("testing_ended_at", INSTANT, nullable=True),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("batches_home_id_fk"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("batches_pk")),
        sa.UniqueConstraint("prefix", name=op.f("batches_prefix_unique")),
    )
    op.create_index(op.f("batches_by_home_id"), "batches", ["home_id"], unique=False)
    op.create_index(
        "batches_outdated",
        "batches",
        ["id"],
        unique=False,
        postgresql_where=sa.text("outdated_after IS NOT NULL"),
        sqlite_where=sa.text("outdated_after IS NOT NULL"),
    )
    op.create_table(
        "fleets",
        sa.Column("user_id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("fleets_home_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("fleets_user_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("user_id", name=op.f("fleets_pk")),
        sa.UniqueConstraint("home_id", name=op.f("fleets_home_id_unique")),
    )
    op.create_table(
        "units",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("batch_id", ID, nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("serial", ID, nullable=False),
        sa.Column("token_hash", ID, nullable=False),
        sa.Column("code_hash", ID, nullable=False),
        sa.Column("code", sa.LargeBinary(), nullable=True),
        sa.Column("firmware_version", sa.Text(), nullable=True),
        sa.Column("was_claimed", sa.Boolean(), server_default=sa.text("(false)"), nullable=False),
        sa.Column("command_count", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("handover", DOCUMENT, nullable=True),
        sa.ForeignKeyConstraint(
            ["batch_id"], ["batches.id"], name=op.f("units_batch_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("units_pk")),
        sa.UniqueConstraint("code_hash", name=op.f("units_code_hash_unique")),
        sa.UniqueConstraint("serial", name=op.f("units_serial_unique")),
        sa.UniqueConstraint("token_hash", name=op.f("units_token_hash_unique")),
    )
    op.create_index(op.f("units_by_batch_id_id"), "units", ["batch_id", "id"], unique=False)
    op.create_index(op.f("units_by_home_id_type"), "units", ["home_id", "type"], unique=False)
    op.add_column("devices", sa.Column("unit_id", ID, nullable=True))
    op.add_column(
        "devices",
        sa.Column("claimed", sa.Boolean(), server_default=sa.text("(false)"), nullable=False),
    )
    op.add_column("devices", sa.Column("handover", DOCUMENT, nullable=True))
    op.add_column("devices", sa.Column("firmware_version", sa.Text(), nullable=True))
    op.create_index(op.f("devices_by_unit_id"), "devices", ["unit_id"], unique=True)


def _add_firmware() -> None:
    op.create_table(
        "firmware_chunks",
        sa.Column("image_id", ID, nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("image_id", "number", name=op.f("firmware_chunks_pk")),
    )
    op.create_index(
        "firmware_chunks_first",
        "firmware_chunks",
        ["image_id"],
        unique=False,
        postgresql_where=sa.text("number = 0"),
        sqlite_where=sa.text("number = 0"),
    )
    op.create_table(
        "asking_homes",
        sa.Column("home_id", ID, nullable=False),
        sa.Column("household", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("asking_homes_home_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("home_id", "household", name=op.f("asking_homes_pk")),
    )
    op.create_table(
        "firmware_images",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("notes", sa.Text(), nullable=False),
        sa.Column("signature", sa.Text(), nullable=True),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=True),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("firmware_images_home_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("firmware_images_pk")),
    )
    op.create_index(
        op.f("firmware_images_by_home_id"), "firmware_images", ["home_id"], unique=False
    )
    op.create_table(
        "rollouts",
        sa.Column("id", ID, nullable=False),
        sa.Column("home_id", ID, nullable=False),
        sa.Column("firmware_id", ID, nullable=True),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("stages", DOCUMENT, nullable=False),
        sa.Column("per_minute", sa.Double(), nullable=False),
        sa.Column("max_failure_percent", sa.Double(), nullable=False),
        sa.Column("timeout_s", sa.Double(), nullable=False),
        sa.Column("soak_s", sa.Double(), nullable=False),
        sa.Column("created_at", INSTANT, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("is_latest", sa.Boolean(), nullable=False),
        sa.Column("stage", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("stage_size", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("next_stage_at", INSTANT, nullable=True),
        sa.Column("paced_until", INSTANT, server_default=sa.text("0"), nullable=False),
        sa.Column("resumed_at", INSTANT, nullable=True),
        sa.Column("counts", DOCUMENT, server_default="{}", nullable=False),
        sa.Column(
            "has_homes_to_ask", sa.Boolean(), server_default=sa.text("(false)"), nullable=False
        ),
        sa.Column("finished_at", INSTANT, nullable=True),
        sa.Column("ended_at", INSTANT, nullable=True),
        sa.Column("due_at", INSTANT, nullable=True),
        sa.ForeignKeyConstraint(
            ["firmware_id"],
            ["firmware_images.id"],
            name=op.f("rollouts_firmware_id_fk"),
            ondelete="SET NULL",
        ),
        sa.ForeignKeyConstraint(
            ["home_id"], ["homes.id"], name=op.f("rollouts_home_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("rollouts_pk")),
    )
    op.create_index(op.f("rollouts_by_due_at"), "rollouts", ["due_at"], unique=False)
    op.create_index(op.f("rollouts_by_firmware_id"), "rollouts", ["firmware_id"], unique=False)
    op.create_index(
        op.f("rollouts_by_has_homes_to_ask"), "rollouts", ["has_homes_to_ask"], unique=False
    )
    op.create_index(op.f("rollouts_by_home_id_type"), "rollouts", ["home_id", "type"], unique=False)
    op.create_table(
        "firmware_updates",
        sa.Column("id", ID, nullable=False),
        sa.Column("rollout_id", ID, nullable=False),
        sa.Column("unit_id", ID, nullable=True),
        sa.Column("device_id", ID, nullable=True),
        sa.Column("hardware_id", ID, nullable=False),
        sa.Column("from_version", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("failure", sa.Text(), nullable=True),
        sa.Column("message", sa.Text(), nullable=True),
        sa.Column("is_excused", sa.Boolean(), server_default=sa.text("(false)"), nullable=False),
        sa.Column("boot", sa.Text(), nullable=True),
        sa.Column("session_id", ID, nullable=True),
        sa.Column("number", sa.BigInteger(), nullable=True),
        sa.Column("offered_at", INSTANT, nullable=False),
        sa.Column("sent_at", INSTANT, nullable=False),
        sa.Column("allowed_s", sa.Double(), nullable=False),
        sa.Column("deadline", INSTANT, nullable=False),
        sa.Column("ended_at", INSTANT, nullable=True),
        sa.ForeignKeyConstraint(
            ["device_id"],
            ["devices.id"],
            name=op.f("firmware_updates_device_id_fk"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["rollout_id"],
            ["rollouts.id"],
            name=op.f("firmware_updates_rollout_id_fk"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["unit_id"], ["units.id"], name=op.f("firmware_updates_unit_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("firmware_updates_pk")),
        sa.UniqueConstraint(
            "hardware_id", "rollout_id", name=op.f("firmware_updates_hardware_id_rollout_id_unique")
        ),
    )
    op.create_index(
        op.f("firmware_updates_by_device_id"), "firmware_updates", ["device_id"], unique=False
    )
    op.create_index(
        op.f("firmware_updates_by_rollout_id_status"),
        "firmware_updates",
        ["rollout_id", "status"],
        unique=False,
    )
    op.create_index(
        op.f("firmware_updates_by_unit_id"), "firmware_updates", ["unit_id"], unique=False
    )
    op.create_table(
        "update_approvals",
        sa.Column("device_id", ID, nullable=False),
        sa.Column("ask_first", sa.Boolean(), nullable=True),
        sa.Column("asked_id", ID, nullable=True),
        sa.Column("approved_id", ID, nullable=True),
        sa.ForeignKeyConstraint(
            ["approved_id"],
            ["firmware_images.id"],
            name=op.f("update_approvals_approved_id_fk"),
            ondelete="SET NULL",
        ),
        sa.ForeignKeyConstraint(
            ["asked_id"],
            ["firmware_images.id"],
            name=op.f("update_approvals_asked_id_fk"),
            ondelete="SET NULL",
        ),
        sa.ForeignKeyConstraint(
            ["device_id"],
            ["devices.id"],
            name=op.f("update_approvals_device_id_fk"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("device_id", name=op.f("update_approvals_pk")),
    )
    op.create_index(
        op.f("update_approvals_by_approved_id"), "update_approvals", ["approved_id"], unique=False
    )
    op.create_index(
        op.f("update_approvals_by_asked_id"), "update_approvals", ["asked_id"], unique=False
    )
    op.add_column("alerts", sa.Column("rollout_id", ID, nullable=True))


def _add_connection_log() -> None:
    op.create_table(
        "connections",
        sa.Column("device_id", ID, nullable=False),
        sa.Column("id", ID, nullable=False),
        sa.Column("opened_at", INSTANT, nullable=False),
        sa.Column("address", sa.Text(), nullable=True),
        sa.Column("client_id", sa.Text(), nullable=True),
        sa.Column("closed_at", INSTANT, nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("close_code", sa.Integer(), nullable=True),
        sa.Column("detail", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["device_id"], ["devices.id"], name=op.f("connections_device_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("device_id", "id", name=op.f("connections_pk")),
    )
    op.create_index(op.f("connections_by_opened_at"), "connections", ["opened_at"], unique=False)
    op.create_table(
        "refusals",
        sa.Column("device_id", ID, nullable=False),
        sa.Column("entries", DOCUMENT, nullable=False),
        sa.Column("updated_at", INSTANT, nullable=False),
        sa.ForeignKeyConstraint(
            ["device_id"], ["devices.id"], name=op.f("refusals_device_id_fk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("device_id", name=op.f("refusals_pk")),
    )
    op.add_column("devices", sa.Column("clock_offset_s", sa.Double(), nullable=True))
