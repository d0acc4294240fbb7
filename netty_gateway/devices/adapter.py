"""`/device`: joins the device protocol to a WebSocket and a session."""

import contextlib
from collections.abc import AsyncIterator
from functools import partial

from netty_gateway.devices.handler import run_session
from netty_gateway.devices.websocket import WebSocketDeviceLink, device_token
from netty_gateway.gateway import ConnectionHandler, Endpoint, Gateway, adapter
from netty_gateway.sockets import Socket


@adapter
@contextlib.asynccontextmanager
async def serve_devices(gateway: Gateway) -> AsyncIterator[None]:
    async def accept(socket: Socket) -> ConnectionHandler:
        login = await gateway.sessions.authenticate(device_token(socket))
        link = WebSocketDeviceLink(socket, gateway.address_of(socket))
        return partial(run_session, gateway.sessions, login, link)

    gateway.endpoints["/device"] = Endpoint(accept)
    yield
