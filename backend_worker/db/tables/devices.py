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

devices = sa.Table(
    "devices",
    metadata,
    id_column(),
    owner_column("home_id", "homes", index=True),
    sa.Column("room_id", ID, sa.ForeignKey("rooms.id", ondelete="SET NULL"), index=True),
    sa.Column("hub_id", ID, sa.ForeignKey("devices.id", ondelete="CASCADE"), index=True),
    sa.Column("child_key", ID),  # what its hub calls it
    required("name", sa.Text),
    required("type", sa.Text),
    sa.Column("properties", DOCUMENT),  # NULL: those of its built-in type
    required("created_at", INSTANT),
    sa.Column("token_hash", ID, unique=True),
    required("token_version", sa.Integer, default=1),
    required("state", DOCUMENT, default={}),
    required("state_times", DOCUMENT, default={}),  # when each value in `state` was measured
    required("report_order", DOCUMENT, default={}),  # a `ReportOrder`
    sa.Column("last_seen", INSTANT),
    required("report_count", sa.BigInteger, default=0),
    required("command_count", sa.BigInteger, default=0),
    sa.Column("sleeps_s", sa.Double),  # the time between a battery device's connections
    # Online without a session: it sleeps, or it closed during an outage of ours and may be on its
    # way back. An online child has a copy of its hub's session, along which its commands go.
    required("online", sa.Boolean, default=False),
    sa.Column("session_id", ID),
    sa.Column("session_opened_at", INSTANT),
    sa.Column("gateway_id", ID),
    sa.Column("gateway_key", sa.Text),  # the routing key of that gateway's inbox
    required("virtual", sa.Boolean, default=False),
    # Who last changed a setting: an automation's id, or else the `kind` of the cause.
    sa.Column("changed_by", sa.Text),
    sa.Column("offline_since", INSTANT),  # NULL if that is not known: `last_seen` then stands in
    household_column(),
    sa.Column("serial", sa.Text),
    sa.Column("former_serials", DOCUMENT),  # each a `FormerSerial`, oldest first
    required("tags", DOCUMENT, default=[]),
    # By key, what staff saw of each property that it has dropped during the tenancy.
    sa.Column("former_exposures", DOCUMENT),
    # No foreign key: SQLite would have to rebuild this table, which many others refer to.
    sa.Column("unit_id", ID),
    required("claimed", sa.Boolean, default=False),
    sa.Column("handover", DOCUMENT),  # a `Handover`, once its unit has changed hands
    sa.Column("firmware_version", sa.Text),
    sa.Column("clock_offset_s", sa.Double),  # that of its latest report with a time
    sa.Index(None, "online", "gateway_id"),
    sa.Index(None, "unit_id", unique=True),
)

# What devices have said about themselves. Apart from `devices`, whose rows every report loads.
declarations = sa.Table(
    "declarations",
    metadata,
    owner_column("device_id", "devices", primary_key=True),
    sa.Column("name", sa.Text),  # the last that its hub gave it; a user may have chosen another
    required("reachable", sa.Boolean, default=False),  # from its hub
    sa.Column("session_id", ID),  # with `number`, the newest batch of declarations applied
    sa.Column("number", sa.BigInteger),
    sa.Column("hardware_id", sa.Text),  # the first to use the token of `token_version`
    sa.Column("token_version", sa.Integer),
    sa.Column("memory", DOCUMENT),  # what its MQTT dialect keeps from message to message
)
