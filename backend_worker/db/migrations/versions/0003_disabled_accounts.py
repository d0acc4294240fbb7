"""Accounts that an operator has disabled, and the home and device of a dead letter."""

import sqlalchemy as sa
from alembic import op

from backend_worker.db.schema import DOCUMENT, ID

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column(
        "users",
        sa.Column("disabled", sa.Boolean(), server_default=sa.text("false"), nullable=False),
    )
    # SQLite takes a new foreign key only by copying the table.
    with op.batch_alter_table("dead_letters") as letters:
        for column, table in (("home_id", "homes"), ("device_id", "devices")):
            letters.add_column(sa.Column(column, ID))
            letters.create_foreign_key(
                op.f(f"dead_letters_{column}_fk"), table, [column], ["id"], ondelete="CASCADE"
            )
            letters.create_index(op.f(f"dead_letters_by_{column}"), [column])
    _name_homes_and_devices()


def _name_homes_and_devices() -> None:
    letters = sa.table(
        "dead_letters", sa.column("home_id"), sa.column("device_id"), sa.column("body", DOCUMENT)
    )
    devices, jobs = (
        sa.table(name, sa.column("id"), sa.column("home_id")) for name in ("devices", "jobs")
    )
    sent_it = devices.c.id == letters.c.body["device"]["device_id"].as_string()
    failed = jobs.c.id == letters.c.body["job_id"].as_string()
    op.get_bind().execute(
        letters.update().values(
            device_id=sa.select(devices.c.id).where(sent_it).scalar_subquery(),
            home_id=sa.func.coalesce(
                sa.select(devices.c.home_id).where(sent_it).scalar_subquery(),
                sa.select(jobs.c.home_id).where(failed).scalar_subquery(),
            ),
        )
    )
