"""The system's signing key. A browser's subscription works only with the key it was made for."""

import contextlib

import sqlalchemy as sa

from backend_worker.db.encryption import ColumnCipher
from backend_worker.db.tables.push import push_keys, push_subscriptions
from backend_worker.notifications.push.protocol import new_private_key, public_key_of
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Conflict
from smarthome_core.messages.push import GetPushSetup, PushSetup

_STORED = sa.select(push_keys.c.private_key)
_DISCARD = (
    push_keys.delete()
    .where(push_keys.c.private_key == sa.bindparam("unreadable"))
    .returning(push_keys.c.id)
)


@handles(GetPushSetup)
async def get_setup(work: UnitOfWork, request: Request[GetPushSetup]) -> PushSetup:
    public_key = public_key_of(await signing_key(work))
    return PushSetup(public_key=public_key, session_id=request.user.token_id)


async def signing_key(work: UnitOfWork) -> str:
    """Made at its first use, and again if the secret key that it was stored under is lost."""
    cipher = ColumnCipher.of(work.settings)
    if stored := await work.value(_STORED):
        with contextlib.suppress(Conflict):
            return cipher.decrypt(stored)
        if await work.write(_DISCARD, unreadable=stored):
            await work.write(push_subscriptions.delete())
    # Of two workers that make one at once, both get the first.
    insert = work.worker.database.upsert(push_keys).on_conflict_do_update(
        index_elements=["id"], set_={"private_key": push_keys.c.private_key}
    )
    [[stored]] = await work.write(
        insert.returning(push_keys.c.private_key),
        id="",
        private_key=cipher.encrypt(new_private_key()),
    )
    return cipher.decrypt(stored)
