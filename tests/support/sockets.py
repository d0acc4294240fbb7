"""A device and a viewer, written from the protocol's description alone."""

import asyncio
import contextlib
import itertools
import json

from websockets.exceptions import ConnectionClosed

from support.waiting import TIMEOUT_S


class Peer:
    """Reads all the time. `seen` keeps every message, and `expect` takes each one once."""

    def __init__(self, socket):
        self.socket = socket
        self.served_by = socket.response.headers["X-Served-By"]
        self.seen = []
        self._unmatched = []
        self._received = asyncio.Event()
        self._reader = asyncio.create_task(self._read())

    async def _read(self):
        with contextlib.suppress(ConnectionClosed):
            async for text in self.socket:
                message = json.loads(text)
                self.seen.append(message)
                self._unmatched.append(message)
                await self.on_message(message)
                self._received.set()

    async def on_message(self, message):
        pass

    async def expect(self, matches=lambda message: True, timeout=TIMEOUT_S, **fields):
        try:
            async with asyncio.timeout(timeout):
                while True:
                    self._received.clear()
                    for position, message in enumerate(self._unmatched):
                        if fields.items() <= message.items() and matches(message):
                            return self._unmatched.pop(position)
                    await self._received.wait()
        except TimeoutError:
            raise AssertionError(f"nothing with {fields} among {self._unmatched[-10:]}") from None

    async def closed(self, timeout=TIMEOUT_S):
        """Wait for the server to close the socket, and return the code."""
        await asyncio.wait_for(self.socket.wait_closed(), timeout)
        return self.socket.close_code

    async def close(self):
        await self.socket.close()
        await self._reader


class DeviceSocket(Peer):
    def __init__(self, socket, auto_confirm):
        super().__init__(socket)
        self.auto_confirm = auto_confirm
        self.hello = None
        self._ids = itertools.count(1)

    async def on_message(self, message):
        if self.auto_confirm and message.get("method") == "set":
            await self.confirm(message)

    async def send(self, **message):
        await self.socket.send(json.dumps({"jsonrpc": "2.0", **message}))

    async def start(self, method, **params):
        """Send a request without waiting, and return its id."""
        request_id = next(self._ids)
        await self.send(id=request_id, method=method, params=params)
        return request_id

    async def call(self, method, **params):
        """Return the whole response, with its `result` or its `error`."""
        return await self.expect(id=await self.start(method, **params))

    async def report(self, state, **params):
        response = await self.call("report", state=state, **params)
        assert "result" in response, response

    async def confirm(self, command):
        await self.send(id=command["id"], result={"state": command["params"]["state"]})

    @property
    def commands(self):
        """The commands received, each once, in order."""
        return list(
            {each["id"]: each for each in self.seen if each.get("method") == "set"}.values()
        )


class Viewer(Peer):
    """Applies each event to the last snapshot, as the browser app does."""

    def __init__(self, socket):
        super().__init__(socket)
        self.snapshot = None
        self.devices = {}

    async def on_message(self, message):
        match message["type"]:
            case "snapshot":
                self.snapshot = message
                self.devices = {each["id"]: dict(each) for each in message["devices"]}
            case "device":
                self.devices[message["device"]["id"]] = dict(message["device"])
            case "device_removed":
                del self.devices[message["device_id"]]
            case "presence":
                self.devices[message["device_id"]]["online"] = message["online"]
            case "state":
                device = self.devices[message["device_id"]]
                device["state"] = device["state"] | message["state"]
