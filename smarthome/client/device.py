"""One device: what it reports, and what it does when told."""

import asyncio
import inspect
import itertools
import logging
import secrets
import ssl
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from smarthome.client.errors import Closed
from smarthome.client.link import Link
from smarthome.client.orders import Orders, SetHandler
from smarthome.client.outbox import WhenFull
from smarthome.client.updates import UpdateHandler, Updates
from smarthome.client.values import Properties, State, Value, as_json, checked

log = logging.getLogger("smarthome.client")


@dataclass(frozen=True, slots=True)
class Hello:
    """What the cloud knew of the device when it last connected."""

    device_id: str
    name: str
    type: str
    properties: list[dict[str, Any]]
    state: State
    firmware_version: str | None = None


MovedHandler = Callable[[Hello], Awaitable[object] | None]


class DeviceClient:
    """A device's connection, kept up in the background for the length of an `async with`.

    `on_set` gets the values that a command asks for, one command at a time, and may be async. It
    returns the values that now hold, or None if they are the ones asked for, or raises `Refused`.
    It is never called twice for a command, nor for one that is expired or older than the last.

    `on_moved` is called, and may be async, when a claim or a release has made the hardware a new
    device. That device has no values yet, so this is the time to report them.

    Up to `buffer_size` reports wait for their answers, in memory. At that bound `send` waits, or
    with `when_full="drop_oldest"` gives up the oldest. `tls` replaces the system's trusted CAs.
    """

    def __init__(
        self,
        url: str,
        token: str,
        *,
        on_set: SetHandler | None = None,
        on_moved: MovedHandler | None = None,
        buffer_size: int = 1000,
        when_full: WhenFull = "wait",
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._link = Link(
            url,
            token,
            handlers={"set": self._handle_set},
            on_hello=self._handle_hello,
            on_update=self._handle_update,
            buffer_size=buffer_size,
            when_full=when_full,
            tls=tls,
        )
        self._commands = Orders(on_set, self._link.clock)
        self._boot = secrets.token_hex(8)
        self._updates = Updates(self._link, self._boot)
        self._on_moved = on_moved
        self._moves: set[asyncio.Task[None]] = set()
        self._report_seq = itertools.count(1)
        self._hello: Hello | None = None
        self._changed = asyncio.Event()
        self._task: asyncio.Task[Closed] | None = None

    async def __aenter__(self) -> Self:
        """Start connecting, without waiting for it: reports are buffered meanwhile."""
        if self._task is not None:
            raise RuntimeError("A DeviceClient can be entered only once.")
        self._task = asyncio.create_task(self._link.run())
        self._task.add_done_callback(lambda _: self._changed.set())
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        """Disconnect at once. Call `flush` first to wait for the unanswered reports."""
        self._running().cancel()
        await asyncio.wait([self._running()])
        self._link.outbox.close(Closed("The client is closed."))
        for task in self._moves:
            task.cancel()
        await asyncio.gather(*self._moves, return_exceptions=True)
        await self._updates.close()

    @property
    def connected(self) -> bool:
        return self._link.connected

    @property
    def unanswered(self) -> int:
        """How many reports are in the buffer."""
        return len(self._link.outbox)

    @property
    def last_problem(self) -> str | None:
        """Why the device is not connected, in words."""
        return self._link.last_problem

    def now(self) -> float:
        """The cloud's time in Unix seconds; the device's own until the first connection."""
        return self._link.clock.now()

    async def wait_connected(self) -> Hello:
        """Wait, without limit, for a connection. Raises `Closed` if there will be none."""
        while self._hello is None or not self.connected:
            if self._running().done():
                await self.run_forever()
            self._changed.clear()
            await self._changed.wait()
        return self._hello

    async def run_forever(self) -> None:
        """Take commands until the client stops for good, then raise the `Closed` that says why."""
        task = self._running()
        await asyncio.wait([task])
        raise Closed("The client is closed.") if task.cancelled() else task.result()

    async def report(self, state: Mapping[str, Value | None], ts: float | None = None) -> None:
        """Return once the cloud has committed `state`, however many reconnects that takes.

        Cancelling the wait does not withdraw the report.
        """
        await (await self.send(state, ts))

    async def send(
        self, state: Mapping[str, Value | None], ts: float | None = None
    ) -> asyncio.Future[Any]:
        """Put a report in the buffer and return the future of its answer, which you may ignore.

        `ts` is Unix seconds on the cloud's clock, and defaults to now.
        """
        return await self._send(state, ts, {})

    def describe(
        self, properties: Properties, *, sleeps_s: float | None = None
    ) -> asyncio.Future[Any]:
        """Declare all of the device's properties, now and on every later connection.

        Returns the future of the answer, which you may ignore. With `sleeps_s`, the time between
        its connections, the device stays online in between.
        """
        self._running()
        params = {"properties": as_json(properties), "sleeps_s": sleeps_s}
        return self._link.outbox.declare("self", "describe", params)

    def report_firmware(
        self, version: str, on_update: UpdateHandler | None = None
    ) -> asyncio.Future[Any]:
        """Say which firmware runs, now and on every later connection, and so be offered updates.

        `on_update` is async. It downloads the image, installs it and restarts the program, or
        raises `Refused`. Returns the future of the answer, which you may ignore.
        """
        self._running()
        return self._updates.start(version, on_update)

    async def flush(self) -> None:
        """Wait until the buffer is empty. Only a report's own future tells of its rejection."""
        await self._link.outbox.drained()

    def _running(self) -> asyncio.Task[Closed]:
        if self._task is None:
            raise RuntimeError("Use the client inside `async with`.")
        return self._task

    def _handle_hello(self, params: dict[str, Any]) -> None:
        before = self._hello
        self._hello = Hello(
            device_id=params.get("device_id", ""),
            name=params.get("name", ""),
            type=params.get("type", ""),
            properties=params.get("properties", []),
            state=params.get("state", {}),
            firmware_version=params.get("firmware_version"),
        )
        self._changed.set()
        if before is not None and before.device_id != self._hello.device_id:
            self._moves.add(task := asyncio.create_task(self._handle_move(self._hello)))
            task.add_done_callback(self._moves.discard)

    async def _handle_move(self, hello: Hello) -> None:
        try:
            if self._on_moved is not None and inspect.isawaitable(work := self._on_moved(hello)):
                await work
        except Exception:
            log.exception("The handler of a move failed.")

    def _handle_update(self, params: dict[str, Any]) -> None:
        self._updates.offer(params)

    async def _handle_set(self, params: dict[str, Any]) -> dict[str, Any] | None:
        device_id = self._hello and self._hello.device_id
        return await self._commands.carry_out({"device_id": device_id} | params)

    async def _send(
        self, state: Mapping[str, Value | None], ts: float | None, more: Mapping[str, Any]
    ) -> asyncio.Future[Any]:
        self._running()
        params: dict[str, Any] = {"state": checked(state), **more}
        if ts is not None:
            params["ts"] = float(ts)
        params.update(boot=self._boot, seq=next(self._report_seq), synced=True)
        return await self._link.outbox.add("report", params, stamp=ts is None)
