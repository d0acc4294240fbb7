import sqlalchemy as sa

from backend_worker.db.schema import (
    ID,
    INSTANT,
    id_column,
    metadata,
    owner_column,
    partial_index,
    required,
)

firmware_images = sa.Table(
    "firmware_images",
    metadata,
    id_column(),
    owner_column("home_id", "homes", index=True),
    required("type", sa.Text),
    required("version", sa.Text),
    required("notes", sa.Text),
    sa.Column("signature", sa.Text),
    required("size", sa.BigInteger),
    sa.Column("sha256", sa.Text),  # NULL until its upload is complete
    required("created_at", INSTANT),
)

firmware_chunks = sa.Table(
    "firmware_chunks",
    metadata,
    # No foreign key: an account's images are too large to delete in one transaction.
    required("image_id", ID, primary_key=True),
    required("number", sa.Integer, primary_key=True, autoincrement=False),
    required("content", sa.LargeBinary),
    partial_index("firmware_chunks_first", "image_id", where="number = 0"),
)
