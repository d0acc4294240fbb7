"""The devices connected to this gateway, whatever their protocol and transport."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable

from netty_gateway.announcements import Announcements
from netty_gateway.devices.link import CloseReason, DeviceLink, LinkClosed
from netty_gateway.devices.rate_limit import BYTES_PER_MESSAGE
from netty_gateway.devices.refusals import Refusals
from netty_gateway.devices.uplink import DoneCallback, Entry, Uplink
from smarthome_core import clock
from smarthome_core.errors import Failure, Kind, PlatformError
from smarthome_core.ids import new_id
from smarthome_core.logs import get_logger
from smarthome_core.messages.commands import DeliverCommand
from smarthome_core.messages.sessions import (
    AnnounceSomeSessions,
    AuthenticateDevice,
    CloseSession,
    CompareSessions,
    DeviceLogin,
    EndReason,
    EndSession,
    HeldSession,
    OpenSession,
    SessionOpened,
)
from smarthome_core.node import Node
from smarthome_core.session_digests import Buckets
from smarthome_core.tasks import Tasks

log = get_logger(__name__)

MESSAGES_BEFORE_YIELDING = 50
LOG_FIRST_SKIPS = 20
THEN_LOG_ONE_SKIP_IN = 1000

_CLOSE_REASONS: dict[Kind, CloseReason] = {"conflict": "replaced", "unauthenticated": "revoked"}


class Session:
    def __init__(
        self, login: DeviceLogin, link: DeviceLink, uplink: Uplink, refusals: Refusals
    ) -> None:
        self.id = new_id()
        self.opened_at = clock.now()
        self.device = login.device
        self.is_unit = login.is_unit
        self.link = link
        self.is_open = False
        self.stream = uplink.open(login, self.id)
        self._uplink = uplink
        self._refusals = refusals
        self._skipped = 0
        self._send_command: Callable[[DeliverCommand], None] | None = None
        self._latest_seq: dict[str, int] = {}
        self._pending_commands: dict[str, DeliverCommand] = {}

    async def messages(self) -> AsyncIterator[bytes]:
        """What the device sends, at the pace allowed. Ends by raising `LinkClosed`."""
        stream, bucket = self.stream, self.stream.account.bucket
        while True:
            for _ in range(MESSAGES_BEFORE_YIELDING):
                message = await self.link.receive()
                yield message
                if wait_s := bucket.spend(1 + len(message) // BYTES_PER_MESSAGE, time.monotonic()):
                    await asyncio.sleep(wait_s)
                while stream.is_full():
                    await stream.wait_for_progress()
            await asyncio.sleep(0)  # Buffered messages are read without giving others a turn.

    async def close(self, reason: CloseReason, error_code: str | None = None) -> None:
        # Firmware stops for good when told that it is revoked, and a unit may only have moved.
        if reason == "revoked" and self.is_unit:
            reason, error_code = "reconnect", None
        await self.link.close(reason, error_code)

    def submit(self, entry: Entry, done: DoneCallback, size: int = 0) -> None:
        """Send it to the workers, in order. While too many are unanswered, `messages` waits."""
        self._uplink.put(self.stream, entry, done, size)

    def log_skipped(self, failure: Failure) -> None:
        """In the device's log and in ours, which one that keeps at it must not fill."""
        self._refusals.note(self.device, failure)
        self._skipped += 1
        if self._skipped <= LOG_FIRST_SKIPS or self._skipped % THEN_LOG_ONE_SKIP_IN == 0:
            fields = {"device_id": self.device.device_id, "so_far": self._skipped}
            log.warning("skipped a device's message", reason=failure.message, **fields)

    def on_command(self, send: Callable[[DeliverCommand], None]) -> None:
        """From now on, `send` gets each command, again and again until it is answered."""
        self._send_command = send
        while self._pending_commands:
            self.deliver(self._pending_commands.popitem()[1])

    def deliver(self, command: DeliverCommand) -> None:
        # A broker that comes back can deliver what it held when it died.
        is_stale = command.seq < self._latest_seq.get(command.device_id, 0)
        if is_stale or command.expires_at < clock.now():
            return
        self._latest_seq[command.device_id] = command.seq
        if self._send_command is None:
            self._pending_commands[command.device_id] = command
            return
        self._send_command(command)
        if log.is_enabled_for(logging.DEBUG):
            fields = command.model_dump(include={"device_id", "command_id", "request_id"})
            log.debug("command sent to device", **fields)


class Sessions:
    def __init__(self, node: Node, tasks: Tasks) -> None:
        self._node = node
        self._caller = node.bus.caller
        self._tasks = tasks
        self._uplink = Uplink(node, tasks)
        self._refusals = Refusals(node, tasks)
        self._by_id: dict[str, Session] = {}
        self._announcements = Announcements(node, CompareSessions)
        node.bus.on(DeliverCommand, self._on_command)
        node.bus.on(EndSession, self._on_end)

    async def authenticate(self, token: str, *, only_type: str | None = None) -> DeviceLogin:
        return await self._caller.call(AuthenticateDevice(token=token, only_type=only_type))

    @contextlib.asynccontextmanager
    async def open(
        self, login: DeviceLogin, link: DeviceLink, *, hardware_id: str | None = None
    ) -> AsyncIterator[tuple[Session, SessionOpened]]:
        """The device is online inside the block. If it cannot be, raises `LinkClosed`."""
        session, device = Session(login, link, self._uplink, self._refusals), login.device
        self._by_id[session.id] = session
        try:
            welcome = await self._register(session, hardware_id)
            log.debug("device connected", device_id=device.device_id)
            yield session, welcome
        finally:
            log.debug("device disconnected", device_id=device.device_id)
            try:
                await self._uplink.close(session.stream)
            finally:
                self._tasks.spawn(self._close(session))

    async def _close(self, session: Session) -> None:
        disconnection = await session.link.wait_for_return()
        del self._by_id[session.id]
        # When we are the ones leaving, the device gets our lease's time to move elsewhere.
        if not self._node.draining:
            closing = CloseSession(
                device=session.device, session_id=session.id, disconnection=disconnection
            )
            await self._caller.call_with_retry(closing)

    def end(self, session: Session, reason: EndReason) -> None:
        self._tasks.spawn(session.close(reason))

    async def announce_periodically(self) -> None:
        await self._announcements.repeat(self._opening_times, self._announce)

    def _opening_times(self) -> list[float]:
        self._uplink.evict_idle_accounts()
        return [each.opened_at for each in self._by_id.values() if each.is_open]

    async def _announce(self, buckets: Buckets) -> bool:
        reconciled = await self._caller.attempt(self._announcement(buckets))
        for notice in reconciled.ended:
            self._on_end(notice)
        return reconciled.complete

    async def _register(self, session: Session, hardware_id: str | None) -> SessionOpened:
        opening = OpenSession(
            device=session.device,
            session_id=session.id,
            opened_at=session.opened_at,
            gateway_id=self._node.id,
            hardware_id=hardware_id,
            address=session.link.address,
        )
        try:
            welcome = await self._caller.attempt(opening)
        except PlatformError as error:
            if error.kind == "unauthenticated":
                fields = {"device_id": session.device.device_id, "reason": error.message}
                log.warning("refused a device", **fields)
            reason = _CLOSE_REASONS.get(error.kind, "try_again_later")
            await session.close(reason, error.code)
            raise LinkClosed from error
        session.is_open = True
        return welcome

    def _announcement(self, buckets: Buckets) -> AnnounceSomeSessions:
        # A session that is still opening is not listed, and must not be taken for one that is gone.
        opening = [each.opened_at for each in self._by_id.values() if not each.is_open]
        open_sessions = [
            HeldSession(device=each.device, session_id=each.id, opened_at=each.opened_at)
            for each in self._by_id.values()
            if each.is_open and buckets.hold(each.opened_at)
        ]
        as_of = min([clock.now(), *opening])
        return AnnounceSomeSessions(
            gateway_id=self._node.id, as_of=as_of, sessions=open_sessions, buckets=buckets
        )

    def _on_command(self, command: DeliverCommand) -> None:
        if session := self._by_id.get(command.session_id):
            session.deliver(command)

    def _on_end(self, notice: EndSession) -> None:
        if session := self._by_id.get(notice.session_id):
            self.end(session, notice.reason)
