"""One-time codes: an authenticator app's (RFC 6238), and recovery codes."""

import hmac
import re
import secrets

import pyotp
import sqlalchemy as sa

from backend_worker.accounts.credentials import hash_token
from backend_worker.db.encryption import ColumnCipher
from backend_worker.db.tables.factors import recovery_codes, totp_secrets
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict

STEP_S = 30
RECOVERY_CODES = 10
# Without the characters that look like others. Sixteen make 80 bits, so a fast hash is enough.
_ALPHABET = "23456789abcdefghijkmnpqrstuvwxyz"

TOTP_OF_USER = all_where(totp_secrets.c.user_id)
RECOVERY_CODES_OF_USER = all_where(recovery_codes.c.user_id)


def _bare(code: str) -> str:
    return re.sub(r"\W", "", code).lower()


def is_totp(code: str) -> bool:
    return re.fullmatch(r"[0-9]{6}", _bare(code)) is not None


def matching_step(secret: str, code: str, now: float) -> int | None:
    """The step before and the one after also count, for slow typing and a phone's clock."""
    totp, current = pyotp.TOTP(secret, interval=STEP_S), int(now // STEP_S)
    for step in (current + 1, current, current - 1):
        if hmac.compare_digest(totp.generate_otp(step).encode(), _bare(code).encode()):
            return step
    return None


async def is_right(work: UnitOfWork, user_id: str, code: str) -> bool:
    return not isinstance(await _check(work, user_id, code), str)


async def use_code(work: UnitOfWork, user_id: str, code: str) -> str | None:
    """Use up a code of a locked account, or return what is wrong with it."""
    found = await _check(work, user_id, code)
    if isinstance(found, str):
        return found
    await work.write(found)
    return None


async def _check(work: UnitOfWork, user_id: str, code: str) -> str | sa.Update | sa.Delete:
    """What is wrong with it, or the statement that uses it up."""
    if is_totp(code):
        return await _check_totp(work, user_id, code)
    that_one = {"user_id": user_id, "hash": hash_token(_bare(code))}
    if await work.row(recovery_codes.select().filter_by(**that_one)):
        return recovery_codes.delete().filter_by(**that_one)
    return "That code is wrong, or was already used."


async def _check_totp(work: UnitOfWork, user_id: str, code: str) -> str | sa.Update:
    app = await work.row(TOTP_OF_USER, user_id=user_id)
    if app is None:
        return "This account has no authenticator app. Use a passkey or a recovery code."
    try:
        secret = ColumnCipher.of(work.settings).decrypt(app.secret)
    except Conflict:
        return "The server's key has changed. Use a recovery code, and set up the app again."
    step = matching_step(secret, code, work.now)
    if step is None:
        return "That code is wrong."
    if step <= app.last_step:
        return "That code was already used. Wait for the next one."
    return totp_secrets.update().filter_by(id=app.id).values(last_step=step)


async def issue_recovery_codes(work: UnitOfWork, user_id: str) -> list[str]:
    """They replace the earlier ones."""
    issued = [
        "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(4))
        for _ in range(RECOVERY_CODES)
    ]
    await delete_recovery_codes(work, user_id)
    rows = [{"user_id": user_id, "hash": hash_token(_bare(each))} for each in issued]
    await work.insert_many(recovery_codes, rows)
    return issued


async def delete_recovery_codes(work: UnitOfWork, user_id: str) -> None:
    await work.write(recovery_codes.delete().where(recovery_codes.c.user_id == user_id))
