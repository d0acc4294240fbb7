import sqlalchemy as sa

from backend_worker.db.schema import (
    DOCUMENT,
    ID,
    INSTANT,
    id_column,
    metadata,
    owner_column,
    required,
)


def _optional(name: str, table: str, on_delete: str) -> sa.Column[str]:
    return sa.Column(name, ID, sa.ForeignKey(f"{table}.id", ondelete=on_delete), index=True)


# A roll-out and its updates are changed under the lock of the maker's fleet.
rollouts = sa.Table(
    "rollouts",
    metadata,
    id_column(),
    owner_column("home_id", "homes"),
    _optional("firmware_id", "firmware_images", "SET NULL"),
    required("type", sa.Text),
    required("version", sa.Text),
    required("stages", DOCUMENT),
    required("per_minute", sa.Double),
    required("max_failure_percent", sa.Double),
    required("timeout_s", sa.Double),
    required("soak_s", sa.Double),
    required("created_at", INSTANT),
    required("status", sa.Text),
    sa.Column("reason", sa.Text),
    required("is_latest", sa.Boolean),  # of its type, and not closed by its maker
    required("stage", sa.Integer, default=0),
    required("stage_size", sa.Integer, default=0),
    sa.Column("next_stage_at", INSTANT),
    required("paced_until", INSTANT, default=0),  # the offers so far have used up the pace to here
    sa.Column("resumed_at", INSTANT),  # after its last halt
    required("counts", DOCUMENT, default={}),  # as of its last review
    required("has_homes_to_ask", sa.Boolean, default=False, index=True),
    sa.Column("finished_at", INSTANT),  # from then on it only takes latecomers
    sa.Column("ended_at", INSTANT),
    sa.Column("due_at", INSTANT, index=True),  # its next review
    sa.Index(None, "home_id", "type"),
)

# Made with the offer. That of a unit names no device, so it outlasts a claim or a release.
firmware_updates = sa.Table(
    "firmware_updates",
    metadata,
    id_column(),
    owner_column("rollout_id", "rollouts"),
    _optional("unit_id", "units", "CASCADE"),
    _optional("device_id", "devices", "CASCADE"),
    required("hardware_id", ID),  # whichever of those two it has
    required("from_version", sa.Text),
    required("status", sa.Text),
    sa.Column("failure", sa.Text),
    sa.Column("message", sa.Text),
    required("is_excused", sa.Boolean, default=False),  # it does not count towards the next halt
    sa.Column("boot", sa.Text),  # in which it began to install, or later ran the new version
    sa.Column("session_id", ID),  # with `number`, the newest report that changed it
    sa.Column("number", sa.BigInteger),
    required("offered_at", INSTANT),
    required("sent_at", INSTANT),
    required("allowed_s", sa.Double),  # to download, and again to come back
    required("deadline", INSTANT),
    sa.Column("ended_at", INSTANT),
    sa.UniqueConstraint("hardware_id", "rollout_id"),
    sa.Index(None, "rollout_id", "status"),
)

update_approvals = sa.Table(
    "update_approvals",
    metadata,
    owner_column("device_id", "devices", primary_key=True),
    sa.Column("ask_first", sa.Boolean),  # NULL: as its home has it
    _optional("asked_id", "firmware_images", "SET NULL"),
    _optional("approved_id", "firmware_images", "SET NULL"),
)

# A row for each side of a home whose devices ask before they are updated.
asking_homes = sa.Table(
    "asking_homes",
    metadata,
    owner_column("home_id", "homes", primary_key=True),
    required("household", sa.Boolean, primary_key=True),
)
