"""`/shelly`: joins the Shelly protocol to a WebSocket and a session."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable
from functools import partial

from websockets.frames import CloseCode

from netty_gateway.devices.link import DeviceLink, LinkClosed
from netty_gateway.devices.sessions import Session, Sessions
from netty_gateway.devices.websocket import WebSocketDeviceLink, device_token
from netty_gateway.gateway import ConnectionHandler, Endpoint, Gateway, adapter
from netty_gateway.shelly.components import Document
from netty_gateway.shelly.protocol import (
    FIRST_REQUEST,
    Action,
    Send,
    ShellyProtocol,
    Skip,
    hardware_id,
    parse,
)
from netty_gateway.sockets import Socket
from smarthome_core import clock
from smarthome_core.errors import Failure, Malformed
from smarthome_core.logs import get_logger
from smarthome_core.messages.sessions import DeviceLogin

log = get_logger(__name__)

# Frequent pings are known to upset some firmware.
PING_AFTER_S = 55.0
IDENTIFY_TIMEOUT_S = 30.0
MAX_UNIDENTIFIED_FRAMES = 50


@adapter
@contextlib.asynccontextmanager
async def serve_shellys(gateway: Gateway) -> AsyncIterator[None]:
    async def accept(socket: Socket) -> ConnectionHandler:
        login = await gateway.sessions.authenticate(device_token(socket), only_type="shelly")
        return partial(_handle, gateway.sessions, login, socket, gateway.address_of(socket))

    gateway.endpoints["/shelly"] = Endpoint(accept, subprotocols=("json-rpc",))
    yield


async def _handle(
    sessions: Sessions, login: DeviceLogin, socket: Socket, address: str | None
) -> None:
    socket.ping_after_s = PING_AFTER_S
    link = WebSocketDeviceLink(socket, address)
    link.send(FIRST_REQUEST.text)
    with contextlib.suppress(LinkClosed):
        # The session waits for this, so that the wrong hardware cannot displace the right one.
        first = await _identifying_frame(link, login.device.device_id)
        if first is None:
            await socket.close_or_abort(CloseCode.POLICY_VIOLATION, "no frame with a src")
            return
        opening = sessions.open(login, link, hardware_id=hardware_id(first))
        async with opening as (session, stored):
            protocol, perform = ShellyProtocol(stored), partial(_perform, sessions, session)
            perform(protocol.receive(first, _now()))
            del first, stored  # Thousands of idle connections would each keep theirs.
            session.on_command(lambda command: perform(protocol.command(command, _now())))
            async for message in session.messages():
                frame = parse(message)
                actions = [frame] if isinstance(frame, Skip) else protocol.receive(frame, _now())
                perform(actions, len(message))


async def _identifying_frame(link: DeviceLink, device_id: str) -> Document | None:
    """The first frame that says which hardware this is."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(IDENTIFY_TIMEOUT_S):
            for _ in range(MAX_UNIDENTIFIED_FRAMES):
                frame = parse(await link.receive())
                if not isinstance(frame, Skip) and hardware_id(frame):
                    return frame
                reason = frame.reason if isinstance(frame, Skip) else "It has no src."
                log.warning("skipped a device's message", reason=reason, device_id=device_id)
    return None


def _perform(
    sessions: Sessions, session: Session, actions: Iterable[Action], size: int = 0
) -> None:
    def done(failure: Failure | None) -> None:
        if failure and failure.kind == "unauthenticated":
            sessions.end(session, "revoked")
        elif failure:
            session.log_skipped(failure)

    for action in actions:
        if isinstance(action, Send):
            session.link.send(action.text)
        elif isinstance(action, Skip):
            session.log_skipped(Malformed(action.reason).as_failure())
        else:
            session.submit(action, done, size)


def _now() -> float:
    return round(clock.now(), 6)
