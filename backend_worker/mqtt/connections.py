"""Clients connecting and leaving: takeover, wills, and the end of sessions."""

import contextlib
from collections.abc import AsyncIterator, Collection

import sqlalchemy as sa

from backend_worker.db.dialects import among
from backend_worker.db.schema import Row
from backend_worker.db.tables.devices import devices
from backend_worker.db.tables.mqtt import mqtt_sessions as sessions
from backend_worker.devices.connection_log import log_endings, log_openings, opening
from backend_worker.devices.presence import Attachment, go_offline, go_online
from backend_worker.devices.records import load_devices, lock_devices, still_valid, token_refused
from backend_worker.mqtt import limits
from backend_worker.mqtt.broker import Broker, Heard
from backend_worker.mqtt.interpretation import conclude
from backend_worker.mqtt.session_store import (
    ON_SIDE,
    SESSIONS,
    SESSIONS_BY_ID,
    StoredSession,
    side_of_session,
)
from backend_worker.mqtt.sides import Side, side_of
from backend_worker.runtime.registry import Request, handles_many
from backend_worker.runtime.unit_of_work import UnitOfWork
from smarthome_core.bus import topology
from smarthome_core.bus.caller import DEADLINE_S
from smarthome_core.errors import Conflict, PlatformError, TooMany, printable
from smarthome_core.ids import new_id
from smarthome_core.messages.mqtt_sessions import (
    CLIENT_ID_IN_USE,
    CloseMqttSession,
    EndMqttConnections,
    MqttSessionOpened,
    OpenMqttSession,
)
from smarthome_core.mqtt import model

# An `mqtt` device has many connections, so no one gateway holds it.
_ATTACHED = "mqtt"

_BY_CLIENT = SESSIONS.where(
    sessions.c.home_id == sa.bindparam("home_id"), sessions.c.client_id == sa.bindparam("client_id")
)
_COUNT = sa.select(sa.func.count()).where(ON_SIDE)
_WILL = sa.select(sessions.c.will).where(sessions.c.id == sa.bindparam("session_id"))
_SET_WILL = sessions.update().where(sessions.c.id == sa.bindparam("session_id"))
_WITH_CLIENTS = sa.select(devices.c.id).where(
    among(devices.c.id),
    sa.exists().where(sessions.c.device_id == devices.c.id, sessions.c.connection_id.is_not(None)),
)


class Connections:
    """Those of some locked homes."""

    def __init__(self, work: UnitOfWork) -> None:
        self.brokers: dict[Side, Broker] = {}
        self.device_ids: set[str] = set()
        """The `mqtt` devices that have gained or lost a client."""
        self._work = work

    def broker(self, side: Side) -> Broker:
        if side not in self.brokers:
            self.brokers[side] = Broker(self._work, side)
        return self.brokers[side]

    def session(self, row: Row) -> StoredSession | None:
        return self.broker(side_of_session(row)).sessions.keep(row)

    async def open(self, side: Side, call: OpenMqttSession, gateway_key: str) -> MqttSessionOpened:
        broker, client_id = self.broker(side), side.key(call.client_id)
        row = await self._work.row(_BY_CLIENT, home_id=side.home_id, client_id=client_id)
        session = self.session(row) if row else None
        if session is None or session.connection_id != call.connection_id:
            session = await self._attach(broker, session, call, gateway_key)
        return MqttSessionOpened(
            session_id=session.id,
            first_seq=await broker.sessions.first_seq(session),
            **{
                name: getattr(session, name)
                for name in ("is_present", "expiry_s", "last_seq", "sent_seq")
            },
        )

    async def close(self, session: StoredSession, *, sends_will: bool, tells: bool = False) -> None:
        """With `tells`, its gateway may still hold the connection."""
        broker, now = self.broker(side_of_session(session)), self._work.now
        self._detach(broker, session, tells=tells)
        will_in_s = min(session.will_delay_s, session.expiry_s)
        if not sends_will:
            await self._work.write(_SET_WILL, session_id=session.id, will=None)
        if sends_will and will_in_s:
            session.due_at = now + will_in_s
        else:
            await self.follow_up(session)

    async def revoke(self, session: StoredSession) -> None:
        """Its password is gone. Its will goes now, and as a replay, which commands nothing."""
        broker = self.broker(side_of_session(session))
        self._detach(broker, session, tells=False)
        await self._send_will(broker, session, is_replay=True)
        await self.follow_up(session)

    async def follow_up(self, session: StoredSession) -> None:
        """After its connection: its will is due, and then its end."""
        broker = self.broker(side_of_session(session))
        await self._send_will(broker, session)
        session.due_at = (session.closed_at or 0) + session.expiry_s
        if session.due_at <= self._work.now:
            await broker.delete_session(session)

    async def _attach(
        self, broker: Broker, old: StoredSession | None, call: OpenMqttSession, gateway_key: str
    ) -> StoredSession:
        work = self._work
        if old and 0 <= old.opened_at - call.opened_at < DEADLINE_S:
            raise Conflict("A newer connection has this client id.")
        if old and old.connection_id and not call.takes_over:
            raise Conflict("Another connection has this client id.", code=CLIENT_ID_IN_USE)
        if not old and await work.value(_COUNT, **broker.side._asdict()) >= limits.MAX_SESSIONS:
            raise TooMany(f"A home may have {limits.MAX_SESSIONS:,} MQTT sessions.")
        if old:
            is_over = (old.closed_at or work.now) + old.expiry_s <= work.now or call.clean_start
            will_at = (old.closed_at or work.now) + old.will_delay_s
            self._detach(broker, old, tells=True)
            if is_over or will_at <= work.now:
                # Subscribers hear it, but the device that it would take offline is plainly here.
                await self._send_will(broker, old, is_read=False)
            if is_over:
                await broker.delete_session(old)
                old = None
        session = old or StoredSession(
            new_id(), broker.home_id, call.device.device_id, broker.side.key(call.client_id)
        )
        session.device_id, session.version = call.device.device_id, call.version
        session.is_present, session.expiry_s = (
            old is not None,
            min(call.expiry_s, limits.MAX_EXPIRY_S),
        )
        session.connection_id, session.opened_at = call.connection_id, call.opened_at
        session.gateway_id, session.gateway_key = call.gateway_id, gateway_key
        session.will_delay_s, session.number = call.will_delay_s, 0
        session.closed_at = session.due_at = session.result = None
        if old is None:
            await broker.sessions.add(session)
        elif session.subscriptions:
            broker.change_routes()
        if old or call.will:
            await work.write(_SET_WILL, session_id=session.id, will=call.will)
        self.device_ids.add(session.device_id)
        return session

    def _detach(self, broker: Broker, session: StoredSession, *, tells: bool) -> None:
        if session.gateway_key is None:
            return
        if tells:
            ending = EndMqttConnections(connection_id=session.connection_id)
            self._work.notify(topology.direct(session.gateway_key), ending)
        session.connection_id = session.gateway_id = session.gateway_key = None
        session.closed_at, session.sent_seq = self._work.now, session.last_seq
        self.device_ids.add(session.device_id)
        if session.subscriptions:
            broker.change_routes()

    async def _send_will(
        self,
        broker: Broker,
        session: StoredSession,
        *,
        is_read: bool = True,
        is_replay: bool = False,
    ) -> None:
        if will := await self._work.value(_WILL, session_id=session.id):
            await self._work.write(_SET_WILL, session_id=session.id, will=None)
            await broker.publish(message := model.decode_message(will), session)
            if is_read:
                broker.heard.append(Heard(message, session, is_replay))


@contextlib.asynccontextmanager
async def changing_connections(work: UnitOfWork) -> AsyncIterator[Connections]:
    connections = Connections(work)
    yield connections
    await conclude(work, connections.brokers.values())
    await _update_presence(work, connections.device_ids)


async def _update_presence(work: UnitOfWork, device_ids: Collection[str]) -> None:
    """An `mqtt` device is online while it has a client."""
    if not device_ids:
        return
    with_clients = {row.id for row in await work.rows(_WITH_CLIENTS, ids=device_ids)}
    rows = (await load_devices(work, device_ids)).values()
    attachment = Attachment(_ATTACHED, work.now, None, None)
    await go_online(work, [(r, attachment) for r in rows if r.id in with_clients and not r.online])
    await go_offline(work, [r for r in rows if r.id not in with_clients and r.online])


@handles_many(OpenMqttSession)
async def open_sessions(
    work: UnitOfWork, requests: list[Request[OpenMqttSession]]
) -> list[MqttSessionOpened | PlatformError]:
    loaded = await lock_devices(work, [request.call.device for request in requests])
    results: list[MqttSessionOpened | PlatformError] = []
    async with changing_connections(work) as connections:
        for request in requests:
            try:
                if not still_valid(request.call.device, loaded):
                    raise token_refused()
                side = side_of(loaded[request.call.device.device_id])
                results.append(await connections.open(side, request.call, request.reply_to))
            except PlatformError as refusal:
                results.append(refusal)
    logged = [
        opening(
            call.connection_id,
            call.device.device_id,
            call.opened_at,
            call.address,
            client_id=printable(call.client_id),
        )
        for call, result in zip((request.call for request in requests), results, strict=True)
        if isinstance(result, MqttSessionOpened)
    ]
    await log_openings(work, logged)
    return results


@handles_many(CloseMqttSession)
async def close_sessions(work: UnitOfWork, requests: list[Request[CloseMqttSession]]) -> list[None]:
    calls = {request.call.connection_id: request.call for request in requests}
    await work.lock_homes({call.device.home_id for call in calls.values()})
    in_homes = (call for call in calls.values() if call.device.home_id in work.homes)
    endings = {(c.device.device_id, c.connection_id): c.disconnection for c in in_homes}
    await log_endings(work, endings)
    rows = await work.rows(SESSIONS_BY_ID, ids={call.session_id for call in calls.values()})
    async with changing_connections(work) as connections:
        for row in rows:
            if (call := calls.get(row.connection_id)) and (session := connections.session(row)):
                if call.expiry_s is not None:
                    session.expiry_s = min(call.expiry_s, limits.MAX_EXPIRY_S)
                await connections.close(session, sends_will=call.sends_will)
    return [None] * len(requests)
