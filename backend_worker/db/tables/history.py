import sqlalchemy as sa

from backend_worker.db.schema import DOCUMENT, ID, INSTANT, id_column, metadata, required

# A row per report. No foreign key: deleting a device must not wait for years of its history.
readings = sa.Table(
    "readings",
    metadata,
    sa.Column("device_id", ID, primary_key=True),
    sa.Column("ts", INSTANT, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),  # order of arrival, to break ties
    required("fingerprint", ID, unique=True),  # makes a repeat count once
    required("state", DOCUMENT),
)

# Deleted devices whose readings are still to be removed.
history_purges = sa.Table("history_purges", metadata, id_column())
