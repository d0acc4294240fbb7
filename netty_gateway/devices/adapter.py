"""`/device`: joins the device protocol to a socket and a session."""

import contextlib
import logging
import time
from collections.abc import AsyncIterator
from functools import partial

from netty_gateway.devices import protocol
from netty_gateway.devices.sessions import Session, Sessions
from netty_gateway.gateway import Conversation, Endpoint, Gateway, adapter
from netty_gateway.sockets import Socket
from smarthome_core.errors import Failure, PlatformError
from smarthome_core.logs import get_logger
from smarthome_core.messages.sessions import Admission

log = get_logger(__name__)


@adapter
@contextlib.asynccontextmanager
async def serve_devices(gateway: Gateway) -> AsyncIterator[None]:
    async def admit(socket: Socket) -> Conversation:
        admission = await gateway.sessions.authenticate(socket)
        return partial(_converse, gateway.sessions, admission, socket)

    gateway.endpoints["/device"] = Endpoint(admit)
    yield


async def _converse(sessions: Sessions, admission: Admission, socket: Socket) -> None:
    async with sessions.hold(admission, socket) as (session, welcome):
        socket.send_now(protocol.hello(session.device.device_id, welcome, time.time()))
        del welcome  # Thousands of idle connections would each keep theirs.
        session.take_commands(lambda delivery: socket.send_now(protocol.command(delivery)))
        async for text in session.messages():
            incoming = protocol.read(text, time.time())
            done = partial(_answer, sessions, session, incoming.id)
            if isinstance(incoming.content, PlatformError):
                done(incoming.content.as_failure())
            elif incoming.content is not None:
                session.submit(incoming.content, done, len(text))


def _answer(
    sessions: Sessions, session: Session, request_id: protocol.RequestId, failure: Failure | None
) -> None:
    if log.isEnabledFor(logging.DEBUG):
        code = failure.code if failure else "ok"
        log.debug("device message", device_id=session.device.device_id, code=code)
    if failure is None:
        if request_id is not None:
            session.socket.send_now(protocol.acknowledgement(request_id))
    elif failure.kind == "unauthenticated":
        sessions.end(session, "revoked")
    else:
        session.log_skipped(failure.message)
        session.socket.send_now(protocol.refusal(request_id, failure))
