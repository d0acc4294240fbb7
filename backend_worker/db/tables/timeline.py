import sqlalchemy as sa

from backend_worker.db.schema import DOCUMENT, ID, id_column, metadata, owner_column, required

# The entries that no other table holds. Commands and runs are read from their own.
timeline_notes = sa.Table(
    "timeline_notes",
    metadata,
    id_column(),
    owner_column("home_id", "homes"),
    sa.Column("device_id", ID, sa.ForeignKey("devices.id", ondelete="CASCADE"), index=True),
    required("entry", DOCUMENT),
    sa.Column("cause", DOCUMENT),  # apart from the entry, so that a name can be erased
    required("concerns", DOCUMENT),  # its keys are device ids, for the timeline's filter
    sa.Index(None, "home_id", "id"),
)
