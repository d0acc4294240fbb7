"""Drafts a migration from what `db/tables/` says and the existing migrations do not.

python -m backend_worker.db.draft_migration NUMBER "add gardens"
"""

import subprocess
import sys

import sqlalchemy as sa
from alembic import command
from alembic.script import Script

from backend_worker.db.migrate import alembic_config
from backend_worker.db.tables import load_tables


def draft(revision: str, message: str) -> None:
    load_tables()
    with sa.create_engine("sqlite://").begin() as connection:
        config = alembic_config(connection)
        command.upgrade(config, "heads")
        script = command.revision(config, message, autogenerate=True, rev_id=revision, head="heads")
    assert isinstance(script, Script)
    # The template imports every shared type, and Alembic has its own quotes and line lengths.
    for step in (["check", "--fix-only"], ["format"]):
        subprocess.run([sys.executable, "-m", "ruff", *step, "--quiet", script.path], check=True)


if __name__ == "__main__":
    draft(*sys.argv[1:])
