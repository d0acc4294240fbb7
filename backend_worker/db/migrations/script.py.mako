"""${message.capitalize()}."""

import sqlalchemy as sa
from alembic import op

from backend_worker.db.schema import DOCUMENT, ID, INSTANT

revision = "${up_revision}"
down_revision = ${repr(down_revision)}


def upgrade() -> None:
${"\n".join(line for line in ("    " + (upgrades or "pass")).splitlines() if "# ###" not in line)}
