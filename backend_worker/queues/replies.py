"""Commands sent by STOMP. A reply is queued in the transaction that ends its command."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.homes import homes
from backend_worker.db.tables.queues import owed_replies
from backend_worker.devices.commands import send_commands
from backend_worker.queues.limits import usage_of
from backend_worker.queues.store import QueueStore
from backend_worker.runtime.events import Events, Phase, on_event
from backend_worker.runtime.registry import Request, handles
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.bus import topology
from smarthome_core.envelopes import encode_rejection, encode_reply
from smarthome_core.errors import PlatformError
from smarthome_core.ids import new_id
from smarthome_core.messages.base import Event
from smarthome_core.messages.commands import OPEN_STATUSES, CommandChanged, SendCommand
from smarthome_core.messages.devices import DeviceRemoved
from smarthome_core.messages.homes import MemberRemoved
from smarthome_core.messages.stomp import (
    RelayCommand,
    ReplyAddress,
    TopicMessages,
    closed_to_limited_token,
)

ROOM_FOR_REPLY_BYTES = 1024

_OWED = sa.select(owed_replies).where(among(owed_replies.c.home_id)).order_by(owed_replies.c.id)
_DELETE = owed_replies.delete().where(among(owed_replies.c.id))
_FLAG = homes.update().where(among(homes.c.id))
_HOME_OF = sa.select(devices.c.home_id).where(devices.c.id == sa.bindparam("device_id"))


@handles(RelayCommand)
async def relay_command(work: UnitOfWork, request: Request[RelayCommand]) -> None:
    wanted, reply_to = request.call.command, request.call.reply_to
    if reply_to and request.user.is_limited:
        raise closed_to_limited_token()
    as_by_http = SendCommand(device_id=wanted.device_id, command=wanted)
    [command] = await send_commands(
        work,
        [
            Request(
                as_by_http, request.context, request.reply_to, request.deadline, request.principal
            )
        ],
    )
    if isinstance(command, PlatformError):
        raise command
    if reply_to is None:
        return
    if reply_to.kind == "queue":
        await _require_room(work, request.user.id, reply_to)
    home_id = await work.value(_HOME_OF, device_id=command.device_id)
    await work.insert(
        owed_replies,
        id=command.id,
        home_id=home_id,
        user_id=request.user.id,
        device_id=command.device_id,
        **reply_to.model_dump(),
    )
    # `send_replies` must see the flag at once: the command may end in this very transaction.
    work.homes[home_id] = await work.update(homes, home_id, owes_replies=True)


async def _require_room(work: UnitOfWork, user_id: str, reply_to: ReplyAddress) -> None:
    """The limits are checked now, because the device's answer must never be refused."""
    store = QueueStore(work)
    await store.lock_accounts([user_id])
    await store.load_named([(user_id, reply_to.name)])
    is_new = store.named(user_id, reply_to.name) is None
    (await usage_of(work, [user_id]))[user_id].reserve(int(is_new), [ROOM_FOR_REPLY_BYTES])
    if is_new:
        await store.create(user_id, reply_to.name)


@on_event(Phase.REPLY)
async def send_replies(work: UnitOfWork, events: Events) -> None:
    endings = {
        home_id: ending
        for home_id, of_home in events.items()
        if work.homes[home_id].owes_replies and (ending := list(filter(_may_end, of_home)))
    }
    if not endings:
        return
    owed = await work.rows(_OWED, ids=endings)
    due = {row: content for row in owed if (content := _reply(row, endings[row.home_id]))}
    await _send(work, due)
    if due:
        await work.write(_DELETE, ids=[row.id for row in due])
    if settled := endings.keys() - {row.home_id for row in owed if row not in due}:
        await work.write(_FLAG, ids=settled, owes_replies=False)


def _may_end(event: Event) -> bool:
    if isinstance(event, CommandChanged):
        return event.command.status not in OPEN_STATUSES
    return isinstance(event, DeviceRemoved | MemberRemoved)


def _reply(owed: Row, events: Sequence[Event]) -> bytes | None:
    for event in events:
        match event:
            case CommandChanged(command=command) if command.id == owed.id:
                return encode_reply(owed.correlation_id, command.model_dump_json().encode())
            case DeviceRemoved(device_id=owed.device_id) | MemberRemoved(user_id=owed.user_id):
                reason = "The device was deleted, or you left its home. The effect is unknown."
                return encode_rejection(owed.correlation_id, "not_found", reason)
    return None


async def _send(work: UnitOfWork, replies: Mapping[Row, bytes]) -> None:
    targets = {(owed.user_id, owed.name) for owed in replies if owed.kind == "queue"}
    store = QueueStore(work)
    await store.lock_accounts({user_id for user_id, _ in targets})
    await store.load_named(targets)
    for owed, content in replies.items():
        if owed.kind == "queue":
            target = (owed.user_id, owed.name)
            store.put(store.named(*target) or await store.create(*target), content)
        else:
            reply = TopicMessages(
                id=new_id(), user_id=owed.user_id, messages=[(owed.name, content)]
            )
            work.notify(topology.GATEWAY_CONTROL, reply)
    await store.save()
