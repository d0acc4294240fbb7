"""Who has a second factor and who must, as columns that any query of `users` can select."""

from typing import Any

import sqlalchemy as sa

from backend_worker.db.tables.accounts import users
from backend_worker.db.tables.factors import passkeys, sign_in_policy, totp_secrets
from smarthome_core.errors import Forbidden
from smarthome_core.messages import factors
from smarthome_core.messages.accounts import GetAccount, LogOut
from smarthome_core.messages.base import Call
from smarthome_core.messages.consequences import PreviewAccount
from smarthome_core.messages.erasure import DeleteAccount

_WHO = sign_in_policy.c.second_factor_for
_HAS_ONE = sa.or_(
    *(sa.exists().where(table.c.user_id == users.c.id) for table in (passkeys, totp_secrets))
)
IS_REQUIRED = sa.exists().where((_WHO == "everyone") | ((_WHO == "operators") & users.c.operator))
HAS_SECOND_FACTOR = _HAS_ONE.label("second_factor")
# Every request asks this. Without a policy it reads an empty table, and no more.
NEEDS_SECOND_FACTOR = (IS_REQUIRED & ~_HAS_ONE).label("needs_second_factor")

ACCOUNTS = sa.select(users, HAS_SECOND_FACTOR, NEEDS_SECOND_FACTOR)

_OPEN_MEANWHILE = (
    GetAccount,
    LogOut,
    PreviewAccount,
    DeleteAccount,
    factors.GetSecondFactors,
    factors.StartPasskeySetup,
    factors.AddPasskey,
    factors.StartTotpSetup,
    factors.ConfirmTotp,
)


def set_up_first(call: Call[Any]) -> Forbidden | None:
    """The refusal, if any, for a session whose account lacks the factor that it must have."""
    if isinstance(call, _OPEN_MEANWHILE):
        return None
    return Forbidden(
        "This server requires a second factor. Sign in to the app, and set one up.",
        code="second_factor_setup_required",
    )
