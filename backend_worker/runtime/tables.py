import sqlalchemy as sa

from backend_worker.db.schema import ID, INSTANT, id_column, metadata, required

remembered_results = sa.Table(
    "remembered_results",
    metadata,
    id_column(),
    required("fingerprint", ID),
    required("sealed", sa.LargeBinary),
    required("expires_at", INSTANT, index=True),
)
