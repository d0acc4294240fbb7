import sqlalchemy as sa

from backend_worker.db.encryption import encrypted_column
from backend_worker.db.schema import ID, INSTANT, id_column, metadata, owner_column, required

passkeys = sa.Table(
    "passkeys",
    metadata,
    id_column(),
    owner_column("user_id", "users", index=True),
    required("credential_id", ID, unique=True),  # base64url, as browsers send it
    required("public_key", sa.LargeBinary),
    required("sign_count", sa.BigInteger),
    required("origin", sa.Text),  # the app's address when it was made
    required("name", sa.Text),
    required("created_at", INSTANT),
    sa.Column("last_used_at", INSTANT),
)

totp_secrets = sa.Table(
    "totp_secrets",
    metadata,
    id_column(),
    owner_column("user_id", "users", unique=True),
    encrypted_column("secret"),
    required("last_step", sa.BigInteger),  # no code up to this one works again
    required("created_at", INSTANT),
)

recovery_codes = sa.Table(
    "recovery_codes",
    metadata,
    owner_column("user_id", "users", primary_key=True),
    sa.Column("hash", ID, primary_key=True),
)

# What the second request of a sign-in or a set-up must answer. Any replica may get that request.
challenges = sa.Table(
    "challenges",
    metadata,
    id_column(),  # random, and for a passkey the challenge itself
    required("purpose", sa.Text),
    # The session that is setting a factor up. A sign-in has none.
    sa.Column("token_id", ID, sa.ForeignKey("tokens.id", ondelete="CASCADE"), index=True),
    sa.Column("origin", sa.Text),
    encrypted_column("secret"),
    required("expires_at", INSTANT, index=True),
)

# One row, if any.
sign_in_policy = sa.Table(
    "sign_in_policy", metadata, id_column(), required("second_factor_for", sa.Text)
)
