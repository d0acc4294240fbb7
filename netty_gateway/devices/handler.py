"""Runs the device protocol between a session and a link of any transport."""

import contextlib
import logging
from functools import partial

from netty_gateway.devices import protocol
from netty_gateway.devices.link import DeviceLink, LinkClosed
from netty_gateway.devices.sessions import Session, Sessions
from smarthome_core import clock
from smarthome_core.errors import Failure, PlatformError
from smarthome_core.logs import get_logger
from smarthome_core.messages.firmware_reports import UPDATE_WITHDRAWN, Offer
from smarthome_core.messages.sessions import DeviceLogin

log = get_logger(__name__)


async def run_session(sessions: Sessions, login: DeviceLogin, link: DeviceLink) -> None:
    """Speak the device protocol on the link until it closes."""
    with contextlib.suppress(LinkClosed):
        async with sessions.open(login, link) as (session, welcome):
            link.send(protocol.hello(session.device.device_id, welcome, clock.now()))
            del welcome  # Thousands of idle connections would each keep theirs.
            session.on_command(lambda delivery: link.send(protocol.command(delivery)))
            async for text in session.messages():
                incoming = protocol.read(text, clock.now())
                done = partial(_respond, sessions, session, incoming.id)
                if isinstance(incoming.content, PlatformError):
                    done(incoming.content.as_failure())
                elif incoming.content is not None:
                    if incoming.content.kind == "firmware":
                        session.stream.send_offer = partial(_offer, link)
                    session.submit(incoming.content, done, len(text))


def _offer(link: DeviceLink, offer: Offer) -> None:
    link.send(protocol.update(offer))


def _respond(
    sessions: Sessions, session: Session, request_id: protocol.RequestId, failure: Failure | None
) -> None:
    if log.is_enabled_for(logging.DEBUG):
        code = failure.code if failure else "ok"
        log.debug("device message", device_id=session.device.device_id, code=code)
    if failure is None:
        if request_id is not None:
            session.link.send(protocol.acknowledgement(request_id))
    elif failure.kind == "unauthenticated":
        sessions.end(session, "revoked")
    else:
        if failure.code != UPDATE_WITHDRAWN:
            session.log_skipped(failure)
        session.link.send(protocol.error_response(request_id, failure))
