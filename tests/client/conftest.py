"""A gateway on loopback whose every frame the test writes."""

import asyncio
import json
import time

import pytest
from websockets.asyncio.server import serve

from smarthome.client import link


class Session:
    def __init__(self, socket):
        self.socket = socket

    async def read(self):
        return json.loads(await asyncio.wait_for(self.socket.recv(), 10))

    async def write(self, **message):
        await self.socket.send(json.dumps({"jsonrpc": "2.0", **message}))

    async def command(self, command_id, seq, expires_at=None, **state):
        params = {"state": state, "seq": seq, "expires_at": expires_at or time.time() + 60}
        await self.write(id=command_id, method="set", params=params)


class Gateway:
    def __init__(self):
        self.url = ""
        self.device_id = "d1"
        self.statuses = []
        self.clock_ahead_s = 0
        self.sessions = asyncio.Queue()

    def check(self, socket, request):
        if (request.path, request.headers["Authorization"]) != ("/device", "Bearer secret"):
            return socket.respond(401, "")
        return socket.respond(self.statuses.pop(0), "") if self.statuses else None

    async def greet(self, socket):
        session = Session(socket)
        hello = {"protocol": 1, "time": time.time() + self.clock_ahead_s}
        hello["device_id"] = self.device_id
        await session.write(method="hello", params=hello)
        self.sessions.put_nowait(session)
        await socket.wait_closed()

    async def accept(self):
        return await asyncio.wait_for(self.sessions.get(), 10)


@pytest.fixture
async def gateway(monkeypatch):
    monkeypatch.setattr(link, "FIRST_RETRY_S", 0.01)
    monkeypatch.setattr(link, "RESEND_PAUSE_S", 0.01)
    gateway = Gateway()
    async with serve(gateway.greet, "127.0.0.1", 0, process_request=gateway.check) as server:
        gateway.url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield gateway
