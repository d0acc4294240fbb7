"""The delivery worker's steps for a delivery to a subscription."""

import dataclasses
from http import HTTPStatus

import httpx
import sqlalchemy as sa

from backend_worker.db.encryption import ColumnCipher
from backend_worker.db.schema import Row
from backend_worker.db.tables.homes import homes
from backend_worker.db.tables.notifications import deliveries
from backend_worker.db.tables.push import push_subscriptions
from backend_worker.notifications.push import messages, protocol
from backend_worker.notifications.push.alerts import as_of_now
from backend_worker.notifications.push.keys import signing_key
from backend_worker.notifications.push.messages import Message
from backend_worker.notifications.sending import Outcome
from backend_worker.runtime.paging import all_where
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.messages.push import PushAddress

# How long a message may wait for a phone that is off, here and at its push service.
TTL_S = 86400

_DEAD = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
_UNSIGNED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_IS_IT = push_subscriptions.c.id == sa.bindparam("subscription")
_ONE = messages.SUBSCRIPTIONS.where(_IS_IT)
# The browser may have been given another address meanwhile.
_IS_TRIED = _IS_IT & (push_subscriptions.c.address_hash == sa.bindparam("tried"))
_DROP = push_subscriptions.delete().where(_IS_TRIED).returning(push_subscriptions.c.id)
_SET_LAST_ERROR = push_subscriptions.update().where(_IS_TRIED).returning(push_subscriptions.c.id)
_FORGET = deliveries.delete().where(deliveries.c.id == sa.bindparam("delivery"))


async def request_for(work: UnitOfWork, delivery: Row) -> httpx.Request | None:
    """`None` if the person may no longer see it, or it no longer holds: a retry can take hours."""
    message = await as_of_now(work, Message.model_validate_json(delivery.body))
    key = await signing_key(work)
    if message is None or (listener := await _listener(work, delivery, message)) is None:
        return None
    address = PushAddress.model_validate_json(
        ColumnCipher.of(work.settings).decrypt(listener.address)
    )
    return protocol.push_request(
        address,
        protocol.authorization(key, work.settings.push_contact, address.endpoint, work.now),
        messages.payload_for(listener, delivery, message, work.now),
        ttl_s=delivery.created_at + TTL_S - work.now,
    )


async def _listener(work: UnitOfWork, delivery: Row, message: Message) -> Row | None:
    if delivery.source_id == messages.NO_HOME:
        return await work.row(_ONE, subscription=delivery.subscription_id)
    if home := await work.row(all_where(homes.c.id), id=delivery.source_id):
        for listener in await messages.listeners_of(work, home, delivery.subscription_id):
            if messages.may_see(listener, message, delivery.created_at, work.now):
                return listener
    return None


async def note_outcome(work: UnitOfWork, delivery: Row, outcome: Outcome) -> Outcome:
    """Keep it with the subscription, or drop a dead one. Return it as push services mean it."""
    status, error = outcome.http_status or 0, outcome.error
    which = {"subscription": delivery.subscription_id, "tried": delivery.address_hash}
    if status in _UNSIGNED:
        error = f"{error} The operator should check the clock and SMARTHOME_PUSH_CONTACT."
    if status in _DEAD:
        was_current = await work.write(_DROP, **which)
    else:
        was_current = await work.write(_SET_LAST_ERROR, last_error=error, **which)
    is_refused = outcome.permanent or (400 <= status < 500 and status not in _PASSING)
    return dataclasses.replace(outcome, permanent=is_refused and bool(was_current))


async def forget(work: UnitOfWork, delivery: Row) -> None:
    """A subscription has no log, which would outlast its owner's access to a home."""
    await work.write(_FORGET, delivery=delivery.id)
