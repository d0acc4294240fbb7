import sqlalchemy as sa

from backend_worker.db.schema import DOCUMENT, ID, id_column, metadata, owner_column, required

custom_types = sa.Table(
    "custom_types",
    metadata,
    id_column(),
    owner_column("user_id", "users"),
    required("key", ID),
    required("name", sa.Text),
    required("properties", DOCUMENT),
    sa.UniqueConstraint("user_id", "key"),
)

# A device keeps a copy of its properties, so that it outlives its type and its type's author.
# This link only lets a change of the type reach that copy.
custom_type_uses = sa.Table(
    "custom_type_uses",
    metadata,
    owner_column("device_id", "devices", primary_key=True),
    owner_column("type_id", "custom_types", index=True),
)
