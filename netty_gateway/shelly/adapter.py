"""`/shelly`: joins a Shelly's dialogue to a socket and a session."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterable
from functools import partial

from websockets.frames import CloseCode

from netty_gateway.devices.link import DeviceLink, LinkClosed
from netty_gateway.devices.sessions import Session, Sessions
from netty_gateway.devices.websocket import WebSocketDeviceLink, device_token
from netty_gateway.gateway import Conversation, Endpoint, Gateway, adapter
from netty_gateway.shelly.components import Document
from netty_gateway.shelly.dialogue import OPENING, Action, Dialogue, Send, Skip, hardware_id, parse
from netty_gateway.sockets import Socket
from smarthome_core.errors import Failure
from smarthome_core.logs import get_logger
from smarthome_core.messages.sessions import Admission

log = get_logger(__name__)

# Frequent pings are known to upset some firmware.
PING_AFTER_S = 55.0
INTRODUCTION_WITHIN_S = 30.0
MOST_FRAMES_BEFORE_INTRODUCTION = 50


@adapter
@contextlib.asynccontextmanager
async def serve_shellys(gateway: Gateway) -> AsyncIterator[None]:
    async def admit(socket: Socket) -> Conversation:
        admission = await gateway.sessions.authenticate(device_token(socket), only_type="shelly")
        return partial(_converse, gateway.sessions, admission, socket)

    gateway.endpoints["/shelly"] = Endpoint(admit, subprotocols=("json-rpc",))
    yield


async def _converse(sessions: Sessions, admission: Admission, socket: Socket) -> None:
    socket.ping_after_s = PING_AFTER_S
    link = WebSocketDeviceLink(socket)
    link.send(OPENING.text)
    with contextlib.suppress(LinkClosed):
        # The session waits for this, so that the wrong hardware cannot displace the right one.
        first = await _introduction(link, admission.device.device_id)
        if first is None:
            await socket.end(CloseCode.POLICY_VIOLATION, "no frame with a src")
            return
        opening = sessions.hold(admission, link, hardware_id=hardware_id(first))
        async with opening as (session, stored):
            dialogue, act = Dialogue(stored), partial(_act, sessions, session)
            act(dialogue.receive(first, _now()))
            del first, stored  # Thousands of idle connections would each keep theirs.
            session.take_commands(lambda command: act(dialogue.command(command, _now())))
            async for message in session.messages():
                frame = parse(message)
                actions = [frame] if isinstance(frame, Skip) else dialogue.receive(frame, _now())
                act(actions, len(message))


async def _introduction(link: DeviceLink, device_id: str) -> Document | None:
    """The first frame that says which hardware this is."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(INTRODUCTION_WITHIN_S):
            for _ in range(MOST_FRAMES_BEFORE_INTRODUCTION):
                frame = parse(await link.receive())
                if not isinstance(frame, Skip) and hardware_id(frame):
                    return frame
                reason = frame.reason if isinstance(frame, Skip) else "It has no src."
                log.warning("skipped a device's message", reason=reason, device_id=device_id)
    return None


def _act(sessions: Sessions, session: Session, actions: Iterable[Action], size: int = 0) -> None:
    def done(failure: Failure | None) -> None:
        if failure and failure.kind == "unauthenticated":
            sessions.end(session, "revoked")
        elif failure:
            session.log_skipped(failure.message)

    for action in actions:
        if isinstance(action, Send):
            session.link.send(action.text)
        elif isinstance(action, Skip):
            session.log_skipped(action.reason)
        else:
            session.submit(action, done, size)


def _now() -> float:
    return round(time.time(), 6)
