"""Draft."""

import sqlalchemy as sa
from alembic import op

from backend_worker.db.schema import DOCUMENT, ID, INSTANT

revision = "rules"
down_revision = "0001"


def upgrade() -> None:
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
    op.create_index(op.f("commands_by_home_id_id"), "commands", ["home_id", "id"], unique=False)
    op.add_column("homes", sa.Column("rules_stamp", ID, nullable=True))
