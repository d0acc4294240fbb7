"""Making, changing and ending a person's subscriptions."""

import hashlib
from collections.abc import Collection, Sequence

import httpx
import sqlalchemy as sa

from backend_worker.db.dialects import TryAgain, among
from backend_worker.db.encryption import ColumnCipher
from backend_worker.db.schema import Row
from backend_worker.db.tables.accounts import tokens
from backend_worker.db.tables.homes import homes, memberships
from backend_worker.db.tables.push import push_homes, push_subscriptions
from backend_worker.homes.access import Permission, authorize_many
from backend_worker.notifications.push import messages
from backend_worker.notifications.push.keys import signing_key
from backend_worker.notifications.push.messages import NO_HOME, SUBSCRIPTIONS, Message
from backend_worker.notifications.push.protocol import browser_key
from backend_worker.notifications.ssrf_guard import require_allowed
from backend_worker.runtime.events import Events, Phase, on_event
from backend_worker.runtime.paging import all_where, joined_page_of
from backend_worker.runtime.periodic import delete_some
from backend_worker.runtime.principal import Principal
from backend_worker.runtime.registry import Request, handles, periodic
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.errors import Forbidden, Invalid, NotFound, PlatformError, TooMany
from smarthome_core.ids import new_id
from smarthome_core.messages import push as calls
from smarthome_core.messages.base import Page
from smarthome_core.messages.homes import MemberRemoved
from smarthome_core.messages.push import PushAddress, PushSubscription

MAX_PER_PERSON = 20

_TEST = Message(title="Test", message="Notifications reach this phone.", priority="high")

_id = push_subscriptions.c.id
_has_homes = sa.exists().where(push_homes.c.subscription_id == _id)
_THEIRS = SUBSCRIPTIONS.where(tokens.c.user_id == sa.bindparam("user_id"), _has_homes)
_LOCK_ONE = _THEIRS.where(_id == sa.bindparam("id")).with_for_update(
    key_share=True, of=push_subscriptions
)
_LOCK_SESSION = all_where(tokens.c.id).with_for_update(key_share=True)
_HOMES = sa.select(push_homes).where(among(push_homes.c.subscription_id))
_CLEAR_HOMES = push_homes.delete().where(push_homes.c.subscription_id == sa.bindparam("id"))
# Also another session's for the same browser, where someone has signed in anew.
_LOCK_EARLIER = (
    sa.select(_id, tokens.c.user_id)
    .join_from(push_subscriptions, tokens)
    .where(
        (push_subscriptions.c.token_id == sa.bindparam("session"))
        | (push_subscriptions.c.address_hash == sa.bindparam("hash"))
    )
    .order_by(_id)
    .with_for_update(of=push_subscriptions)
)
_DELETE = push_subscriptions.delete().where(among(_id))
_DROP_LOST_HOMES = (
    push_homes.delete()
    .where(
        among(push_homes.c.home_id),
        ~sa.exists().where(
            _id == push_homes.c.subscription_id,
            tokens.c.id == push_subscriptions.c.token_id,
            memberships.c.user_id == tokens.c.user_id,
            memberships.c.home_id == push_homes.c.home_id,
        ),
    )
    .returning(push_homes.c.subscription_id)
)
_DELETE_IF_EMPTY = _DELETE.where(~_has_homes)


@handles(calls.CreatePushSubscription)
async def subscribe(
    work: UnitOfWork, request: Request[calls.CreatePushSubscription]
) -> PushSubscription:
    user, new = request.user, request.call.subscription
    _require_session(user)
    service = _checked_service(work, new)
    await signing_key(work)  # If it had to be replaced later, this subscription would go too.
    await _lock_homes(work, user, new.home_ids)
    if await work.write_row(_LOCK_SESSION, id=user.token_id) is None:
        raise TryAgain  # It has just been signed out.
    address = new.model_dump_json(include=set(PushAddress.model_fields))
    address_hash = hashlib.sha256(address.encode()).hexdigest()
    earlier = await work.write(_LOCK_EARLIER, session=user.token_id, hash=address_hash)
    # The person's own is kept, and with it the messages that still wait for this phone.
    kept = next((row.id for row in earlier if row.user_id == user.id), None)
    await work.write(_DELETE, ids=[row.id for row in earlier if row.id != kept])
    values = {
        "token_id": user.token_id,
        "name": new.name,
        "service": service,
        "address": ColumnCipher.of(work.settings).encrypt(address),
        "address_hash": address_hash,
        "min_priority": new.min_priority,
        "last_error": None,
    }
    if kept:
        row = await work.update(push_subscriptions, kept, **values)
    elif len(await work.rows(_THEIRS, user_id=user.id)) >= MAX_PER_PERSON:
        raise TooMany(f"You can have notifications on {MAX_PER_PERSON} phones. Turn one off.")
    else:
        row = await work.insert(push_subscriptions, id=new_id(), created_at=work.now, **values)
    await _set_homes(work, row.id, new.home_ids)
    return await _load(work, user, row.id)


@handles(calls.ListPushSubscriptions)
async def list_subscriptions(
    work: UnitOfWork, request: Request[calls.ListPushSubscriptions]
) -> Page[PushSubscription]:
    return await joined_page_of(
        work, _THEIRS, request.call.page, _present_all, user_id=request.user.id
    )


@handles(calls.UpdatePushSubscription)
async def update_subscription(
    work: UnitOfWork, request: Request[calls.UpdatePushSubscription]
) -> PushSubscription:
    user, changes = request.user, request.call.patch.model_dump()
    _require_session(user)
    if home_ids := changes.pop("home_ids", None):
        await _lock_homes(work, user, home_ids)
    row = await _lock(work, user, request.call.subscription_id)
    if changes:
        await work.update(push_subscriptions, row.id, **changes)
    if home_ids:
        await _set_homes(work, row.id, home_ids)
    return await _load(work, user, row.id)


@handles(calls.DeletePushSubscription)
async def unsubscribe(work: UnitOfWork, request: Request[calls.DeletePushSubscription]) -> None:
    row = await _lock(work, request.user, request.call.subscription_id)
    await work.write(_DELETE, ids=[row.id])


@handles(calls.SendPushTest)
async def send_test(work: UnitOfWork, request: Request[calls.SendPushTest]) -> None:
    row = await _lock(work, request.user, request.call.subscription_id)
    if await messages.backed_up(work, NO_HOME, {row.id}):
        raise TooMany(f"{messages.MAX_PENDING} tests already wait for this phone.")
    await messages.enqueue(work, NO_HOME, {row.id}, _TEST, test=True)


@on_event(Phase.RECONFIGURE)
async def drop_homes_of_former_members(work: UnitOfWork, events: Events) -> None:
    left = [key for key, each in events.items() if any(type(e) is MemberRemoved for e in each)]
    if left and (dropped := await work.write(_DROP_LOST_HOMES, ids=left)):
        await work.write(_DELETE_IF_EMPTY, ids={row.subscription_id for row in dropped})


@periodic(every_s=600)
async def delete_those_of_deleted_homes(work: UnitOfWork) -> bool:
    return await delete_some(work, push_subscriptions, ~_has_homes)


def _require_session(user: Principal) -> None:
    if user.token_kind != "session":
        reason = "Notifications go to a browser that is signed in. An API token cannot set them up."
        raise Forbidden(reason, code="session_required")


def _checked_service(work: UnitOfWork, address: PushAddress) -> str:
    require_allowed(work.settings, address.endpoint, field="endpoint")
    if ":" in (host := httpx.URL(address.endpoint).raw_host.decode()):
        raise Invalid("must have a host name or an IPv4 address", field="endpoint")
    try:
        browser_key(address.keys.p256dh)
    except ValueError:
        raise Invalid("is not a P-256 public key", field="keys.p256dh") from None
    return host


async def _lock_homes(work: UnitOfWork, user: Principal, home_ids: Collection[str]) -> None:
    """Checked first, since only a member may lock a home, and again under the locks."""
    await _authorize(work, user, home_ids)
    await work.lock_homes(set(home_ids))
    await _authorize(work, user, home_ids)


async def _authorize(work: UnitOfWork, user: Principal, home_ids: Collection[str]) -> None:
    wanted = [(user, each) for each in home_ids]
    for found in await authorize_many(work, homes, wanted, Permission.VIEW, partial=True):
        if isinstance(found, PlatformError):
            raise found
        if found.kind == "template":
            raise Invalid("must not name a template, which sends nothing", field="home_ids")


async def _set_homes(work: UnitOfWork, subscription_id: str, home_ids: Collection[str]) -> None:
    await work.write(_CLEAR_HOMES, id=subscription_id)
    rows = [{"subscription_id": subscription_id, "home_id": each} for each in set(home_ids)]
    await work.insert_many(push_homes, rows)


async def _lock(work: UnitOfWork, user: Principal, subscription_id: str) -> Row:
    row = await work.write_row(_LOCK_ONE, id=subscription_id, user_id=user.id)
    if row is None:
        raise NotFound("No such subscription.")
    return row


async def _load(work: UnitOfWork, user: Principal, subscription_id: str) -> PushSubscription:
    return (await _present_all(work, [await _lock(work, user, subscription_id)]))[0]


async def _present_all(work: UnitOfWork, rows: Sequence[Row]) -> list[PushSubscription]:
    chosen = await work.rows(_HOMES, ids=[row.id for row in rows])
    return [
        PushSubscription(
            session_id=row.token_id,
            home_ids=sorted(each.home_id for each in chosen if each.subscription_id == row.id),
            **row._asdict(),
        )
        for row in rows
    ]
