"""Joins a client's link to its session and the workers. It has a task only while it has work."""

import asyncio
import time
from dataclasses import dataclass, field

from netty_gateway.devices.rate_limit import BYTES_PER_MESSAGE, account_bucket
from netty_gateway.handshakes import PendingHandshakes
from netty_gateway.mqtt.disconnections import disconnection_of
from netty_gateway.mqtt.links import Link
from netty_gateway.mqtt.session import Batch, Ending, Session
from netty_gateway.proxies import Proxies
from smarthome_core import clock
from smarthome_core.errors import Kind, PlatformError
from smarthome_core.ids import new_id
from smarthome_core.logs import get_logger
from smarthome_core.messages.mqtt_sessions import (
    CLIENT_ID_IN_USE,
    CloseMqttSession,
    MqttSessionOpened,
    MqttStepsTaken,
    OpenMqttSession,
    TakeMqttSteps,
)
from smarthome_core.messages.sessions import AuthenticateDevice, DeviceIdentity, DisconnectReason
from smarthome_core.mqtt import model
from smarthome_core.mqtt.model import Reason
from smarthome_core.node import Node
from smarthome_core.tasks import Tasks
from smarthome_core.token_bucket import TokenBucket

log = get_logger(__name__)

CONNECT_WITHIN_S = 10
KEEP_ALIVE_GRACE = 1.5
# Above all that a home may retain, which one subscription brings at once.
MAX_UNSENT_BYTES = 24 * 2**20
MAX_UNSENT_BYTES_PER_ACCOUNT = 128 * 2**20
SMALL_UNSENT_BYTES = 64 * 2**10
# A client that disconnects and connects at once must not overtake its own DISCONNECT.
WAIT_BEFORE_TAKEOVER_S = 0.3
WAIT_FOR_SUBSCRIBER_S = 5
RETRY_HELD_UP_S = 0.1
MAX_CALLS_PER_ACCOUNT = 200
MAX_CALLS = 1000

_REFUSALS: dict[Kind, Reason] = {
    "unauthenticated": Reason.BAD_PASSWORD,
    "too_many": Reason.QUOTA_EXCEEDED,
}


@dataclass(slots=True)
class Account:
    """What one owner's clients share, so that none can crowd out another's."""

    messages: TokenBucket
    readings: TokenBucket
    calls: asyncio.Semaphore
    connections: int = 0
    unsent_bytes: int = 0


@dataclass
class Clients:
    """Those of this gateway."""

    node: Node
    tasks: Tasks
    proxies: Proxies
    by_id: dict[str, "Connection"] = field(default_factory=dict)
    accounts: dict[str, Account] = field(default_factory=dict)
    handshakes: PendingHandshakes = field(default_factory=PendingHandshakes)
    calls: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_CALLS))

    def account(self, account_id: str) -> Account:
        if account_id not in self.accounts:
            settings = self.node.settings
            rates = (settings.mqtt_messages_per_s, settings.device_messages_per_s)
            messages, readings = map(account_bucket, rates)
            calls = asyncio.Semaphore(MAX_CALLS_PER_ACCOUNT)
            self.accounts[account_id] = Account(messages, readings, calls)
        return self.accounts[account_id]


class Connection:
    def __init__(self, clients: Clients, link: Link, address: str | None) -> None:
        self.id = new_id()
        self.opened_at = clock.now()
        self.address = address
        self.session = Session()
        self.device: DeviceIdentity | None = None
        self._clients = clients
        self._link: Link | None = link
        self._proxy = clients.proxies.of(link.transport)
        self._account: Account | None = None
        self._heard_at = time.monotonic()
        self._number = 0
        self._unsent_bytes = 0
        self._is_busy = False
        self._is_void = False
        self._broken_for: DisconnectReason | None = None
        clients.by_id[self.id] = self
        clients.handshakes.add(link.transport)
        clients.node.meter.connections += 1

    def on_data(self, data: bytes) -> None:
        if self._link and not self.session.ending:
            if self.session.connect:
                self._heard_at = time.monotonic()
            self.session.receive(data)
            if not self.session.connect:
                self._clients.handshakes.count_bytes(self._link.transport, len(data))
            self.proceed()

    def on_closed(self, reason: DisconnectReason) -> None:
        self._broken_for = self._broken_for or reason
        self._drop_link()
        self.proceed()

    def end(self, reason: Reason, text: str, *, is_void: bool = False) -> None:
        """At once. With `is_void` it has lost its session, and its steps can no longer be taken."""
        self._is_void |= is_void
        self.session.end(Ending(reason, text))
        self._close_link()
        self.proceed()

    def check_keep_alive(self, now: float) -> None:
        if self._unsent_bytes:
            self._count_unsent()
        connect = self.session.connect
        limit_s = connect.keep_alive_s * KEEP_ALIVE_GRACE if connect else CONNECT_WITHIN_S
        if not self.session.wants_input:
            self._heard_at = now  # We have paused reading from it.
        elif limit_s and now - self._heard_at > limit_s:
            self.end(Reason.KEEP_ALIVE_TIMEOUT, "Nothing came within the keep-alive time.")

    def proceed(self) -> None:
        """Write what the session has to say, and start the work that it has."""
        session, link = self.session, self._link
        if link and not link.transport.is_closing():
            if output := session.take_output():
                link.write(output)
            # Only reading shows that a client has given up waiting.
            link.set_reading(session.wants_input or session.awaits_connack)
            if self._count_unsent():
                log.info("dropped a connection that stopped reading")
                self._broken_for = "not_reading"
                link.transport.abort()
                self._count_unsent()
        is_opening = session.connect and not session.opened
        if not self._is_busy and (is_opening or session.has_work or session.ending or not link):
            self._is_busy = True
            self._clients.tasks.spawn(self._work())

    def _count_unsent(self) -> bool:
        """Return whether it is too much."""
        link, account = self._link, self._account
        is_open = link and not link.transport.is_closing()
        size = link.transport.get_write_buffer_size() if link and is_open else 0
        if account:
            account.unsent_bytes += size - self._unsent_bytes
            self._unsent_bytes = size
        is_crowded = account and account.unsent_bytes > MAX_UNSENT_BYTES_PER_ACCOUNT
        return size > (SMALL_UNSENT_BYTES if is_crowded else MAX_UNSENT_BYTES)

    async def _work(self) -> None:
        session = self.session
        try:
            if session.connect and not (session.opened or session.ending):
                await self._open()
            held_up_at = None
            while session.opened and session.has_work and not self._is_void:
                waits = time.monotonic() < (held_up_at or time.monotonic()) + WAIT_FOR_SUBSCRIBER_S
                taken = await self._take(session.next_batch(), waits=waits)
                if taken.is_held_up:
                    held_up_at = held_up_at if held_up_at and not taken.count else time.monotonic()
                    await asyncio.sleep(RETRY_HELD_UP_S)
                elif waits:
                    held_up_at = None
        except PlatformError as error:
            self._fail(error)
        except Exception:
            log.exception("an MQTT connection crashed")
            self.end(Reason.UNSPECIFIED, "Something went wrong on our side.")
        else:
            if self._link and not session.ending:
                self._is_busy = False
                return
        await self._finish()

    async def _open(self) -> None:
        node, connect = self._clients.node, self.session.connect
        assert connect
        token = connect.password.decode("ascii", "replace")
        login = await node.bus.caller.call(AuthenticateDevice(token=token, only_type="mqtt"))
        self.device, self._account = login.device, self._clients.account(login.account_id)
        self._account.connections += 1
        if self._link:
            self._clients.handshakes.remove(self._link.transport)
        assigned_id = None if connect.client_id else f"auto-{self.id}"
        self.opened_at = clock.now()
        opening = OpenMqttSession(
            device=login.device,
            connection_id=self.id,
            opened_at=self.opened_at,
            gateway_id=node.id,
            client_id=assigned_id or connect.client_id,
            version=self.session.version,
            clean_start=connect.clean_start,
            expiry_s=connect.expiry_s,
            will=connect.will and model.encode(connect.will),
            will_delay_s=connect.will_delay_s,
            address=self.address,
        )
        try:
            opened = await self._attempt(self._account, opening)
        except PlatformError as refusal:
            if refusal.code != CLIENT_ID_IN_USE:
                raise
            await asyncio.sleep(WAIT_BEFORE_TAKEOVER_S)
            if not self._link:  # It gave up on a slow gateway, and the other is its next try.
                return
            taking_over = opening.model_copy(update={"takes_over": True})
            opened = await self._attempt(self._account, taking_over)
        self.session.accept(opened, assigned_id)
        self._heard_at = time.monotonic()
        self.proceed()

    async def _attempt(self, account: Account, opening: OpenMqttSession) -> MqttSessionOpened:
        async with account.calls, self._clients.calls:
            return await self._clients.node.bus.caller.attempt(opening)

    async def _take(self, batch: Batch, *, waits: bool) -> MqttStepsTaken:
        node, account, opened = self._clients.node, self._account, self.session.opened
        assert account and opened
        self._number += 1
        call = TakeMqttSteps(
            device=self.device,
            session_id=opened.session_id,
            connection_id=self.id,
            number=self._number,
            steps=model.encode(batch.steps),
            count=len(batch.steps),
            completed=batch.completed,
            received=batch.received,
            fetch_from=batch.fetch_from,
            waits=waits,
        )
        started_at = time.monotonic()
        async with account.calls, self._clients.calls:
            taken = await node.bus.caller.call_with_retry(call)
        now = time.monotonic()
        node.meter.record(now - started_at, taken.count)
        self.session.settle(batch, taken)
        self.proceed()
        share = taken.count / max(call.count, 1)
        wait_s = account.messages.spend(
            taken.count + share * len(call.steps) / BYTES_PER_MESSAGE, now
        )
        if wait_s := max(wait_s, account.readings.spend(taken.readings, now)):
            await asyncio.sleep(wait_s)
        return taken

    def _fail(self, error: PlatformError) -> None:
        if not self.session.opened:
            self.end(_REFUSALS.get(error.kind, Reason.UNAVAILABLE), error.message)
        elif error.kind == "conflict":
            self.end(Reason.TAKEN_OVER, error.message, is_void=True)
        else:
            self.end(Reason.UNSPECIFIED, error.message)

    async def _finish(self) -> None:
        clients, opened = self._clients, self.session.opened
        disconnection = disconnection_of(self.session.ending, self._broken_for or "lost")
        self.session.end(Ending(None))
        ending = self.session.ending
        assert ending
        try:
            if ending.sends_will:  # Otherwise it has left, and sees the close once that is stored.
                self._close_link()
            # When we or its proxy are the ones leaving, it gets time to move before its will goes.
            is_broken = opened and ending.sends_will and ending.reason is None
            if is_broken and self._proxy and await self._proxy.wait_if_dead():
                disconnection.reason = "server"
            is_leaving = clients.node.draining and ending.sends_will
            if opened and not is_leaving:  # For one that is void, this only adds to the log.
                closing = CloseMqttSession(
                    device=self.device,
                    session_id=opened.session_id,
                    connection_id=self.id,
                    sends_will=ending.sends_will,
                    expiry_s=ending.expiry_s,
                    disconnection=disconnection,
                )
                async with clients.calls:
                    await clients.node.bus.caller.call_with_retry(closing)
        finally:
            self._close_link()
            del clients.by_id[self.id]
            if self._account:
                self._account.connections -= 1

    def _close_link(self) -> None:
        if (link := self._link) and not link.transport.is_closing():
            if last := self.session.take_output() + self.session.farewell():
                link.write(last)
            link.close()
        self._drop_link()

    def _drop_link(self) -> None:
        if self._link:
            self._clients.handshakes.remove(self._link.transport)
            self._clients.node.meter.connections -= 1
            self._link = None
            self._count_unsent()
