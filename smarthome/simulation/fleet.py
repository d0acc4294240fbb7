"""Creates simulated devices and runs any number of them in one process."""

import asyncio
import contextlib
import itertools
from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote

from smarthome.api import Api, Json
from smarthome.client import Closed, DeviceClient, Hello
from smarthome.errors import CommandError
from smarthome.simulation.display import print_line, show_progress
from smarthome.simulation.mqtt import MQTT_TYPE, MqttSimulator
from smarthome.simulation.simulator import Counts, Simulator, Version

HOME_NAME = "Simulated home"
CREATE_CONCURRENCY = 8
CONNECTS_PER_S = 500
FIRST_CONNECT_TIMEOUT_S = 15.0  # after this, the address is taken to be wrong
FLUSH_TIMEOUT_S = 10.0  # how long the end of a run waits for reports that are still unanswered


async def choose_home(api: Api, wanted: str | None) -> Json:
    """Find a home by id or name. The default one is made on first use."""
    homes = await api.items("/homes")
    named = [home for home in homes if (wanted or HOME_NAME) in (home["id"], home["name"])]
    if wanted is None:
        return named[0] if named else await api.call("POST", "/homes", {"name": HOME_NAME})
    if len(named) != 1:
        choices = ", ".join(f"{home['name']} ({home['id']})" for home in (named or homes)[:10])
        problem = "Several homes are" if named else "No home of yours is"
        raise CommandError(
            f"{problem} called {wanted!r}. Give an id: {choices or 'there is none'}."
        )
    return named[0]


async def device_types(api: Api, wanted: Sequence[str] = ()) -> list[Json]:
    """The `wanted` types in that order, or all of them."""
    types = {item["key"]: item for item in await api.items("/device-types")}
    if unknown := [key for key in wanted if key not in types]:
        raise CommandError(f"There is no type {unknown[0]!r}. Choose from {', '.join(types)}.")
    return [types[key] for key in wanted or types]


async def create_devices(api: Api, home: Json, types: Sequence[Json], count: int) -> list[Json]:
    """Make `count` devices, taking `types` in turn and numbering on from those already there."""
    path = f"/homes/{quote(home['id'])}/devices"
    numbers = Counter(device["type"] for device in await api.items(path))
    bodies = []
    for kind in itertools.islice(itertools.cycle(types), count):
        numbers[kind["key"]] += 1
        bodies.append({"name": f"{kind['name']} {numbers[kind['key']]}", "type": kind["key"]})
    waiting = iter(bodies)
    devices: list[Json] = []

    async def create() -> None:
        for body in waiting:
            devices.append(await api.call("POST", path, body))

    def status() -> tuple[int, str]:
        return len(devices), f"Created {len(devices):,} of {count:,} devices in {home['name']}."

    try:
        async with show_progress(count, status), asyncio.TaskGroup() as group:
            for _ in range(CREATE_CONCURRENCY):
                group.create_task(create())
    except* CommandError as errors:
        raise errors.exceptions[0] from None
    return devices


async def first_hello(client: DeviceClient, gateway_url: str) -> Hello:
    try:
        async with asyncio.timeout(FIRST_CONNECT_TIMEOUT_S):
            return await client.wait_connected()
    except TimeoutError:
        raise _unreachable(client.last_problem, gateway_url) from None


def _unreachable(problem: str | None, gateway_url: str) -> CommandError:
    return CommandError(
        f"No gateway answers at {gateway_url} ({problem or 'timed out'}). "
        "Check --url, and that the platform is running."
    )


class Fleet:
    """A simulator that the cloud ends, say by deleting its device, leaves the others running."""

    def __init__(
        self, gateway_url: str, devices: Sequence[Json], interval_s: float, version: Version
    ) -> None:
        """Each device has its `token`, and its `type` and `id` if they are known."""
        self._gateway_url = gateway_url
        self._interval_s = interval_s
        self._version = version
        self._counts = Counts()
        self._simulators = [self._simulator_of(device) for device in devices]
        self._ended: list[Closed] = []
        self._stopping = asyncio.Event()

    def _simulator_of(self, device: Json) -> Simulator | MqttSimulator:
        token = device["token"]
        if device.get("type") == MQTT_TYPE:
            return MqttSimulator(self._gateway_url, token, self._counts, device.get("id") or token)
        return Simulator(self._gateway_url, token, self._counts, self._version)

    async def run(self, duration_s: float | None) -> None:
        """Run for `duration_s`, or until `stop`. Raises `CommandError` if it went wrong."""
        async with asyncio.TaskGroup() as group:
            tasks = [
                group.create_task(self._run_one(simulator, index / CONNECTS_PER_S))
                for index, simulator in enumerate(self._simulators)
            ]
            async with show_progress(len(self._simulators), self._status):
                await self._watch(duration_s)
                await self._finish()
            reached = self._ever_connected()
            for task in tasks:
                task.cancel()
        self._check(reached)

    async def _run_one(self, simulator: Simulator | MqttSimulator, delay_s: float) -> None:
        await asyncio.sleep(delay_s)
        try:
            await simulator.run(self._interval_s)
        except Closed as reason:
            self._ended.append(reason)
            if len(self._ended) == len(self._simulators):
                self.stop()

    def stop(self) -> None:
        self._stopping.set()

    async def _watch(self, duration_s: float | None) -> None:
        loop = asyncio.get_running_loop()
        loop.call_later(FIRST_CONNECT_TIMEOUT_S, self._stop_unless_reached)
        if duration_s is not None:
            loop.call_later(duration_s, self.stop)
        await self._stopping.wait()

    def _stop_unless_reached(self) -> None:
        if not self._ever_connected():
            self.stop()

    def _ever_connected(self) -> bool:
        counts = self._counts
        return bool(counts.sent or counts.updated or counts.failed_updates or self._connected())

    async def _finish(self) -> None:
        for simulator in self._simulators:
            simulator.stop_reporting()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(FLUSH_TIMEOUT_S):
                for simulator in self._simulators:
                    with contextlib.suppress(Closed):
                        await simulator.flush()

    def _check(self, reached: bool) -> None:
        if len(self._ended) == len(self._simulators):
            raise CommandError(str(self._ended[-1]))
        if not reached:
            raise _unreachable(self._simulators[0].last_problem, self._gateway_url)
        if self._ended:
            print_line(f"{len(self._ended):,} stopped early. {self._ended[-1]}")
        check_all_stored(self._counts)

    def _connected(self) -> int:
        return sum(simulator.connected for simulator in self._simulators)

    def _status(self) -> tuple[int, str]:
        counts, connected = self._counts, self._connected()
        line = (
            f"{connected:,}/{len(self._simulators):,} connected, "
            f"{counts.acknowledged:,}/{counts.sent:,} reports stored, {counts.commands:,} commands"
        )
        seldom = {
            "rejected": counts.rejected,
            "updated": counts.updated,
            "failed to update": counts.failed_updates,
        }
        return connected, line + "".join(f", {n:,} {what}" for what, n in seldom.items() if n)


def check_all_stored(counts: Counts) -> None:
    if counts.rejected:
        raise CommandError(
            f"The cloud rejected {counts.rejected:,} reports. The last: {counts.last_rejection}"
        )
    if unanswered := counts.sent - counts.acknowledged:
        raise CommandError(f"{unanswered:,} reports got no answer and may not be stored.")
