"""Generated passwords."""

import secrets

# No look-alikes, as people type these from a screen, and nothing that a URL or a shell would read.
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"


def new_password(groups: int = 4) -> str:
    """Return groups of five characters; each group holds 24 bits."""
    return "-".join("".join(secrets.choice(_ALPHABET) for _ in range(5)) for _ in range(groups))
