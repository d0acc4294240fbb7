"""Object ids."""

import secrets
import time

ID_PATTERN = r"^[0-9A-Za-z_-]{1,64}$"


def new_id() -> str:
    """Return a unique id. Ids sort by creation, so lists and cursors need no second key."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(6)}"
