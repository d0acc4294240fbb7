import sqlalchemy as sa

from backend_worker.db.schema import metadata, owner_column, required

# What a device was called in its file, so that a second run knows it after a rename or a move.
imported_devices = sa.Table(
    "imported_devices",
    metadata,
    owner_column("device_id", "devices", primary_key=True),
    required("place", sa.Text),
)
