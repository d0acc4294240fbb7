"""A STOMP client that shows exactly what is on the wire, written from the specification alone."""

import asyncio
import contextlib
import itertools
import json
from dataclasses import dataclass

from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from support.waiting import TIMEOUT_S


@dataclass
class Frame:
    command: str
    headers: dict[str, str]
    """Not unescaped."""
    body: bytes

    def __getitem__(self, header):
        return self.headers[header]

    def json(self):
        return json.loads(self.body)


def frame(command, body=b"", **headers):
    """An underscore in a header's name stands for a hyphen."""
    lines = "".join(f"{name.replace('_', '-')}:{value}\n" for name, value in headers.items())
    return f"{command}\n{lines}\n".encode() + (body.encode() if type(body) is str else body) + b"\0"


class StompConnection:
    """Reads only when asked to. Frames that nobody asked for yet wait in `buffered`."""

    def __init__(self, reader, write):
        self.write = write
        self.buffered = []
        self.heartbeats = 0
        self.connected = None
        self._reader = reader
        self._ids = itertools.count()

    async def read(self):
        """The next frame, or `None` once the server has closed the connection."""
        async with asyncio.timeout(TIMEOUT_S):
            while (line := await self._reader.readline()) == b"\n":
                self.heartbeats += 1
            if not line:
                return None
            lines = (await self._reader.readuntil(b"\n\n")).decode().split("\n")[:-2]
            headers = dict(each.split(":", 1) for each in lines)
            assert len(headers) == len(lines), lines
            rest = await self._reader.readexactly(int(headers.get("content-length", 0)) + 1)
            assert rest.endswith(b"\0")
            return Frame(line.decode().strip(), headers, rest[:-1])

    async def expect(self, command):
        while not any(each.command == command for each in self.buffered):
            arrived = await self.read()
            assert arrived and arrived.command in (command, "MESSAGE", "RECEIPT"), arrived
            self.buffered.append(arrived)
        return self.buffered.pop([each.command for each in self.buffered].index(command))

    async def message(self):
        return await self.expect("MESSAGE")

    async def messages(self, count):
        return [await self.message() for _ in range(count)]

    async def bodies(self, count):
        return [each.body.decode() for each in await self.messages(count)]

    async def event(self, kind):
        while (found := await self.message())["event-type"] != kind:
            pass
        return found.json()

    async def error(self):
        """The ERROR, which must be the last frame."""
        error = await self.expect("ERROR")
        assert await self.read() is None
        return error

    async def do(self, command, body=b"", **headers):
        receipt = f"r{next(self._ids)}"
        await self.write(frame(command, body, receipt=receipt, **headers))
        assert (await self.expect("RECEIPT"))["receipt-id"] == receipt

    async def refused(self, command, body=b"", **headers):
        await self.write(frame(command, body, receipt="doomed", **headers))
        error = await self.error()
        assert error["receipt-id"] == "doomed"
        return error

    async def send(self, destination, *bodies, **headers):
        """Only the last one asks for a RECEIPT."""
        earlier = (frame("SEND", each, destination=destination, **headers) for each in bodies[:-1])
        await self.write(b"".join(earlier))
        await self.do("SEND", bodies[-1], destination=destination, **headers)

    async def subscribe(self, destination, ack="auto", **headers):
        await self.do(
            "SUBSCRIBE", destination=destination, ack=ack, **{"id": destination} | headers
        )
        return self


async def open_tcp(world):
    reader, writer = await asyncio.open_connection(*world.deployment.stomp_address)
    world.cleanup.callback(lambda: writer.transport.abort())  # An unheld writer closes itself.

    async def write(data):
        writer.write(data)
        await writer.drain()

    conn = StompConnection(reader, write)
    conn.drop, conn.stop_sending = writer.transport.abort, writer.write_eof
    return conn


async def open_websocket(world, **options):
    url = f"{world.deployment.gateway_url}/stomp"
    socket = await connect(url, proxy=None, max_size=None, **options)
    reader = asyncio.StreamReader()
    conn = StompConnection(reader, socket.send)
    conn.socket, conn.drop, conn.websocket_messages = socket, socket.transport.abort, []

    async def pump():
        with contextlib.suppress(ConnectionClosed):
            async for message in socket:
                conn.websocket_messages.append(message)
                reader.feed_data(message.encode() if type(message) is str else message)
        reader.feed_eof()

    world.cleanup.push_async_callback(asyncio.wait, [asyncio.create_task(pump())])
    world.cleanup.callback(socket.transport.abort)
    return conn


async def sign_in(person, version="1.2", *, over=open_tcp, **headers):
    conn = await over(person.world)
    login = {"login": person.email, "passcode": person.token}
    await conn.write(frame("CONNECT", accept_version=version, **login, **headers))
    conn.connected = await conn.expect("CONNECTED")
    return conn


async def on_every_gateway(person):
    """Three connections. In a cluster, each is to another gateway."""
    conns = {}
    for attempt in range(100):
        conn = await sign_in(person)
        conns[
            conn.connected["server"] if person.world.deployment.kind == "cluster" else attempt
        ] = conn
        if len(conns) == 3:
            return list(conns.values())
    raise AssertionError(f"HAProxy only ever chose {list(conns)}")


async def queue_named(person, name):
    return next(each for each in await person.items("/queues") if each["name"] == name)
