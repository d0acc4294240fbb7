"""Commands to discovered devices. One is confirmed by the state that its device then publishes."""

from collections.abc import Collection

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.commands import commands
from backend_worker.db.tables.devices import devices
from backend_worker.mqtt import children
from backend_worker.mqtt.broker import Broker, save_brokers
from backend_worker.mqtt.definitions import catalog_of
from backend_worker.mqtt.dialects.base import MqttDevice
from backend_worker.mqtt.reporting import Reports
from backend_worker.mqtt.sides import Side, side_of
from backend_worker.runtime.events import Events, Phase, on_event
from backend_worker.runtime.unit_of_work import MAX_EVENT_ROUNDS, UnitOfWork
from smarthome_core.errors import Conflict, PlatformError
from smarthome_core.fields import State
from smarthome_core.locks import is_locking
from smarthome_core.logs import get_logger
from smarthome_core.messages.mqtt_sessions import MqttCommandDue
from smarthome_core.mqtt.model import Message
from smarthome_core.mqtt.topics import is_topic

log = get_logger(__name__)

# For firmware that publishes only what has changed, an equal state is the answer after this long.
SILENT_AGREEMENT_S = 2
# A command that ends at once lets the next go in the next round. Later ones wait for their resend.
LAST_EVENT_ROUND = MAX_EVENT_ROUNDS - 6

_IS_SENT = sa.and_(commands.c.due_at.is_not(None), commands.c.status == "sent")
_COLUMNS = sa.select(*commands.c["id", "device_id", "set"])
_SENT_TO = _COLUMNS.join_from(devices, commands).where(
    among(devices.c.home_id), among(devices.c.child_key, "keys"), _IS_SENT
)
_SENT = _COLUMNS.where(among(commands.c.id), _IS_SENT)


async def load_sent(
    work: UnitOfWork, home_ids: Collection[str], keys: Collection[str]
) -> dict[str, Row]:
    """By device id."""
    return {row.device_id: row for row in await work.rows(_SENT_TO, ids=home_ids, keys=keys)}


def answer_to(command: Row, device: MqttDevice, state: State, values: State) -> bool:
    """Whether these values complete it. Its parts may come on several topics, one by one."""
    try:
        awaited = device.awaited(command.set)
        if awaited.keys().isdisjoint(values):
            return False
        now = state | values
        return all(
            key in now and device.confirms(key, each, now[key]) for key, each in awaited.items()
        )
    except (LookupError, TypeError, ValueError):  # It has been described anew since.
        return False


@on_event(Phase.PUBLISH)
async def publish_commands(work: UnitOfWork, events: Events) -> None:
    due = {e.command_id: e for of in events.values() for e in of if type(e) is MqttCommandDue}
    if not due or work.event_round > LAST_EVENT_ROUND:
        return
    found = await work.rows(children.BY_IDS, ids={each.device_id for each in due.values()})
    rows, brokers, reports = {row.id: row for row in found}, dict[Side, Broker](), Reports(work)
    for command in await work.rows(_SENT, ids=due):
        if (row := rows.get(command.device_id)) is None:
            continue
        broker = brokers.setdefault(side_of(row), Broker(work, side_of(row)))
        try:
            if (
                values := await _publish(broker, row, command, due[command.id].waited_s)
            ) is not None:
                reports.answer(row, command.id, values)
        except PlatformError as refusal:
            reports.answer(row, command.id, {}, refusal.explanation[:200])
    await reports.save()
    await save_brokers(work, brokers.values())


async def _publish(broker: Broker, row: Row, command: Row, waited_s: float) -> State | None:
    """If it is confirmed already, return the settings that the device itself will never report."""
    device = (await catalog_of(broker.work, broker.side)).devices.get(row.child_key)
    if device is None or not command.set.keys() <= {each.key for each in device.properties}:
        raise Conflict("The device no longer announces that.")
    try:
        publications = device.write(command.set, row.state)
        awaited = device.awaited(command.set)
    except PlatformError:
        raise
    except Exception:
        log.exception("a dialect crashed", kind=type(device).__name__)
        raise Conflict("Something went wrong on our side.") from None
    if not all(is_topic(each.topic) for each in publications):
        raise Conflict("The device announced a command topic that is not valid.")
    routes = await broker.routes()
    listeners = [[r for r in routes.matching(p.topic) if r.connection_id] for p in publications]
    is_heard = all(listeners)
    if not (is_heard or awaited):
        raise Conflict("Nothing is listening on its command topic.")
    for each in publications:
        # Not queued for a client that is away: the command would outlive its time.
        if is_heard:
            await broker.publish(Message(*each), only_connected=True)
    if any(all(each.is_monitor for each in of_topic) for of_topic in listeners):
        return None
    if awaited:
        # Silence may also be a device that hangs, which for a lock is too much to risk.
        is_lock = any(is_locking(each) and each.key in command.set for each in device.properties)
        is_so = not (device.always_answers or is_lock) and awaited.items() <= row.state.items()
        return {} if is_so and waited_s >= SILENT_AGREEMENT_S else None
    settings = {each.key for each in device.properties if each.category != "action"}
    return {k: v for k, v in command.set.items() if k in settings}
