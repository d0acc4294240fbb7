import sqlalchemy as sa

from backend_worker.db.encryption import encrypted_column
from backend_worker.db.schema import (
    DOCUMENT,
    ID,
    INSTANT,
    id_column,
    metadata,
    owner_column,
    partial_index,
    required,
)
from backend_worker.db.tables.devices import devices

# The home that holds a maker's batches, images and roll-outs.
fleets = sa.Table(
    "fleets",
    metadata,
    owner_column("user_id", "users", primary_key=True),
    owner_column("home_id", "homes", unique=True),
)

batches = sa.Table(
    "batches",
    metadata,
    id_column(),  # that of its job
    # NULL: its fleet is deleted, and its units are being removed.
    sa.Column("home_id", ID, sa.ForeignKey("homes.id", ondelete="SET NULL"), index=True),
    required("prefix", ID, unique=True),  # of its serial numbers
    required("type", sa.Text),
    required("type_name", sa.Text),
    sa.Column("properties", DOCUMENT),  # NULL: those of its built-in type
    # It has changed, and the devices of its units after this id are yet to follow.
    sa.Column("outdated_after", ID),
    required("count", sa.Integer),
    required("made", sa.Integer, default=0),
    required("created_at", INSTANT),
    sa.Column("revoked_at", INSTANT),
    sa.Column("testing_ended_at", INSTANT),
    partial_index("batches_outdated", "id", where="outdated_after IS NOT NULL"),
)

# A piece of hardware. It outlives the devices that it becomes, one for each owner.
units = sa.Table(
    "units",
    metadata,
    id_column(),
    required("home_id", ID),
    owner_column("batch_id", "batches"),
    required("type", sa.Text),
    required("serial", ID, unique=True),
    required("token_hash", ID, unique=True),
    required("code_hash", ID, unique=True),
    encrypted_column("code"),  # for printing its label again
    sa.Column("firmware_version", sa.Text),
    required("was_claimed", sa.Boolean, default=False),
    # What its last device has left to the next.
    required("command_count", sa.BigInteger, default=0),
    sa.Column("handover", DOCUMENT),
    sa.Index(None, "batch_id", "id"),
    sa.Index(None, "home_id", "type"),
)

ALL_UNITS = units.join(batches, batches.c.id == units.c.batch_id).outerjoin(
    devices, devices.c.unit_id == units.c.id
)
"""Each with its batch, and with its device if it has one."""
IS_CLAIMED = devices.c.id.is_not(None) & devices.c.claimed
