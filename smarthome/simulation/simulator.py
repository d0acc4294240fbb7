"""A model behind a real device connection."""

import asyncio
import random
import ssl
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from smarthome.client import DeviceClient, Hello, Refused, Rejected, State, Update
from smarthome.simulation.flash import Flash
from smarthome.simulation.models import Model, model_for
from smarthome.simulation.properties import read_properties

# While its buffer is full, a simulator takes no readings.
BUFFERED_REPORTS = 256
REBOOT_S = 1.0


@dataclass
class Counts:
    """Shared by all the simulators of a run."""

    sent: int = 0
    acknowledged: int = 0
    rejected: int = 0
    commands: int = 0
    updated: int = 0
    failed_updates: int = 0
    last_rejection: str = ""

    def count_answer(self, answer: asyncio.Future[Any]) -> None:
        if answer.cancelled():
            return
        if (error := answer.exception()) is None:
            self.acknowledged += 1
        elif isinstance(error, Rejected):
            self.rejected += 1
            self.last_rejection = str(error)


async def send_counted(
    client: DeviceClient, counts: Counts, state: State, ts: float | None = None
) -> None:
    (await client.send(state, ts)).add_done_callback(counts.count_answer)
    counts.sent += 1


@dataclass(frozen=True)
class Version:
    """The firmware on which a simulator starts. Without any, it is offered no updates."""

    given: str | None = None
    factory: str | None = None

    def choose(self, last_reported: str | None) -> str | None:
        # The cloud's memory stands in for flash: to forget an update would look like a roll-back.
        return self.given or last_reported or self.factory


class Simulator:
    """Learns what device it is from `hello`, so a token is all that it needs."""

    def __init__(
        self,
        gateway_url: str,
        token: str,
        counts: Counts,
        version: Version | None = None,
        *,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._gateway_url, self._token, self._tls = gateway_url, token, tls
        self.client = self._new_client()
        self._counts = counts
        self._version = version or Version()
        self._model: Model | None = None
        self._reporting = True
        self._rebooting = asyncio.Event()
        self._bricked = False

    def _new_client(self) -> DeviceClient:
        return DeviceClient(
            self._gateway_url,
            self._token,
            on_set=self._handle_set,
            on_moved=self._handle_move,
            buffer_size=BUFFERED_REPORTS,
            tls=self._tls,
        )

    @property
    def connected(self) -> bool:
        return self.client.connected

    @property
    def last_problem(self) -> str | None:
        return self.client.last_problem

    async def flush(self) -> None:
        await self.client.flush()

    async def run(
        self,
        interval_s: float,
        prepare: Callable[[Hello, Model], Awaitable[None]] | None = None,
    ) -> None:
        """Report every `interval_s`, after `prepare`, until an image leaves the device dead.

        Raises `Closed` if the cloud ends it.
        """
        while True:
            async with self.client:
                hello = await self.client.wait_connected()
                if version := self._version.choose(hello.firmware_version):
                    self._version = Version(version)
                    self.client.report_firmware(version, self._install)
                if prepare is not None:
                    await prepare(hello, self._model_of(hello))
                await self._report_until_reboot(self._model_of(hello), interval_s)
                await self.client.flush()
            if self._bricked:
                return
            self._rebooting.clear()
            self.client, prepare = self._new_client(), None
            await asyncio.sleep(random.uniform(REBOOT_S / 2, REBOOT_S))

    async def _report_until_reboot(self, model: Model, interval_s: float) -> None:
        closed = asyncio.create_task(self.client.run_forever())
        rebooting = asyncio.create_task(self._rebooting.wait())
        # Out of step with each other, as real devices are.
        pause = random.uniform(0, interval_s)
        try:
            while not (closed.done() or rebooting.done()):
                await self._report(model)
                await asyncio.wait(
                    [closed, rebooting], timeout=pause, return_when=asyncio.FIRST_COMPLETED
                )
                pause = interval_s
        finally:
            rebooting.cancel()
            if not closed.cancel():
                closed.result()

    async def _report(self, model: Model) -> None:
        if self._reporting and (report := model.read(self.client.now())):
            await self.send(report)

    def stop_reporting(self) -> None:
        self._reporting = False

    async def send(self, state: State, ts: float | None = None) -> None:
        await send_counted(self.client, self._counts, state, ts)

    def _model_of(self, hello: Hello) -> Model:
        if self._model is None:
            properties = read_properties(hello.properties)
            self._model = model_for(hello.type, properties, hello.state, seed=hello.device_id)
        return self._model

    async def _handle_set(self, wanted: State) -> State:
        # A command that waited for this device can arrive right behind `hello`.
        model = self._model or self._model_of(await self.client.wait_connected())
        self._counts.commands += 1
        return model.apply_command(wanted, self.client.now())

    async def _handle_move(self, hello: Hello) -> None:
        await self._report(self._model_of(hello))

    async def _install(self, update: Update) -> None:
        await update.download(flash := Flash())
        if flash.fault is None:
            self._counts.updated += 1
            self._version = Version(update.version)
        else:
            self._counts.failed_updates += 1
        if flash.fault == "refuse":
            raise Refused("The image is not for this hardware.")
        self._bricked = flash.fault == "silence"
        self._rebooting.set()
