"""The first operator."""

import math

import sqlalchemy as sa
from pydantic import ValidationError

from backend_worker.accounts.passwords import hash_password
from backend_worker.accounts.sign_in import add_user
from backend_worker.db.tables.accounts import users
from backend_worker.runtime.unit_of_work import Worker
from smarthome_core.errors import Invalid
from smarthome_core.messages.accounts import SignIn


async def create_first_operator(worker: Worker) -> None:
    """Does nothing once there is an operator, and never promotes an account that exists."""
    settings = worker.settings
    if settings.admin_password is None:
        return
    try:
        form = SignIn(
            email=settings.admin_email, password=settings.admin_password.get_secret_value()
        )
    except ValidationError as error:
        reason = Invalid.from_validation(error.errors())
        raise SystemExit(f"Check SMARTHOME_ADMIN_EMAIL and _PASSWORD. {reason}.") from None
    async with worker.work() as work:
        if not await work.row(sa.select(users.c.id).where(users.c.operator).limit(1)):
            password_hash = await hash_password(form.password, deadline=math.inf)
            await add_user(work, form.email, "Operator", password_hash, operator=True)
