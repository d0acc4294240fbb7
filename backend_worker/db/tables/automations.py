import sqlalchemy as sa

from backend_worker.db.schema import (
    DOCUMENT,
    ID,
    INSTANT,
    household_column,
    id_column,
    metadata,
    owner_column,
    required,
)

automations = sa.Table(
    "automations",
    metadata,
    id_column(),
    owner_column("home_id", "homes", index=True),
    required("name", sa.Text),
    required("triggers", DOCUMENT),
    required("conditions", DOCUMENT),
    required("actions", DOCUMENT),
    required("mode", sa.Text),
    required("catch_up_s", sa.Double),
    required("enabled", sa.Boolean),
    sa.Column("disabled_reason", sa.Text),
    sa.Column("author_id", ID, sa.ForeignKey("users.id", ondelete="SET NULL"), index=True),
    required("created_at", INSTANT),
    sa.Column("loop_reported_at", INSTANT),
    household_column(),
    sa.Column("cause", DOCUMENT),  # who drafted it, until it is first switched on
)

automation_timers = sa.Table(
    "automation_timers",
    metadata,
    owner_column("automation_id", "automations", primary_key=True),
    sa.Column("slot", sa.Integer, primary_key=True),  # a trigger's position, or -1 for its run
    # A trigger with a selector has a hold for each device and property.
    sa.Column("subject", ID, primary_key=True, server_default=""),
    owner_column("home_id", "homes", index=True),
    required("due_at", INSTANT, index=True),
    sa.Column("cause", DOCUMENT),
    required("detail", DOCUMENT),
)

automation_runs = sa.Table(
    "automation_runs",
    metadata,
    id_column(),
    owner_column("home_id", "homes"),
    required("automation_id", ID),  # No foreign key: a run stays in the timeline when it goes.
    required("name", sa.Text),
    required("ts", INSTANT),
    required("occurrence", DOCUMENT),
    sa.Column("cause", DOCUMENT),  # apart from the occurrence, so that a name can be erased
    required("status", sa.Text),
    sa.Column("reason", sa.Text),
    sa.Column("stopped_by", DOCUMENT),
    required("actions_taken", sa.Integer),
    sa.Column("resumes_at", INSTANT),
    required("orders", DOCUMENT),
    required("steps", DOCUMENT, default=[]),  # empty in a run from format 0001
    required("chain", DOCUMENT),  # the automations that led to it, each by setting off the next
    required("concerns", DOCUMENT),  # its keys are device ids, for the timeline's filter
    required("progress", DOCUMENT, default={}),
    # By device id, so that one statement erases a device's values.
    required("seen", DOCUMENT, default={}),
    required("saved", DOCUMENT, default={}),
    sa.Index(None, "automation_id", "id"),
    sa.Index(None, "home_id", "id"),
)
