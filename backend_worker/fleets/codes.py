"""Serial numbers and claim codes. People read them off a label, so it is Crockford's base 32."""

import re
import secrets

from backend_worker.accounts.credentials import hash_token

ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
CODE_LENGTH = 16  # 80 bits
PREFIX_LENGTH = 6

# Without vowels it spells no word, and a spreadsheet takes it for no number or date.
_CONSONANTS = "BCDFGHJKMNPQRSTVWXZ"
_LOOKALIKES = str.maketrans("OIL", "011")


def new_code() -> str:
    code = "".join(secrets.choice(ALPHABET) for _ in range(CODE_LENGTH))
    return "-".join(code[start : start + 4] for start in range(0, CODE_LENGTH, 4))


def hash_code(typed: str) -> str:
    """The same for each way to write a code, and for the link in its QR code."""
    return hash_token(_plain(typed.rpartition("#")[2]))


def new_prefix() -> str:
    return "".join(secrets.choice(_CONSONANTS) for _ in range(PREFIX_LENGTH))


def serial_for(prefix: str, number: int) -> str:
    return f"{prefix}-{number:05}"


def normal_serial(typed: str) -> str:
    plain = _plain(typed)
    return f"{plain[:PREFIX_LENGTH]}-{plain[PREFIX_LENGTH:]}"


def _plain(typed: str) -> str:
    return re.sub(r"[\W_]", "", typed).upper().translate(_LOOKALIKES)
