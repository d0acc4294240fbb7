"""A device's session over an in-memory link, and what its close reasons are on a WebSocket."""

import asyncio
import json
import time
from types import SimpleNamespace

import pytest
from support.waiting import eventually
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve

from netty_gateway.devices.handler import run_session
from netty_gateway.devices.link import LinkClosed
from netty_gateway.devices.sessions import Sessions
from netty_gateway.devices.websocket import WebSocketDeviceLink
from netty_gateway.handshakes import PendingHandshakes
from netty_gateway.sockets import Socket
from smarthome_core.errors import Conflict, Unauthenticated, Unavailable
from smarthome_core.messages.commands import DeliverCommand
from smarthome_core.messages.sessions import (
    AuthenticateDevice,
    CloseSession,
    DeviceIdentity,
    DeviceLogin,
    Disconnection,
    EndSession,
    OpenSession,
    SessionOpened,
    StoreReports,
)
from smarthome_core.node import Meter
from smarthome_core.tasks import Tasks

LAMP = DeviceIdentity(device_id="lamp", home_id="home", token_version=1)


class MemoryLink:
    address = None

    def __init__(self):
        self.sent, self.closed_with = [], None
        self._incoming = asyncio.Queue()
        self.is_given_up = asyncio.Event()
        self.is_given_up.set()

    def from_device(self, **message):
        self._incoming.put_nowait(json.dumps(message).encode())

    def disconnect(self):
        self._incoming.put_nowait(None)

    async def receive(self):
        if (message := await self._incoming.get()) is None:
            raise LinkClosed
        return message

    def send(self, message):
        self.sent.append(json.loads(message))

    async def wait_for_return(self):
        await self.is_given_up.wait()
        return Disconnection(reason="lost", closed_at=0)

    async def close(self, reason, error_code=None):
        self.closed_with = (reason, error_code)
        self.disconnect()


class FakeBus:
    """Answers calls as the workers would, and commits reports only while `commits` is set."""

    def __init__(self):
        self.calls, self.errors, self.on_connect = [], {}, []
        self.commits = asyncio.Event()
        self.commits.set()
        self.caller = SimpleNamespace(
            call=self._answer, attempt=self._answer, call_with_retry=self._answer
        )
        self._listeners = {}

    def on(self, kind, listener):
        self._listeners[kind] = listener

    def notify_session(self, kind, **fields):
        [opened] = self.calls_of(OpenSession)
        self._listeners[kind](kind(session_id=opened.session_id, **fields))

    def calls_of(self, kind):
        return [call for call in self.calls if isinstance(call, kind)]

    async def _answer(self, call):
        self.calls.append(call)
        if error := self.errors.get(type(call)):
            raise error
        if isinstance(call, AuthenticateDevice):
            return DeviceLogin(device=LAMP, account_id="ann")
        if isinstance(call, OpenSession):
            return SessionOpened(name="Lamp", type="light", properties=[], state={})
        if isinstance(call, StoreReports):
            await self.commits.wait()
            return [None] * len(call.entries)
        return None


@pytest.fixture
def bus():
    return FakeBus()


@pytest.fixture
def link():
    return MemoryLink()


@pytest.fixture
async def start_session(bus, link):
    settings = SimpleNamespace(device_messages_per_s=100)
    node = SimpleNamespace(
        id="gateway", bus=bus, settings=settings, meter=Meter(), on_rejoin=[], draining=False
    )

    async def start():
        login = await sessions.authenticate("a token")
        running = tasks.spawn(run_session(sessions, login, link))
        await eventually(lambda: link.sent or link.closed_with)
        return running

    async with Tasks() as tasks:
        sessions = Sessions(node, tasks)
        yield start


async def test_a_session_is_not_closed_while_its_device_may_be_moving_to_another_proxy(
    bus, link, start_session
):
    running = await start_session()
    link.is_given_up.clear()
    link.disconnect()
    await running
    assert not bus.calls_of(CloseSession)

    link.is_given_up.set()
    await eventually(lambda: bus.calls_of(CloseSession))


async def test_a_session_carries_reports_and_commands_without_a_socket(bus, link, start_session):
    running = await start_session()
    [hello] = link.sent
    assert (hello["method"], hello["params"]["device_id"]) == ("hello", "lamp")

    bus.commits.clear()
    link.from_device(id=1, method="report", params={"state": {"on": False}})
    await eventually(lambda: bus.calls_of(StoreReports))
    assert link.sent == [hello]  # The acknowledgement waits for the commit.
    bus.commits.set()
    assert await eventually(lambda: link.sent[1:]) == [{"jsonrpc": "2.0", "id": 1, "result": {}}]

    fields = {"device_id": "lamp", "seq": 1, "expires_at": time.time() + 60, "request_id": None}
    bus.notify_session(DeliverCommand, command_id="c1", state={"on": True}, **fields)
    command = link.sent[-1]
    assert (command["method"], command["params"]["state"]) == ("set", {"on": True})

    link.from_device(id=command["id"], result={})
    link.disconnect()
    await running
    await eventually(lambda: bus.calls_of(CloseSession))
    _, _, reported, answered, closed = bus.calls
    assert reported.entries[0].state == {"on": False} and answered.entries[0].command_id == "c1"
    assert closed.device == LAMP and link.closed_with is None


@pytest.mark.parametrize("reason", ["replaced", "revoked"])
async def test_a_session_that_the_workers_end_closes_its_link(bus, link, start_session, reason):
    running = await start_session()
    bus.notify_session(EndSession, reason=reason)
    await running
    assert link.closed_with == (reason, None)


async def test_a_report_with_a_revoked_token_closes_the_link(bus, link, start_session):
    running = await start_session()
    bus.errors[StoreReports] = Unauthenticated("The token was replaced.")
    link.from_device(id=1, method="report", params={"state": {"on": True}})
    await running
    assert link.closed_with == ("revoked", None) and len(link.sent) == 1


@pytest.mark.parametrize(
    ("error", "reason"),
    [(Conflict, "replaced"), (Unauthenticated, "revoked"), (Unavailable, "try_again_later")],
)
async def test_a_refused_session_closes_its_link_unopened(bus, link, start_session, error, reason):
    bus.errors[OpenSession] = error("No.", code="the_code")
    await (await start_session())
    assert link.closed_with == (reason, "the_code") and link.sent == []


@pytest.mark.parametrize(
    ("reason", "error_code", "expected"),
    [
        ("replaced", None, (4001, "replaced")),
        ("revoked", None, (4003, "revoked")),
        ("revoked", "unauthenticated", (4003, "unauthenticated")),
        ("try_again_later", "unavailable", (1013, "unavailable")),
    ],
)
async def test_on_a_websocket_a_reason_is_a_close_code_and_a_text(reason, error_code, expected):
    def create_socket(*arguments, **options):
        return Socket(*arguments, handshakes=PendingHandshakes(), **options)

    async def close(socket):
        await WebSocketDeviceLink(socket).close(reason, error_code)

    async with serve(close, "127.0.0.1", 0, create_connection=create_socket) as server:
        port = server.sockets[0].getsockname()[1]
        async with connect(f"ws://127.0.0.1:{port}", proxy=None) as device:
            await device.wait_closed()
    assert (device.close_code, device.close_reason) == expected
