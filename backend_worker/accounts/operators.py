"""The first operator, and the last."""

import math

import sqlalchemy as sa
from pydantic import ValidationError

from backend_worker.accounts.passwords import hash_password
from backend_worker.accounts.sign_in import add_user
from backend_worker.db.tables.accounts import users
from backend_worker.runtime.unit_of_work import UnitOfWork, Worker
from smarthome_core.errors import Conflict
from smarthome_core.logs import get_logger
from smarthome_core.messages.accounts import SignIn
from smarthome_core.settings import Settings, explain_invalid

log = get_logger(__name__)

IS_ACTIVE_OPERATOR = users.c.operator & ~users.c.disabled
_OPERATORS = sa.select(users.c.id).where(IS_ACTIVE_OPERATOR)
_LOCK_OPERATORS = _OPERATORS.order_by(users.c.id).with_for_update()


async def create_first_operator(worker: Worker) -> None:
    """Does nothing once there is an operator, and never promotes an account that exists."""
    form = _configured_sign_in(worker.settings)
    async with worker.work() as work:
        if await work.row(_OPERATORS):
            return
        if form is None:
            log.warning("there is no operator; set SMARTHOME_ADMIN_PASSWORD and start again")
            return
        password_hash = await hash_password(form.password, deadline=math.inf)
        await add_user(work, form.email, "Operator", password_hash, operator=True)
        if not await work.row(_OPERATORS):  # Ours, or that of a worker that started with us.
            log.warning(
                "there is no operator, and SMARTHOME_ADMIN_EMAIL belongs to another account; "
                "choose another and start again"
            )


def _configured_sign_in(settings: Settings) -> SignIn | None:
    if settings.admin_password is None:
        return None
    try:
        password = settings.admin_password.get_secret_value()
        return SignIn(email=settings.admin_email, password=password)
    except ValidationError as error:
        raise SystemExit(explain_invalid(error, prefix="SMARTHOME_ADMIN_")) from None


async def require_another_operator(work: UnitOfWork, user_id: str, action: str) -> None:
    """Call it before locking the account. Two operators cannot shut each other out at once."""
    if not await work.row(_OPERATORS.where(users.c.id == user_id)):
        return
    if [each.id for each in await work.write(_LOCK_OPERATORS)] == [user_id]:
        raise Conflict(f"The only operator's account cannot be {action}.", code="last_operator")
