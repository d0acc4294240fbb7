import sqlalchemy as sa

from backend_worker.db.encryption import encrypted_column
from backend_worker.db.schema import DOCUMENT, INSTANT, id_column, metadata, owner_column, required

jobs = sa.Table(
    "jobs",
    metadata,
    id_column(),
    owner_column("home_id", "homes", index=True),
    owner_column("user_id", "users", index=True),
    sa.Column("cause", DOCUMENT),  # the user, with the API token that started it
    required("kind", sa.Text),
    required("parameters", DOCUMENT),
    required("status", sa.Text),
    required("progress", sa.Double, default=0),
    sa.Column("checkpoint", DOCUMENT),
    sa.Column("error", sa.Text),
    sa.Column("report", DOCUMENT),
    # Each claim raises it and each step checks it, so a worker that lost its claim writes nothing.
    required("attempt", sa.Integer, default=0),
    required("crashes", sa.Integer, default=0),
    required("claimed_until", INSTANT, default=0),
    sa.Column("due_at", INSTANT, index=True),  # when to announce it again; NULL once it has ended
    required("file_name", sa.Text),
    required("file_bytes", sa.BigInteger, default=0),
    required("parts", sa.Integer, default=0),
    required("created_at", INSTANT),
    sa.Column("finished_at", INSTANT, index=True),
)

# The result is in the database so that any replica can serve it.
job_parts = sa.Table(
    "job_parts",
    metadata,
    owner_column("job_id", "jobs", primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    required("text", sa.Text),
    encrypted_column("secret"),  # in place of the text, if that holds tokens
)
