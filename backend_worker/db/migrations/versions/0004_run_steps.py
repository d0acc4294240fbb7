"""The steps of runs, the state of destinations, and destinations that outlive their author."""

import sqlalchemy as sa
from alembic import op

from backend_worker.db.schema import DOCUMENT, ID

revision = "0004"
down_revision = "0003"

_AUTHOR_KEY = "destinations_user_id_fk"
_SET_LAST_ERRORS = """
    UPDATE destinations SET last_error = (
        SELECT reason FROM deliveries
        WHERE destination_id = destinations.id
          AND (status = 'delivered' OR (status <> 'cancelled' AND reason IS NOT NULL))
        ORDER BY id DESC LIMIT 1
    )
"""


def upgrade() -> None:
    op.add_column(
        "automation_runs", sa.Column("steps", DOCUMENT, server_default="[]", nullable=False)
    )
    # SQLite changes a key by making the table anew, and dropping the old one cascades.
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    if is_sqlite:
        op.execute("CREATE TEMPORARY TABLE kept_deliveries AS SELECT * FROM deliveries")
    with op.batch_alter_table("destinations") as table:
        table.add_column(sa.Column("disabled_reason", sa.Text()))
        table.add_column(sa.Column("last_error", sa.Text()))
        table.alter_column("user_id", existing_type=ID, nullable=True)
        table.drop_constraint(op.f(_AUTHOR_KEY), type_="foreignkey")
        table.create_foreign_key(
            op.f(_AUTHOR_KEY), "users", ["user_id"], ["id"], ondelete="SET NULL"
        )
    if is_sqlite:
        op.execute("INSERT OR IGNORE INTO deliveries SELECT * FROM kept_deliveries")
        op.execute("DROP TABLE kept_deliveries")
    op.execute(_SET_LAST_ERRORS)
