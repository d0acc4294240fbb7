"""Simulated firmware behind real MQTT connections, which share one `mqtt` device's password."""

import asyncio
import contextlib
import ssl
import time
from collections.abc import AsyncIterator, Iterable
from urllib.parse import urlsplit

import aiomqtt

from smarthome.client import Unauthorized
from smarthome.client.link import device_endpoint, retry_delays, system_tls
from smarthome.simulation.firmware import FIRMWARE, Firmware, Message
from smarthome.simulation.simulator import Counts

MQTT_TYPE = "mqtt"
KEEPALIVE_S = 30
TIMEOUT_S = 10

_SIGN_IN_REFUSED = (4, 5, 134, 135)  # in MQTT 3.1.1 and in 5


class MqttSimulator:
    """It uses the gateway's WebSocket path, since a server may run without its MQTT port."""

    def __init__(
        self,
        gateway_url: str,
        password: str,
        counts: Counts,
        seed: str,
        *,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.last_problem: str | None = None
        self.announced = asyncio.Event()
        """Set once each of its devices has reported."""
        self._url = urlsplit(device_endpoint(gateway_url))
        self._password, self._counts, self._tls = password, counts, tls
        self._firmware = [kind(seed) for kind in FIRMWARE]
        self._online: set[Firmware] = set()
        self._unanswered: dict[Firmware, list[Message]] = {each: [] for each in self._firmware}
        self._reporting = True

    @property
    def connected(self) -> bool:
        return len(self._online) == len(self._firmware)

    async def run(self, interval_s: float) -> None:
        """Report every `interval_s`. Raises `Unauthorized` if the password is refused."""
        try:
            async with asyncio.TaskGroup() as group:
                for each in self._firmware:
                    group.create_task(self._stay_connected(each, interval_s))
        except* Unauthorized as refusals:
            raise refusals.exceptions[0] from None

    def stop_reporting(self) -> None:
        self._reporting = False

    async def flush(self) -> None:
        while any(self._unanswered.values()):
            await asyncio.sleep(0.02)

    async def _stay_connected(self, firmware: Firmware, interval_s: float) -> None:
        delays = retry_delays()
        while True:
            try:
                async with self._connect(firmware) as client:
                    await client.subscribe(firmware.commands)
                    await self._publish(client, firmware, firmware.announce())
                    await self._publish(client, firmware, firmware.report(time.time()))
                    delays, self.last_problem = retry_delays(), None
                    self._online.add(firmware)
                    if self.connected:
                        self.announced.set()
                    await self._serve(client, firmware, interval_s)
            except aiomqtt.MqttError as problem:
                if isinstance(problem, aiomqtt.MqttCodeError) and problem.rc in _SIGN_IN_REFUSED:
                    self._unanswered[firmware].clear()
                    raise Unauthorized(
                        "The cloud does not know this MQTT password. "
                        "Copy it again, or make a new one."
                    ) from None
                self.last_problem = str(problem)
            finally:
                self._online.discard(firmware)
            _raise_if_cancelled()
            await asyncio.sleep(next(delays))

    async def _serve(self, client: aiomqtt.Client, firmware: Firmware, interval_s: float) -> None:
        due = time.monotonic() + interval_s
        while True:
            _raise_if_cancelled()
            try:
                async with asyncio.timeout(due - time.monotonic()):
                    command = await anext(client.messages)
            except TimeoutError:
                due = time.monotonic() + interval_s
                messages = firmware.report(time.time()) if self._reporting else []
            else:
                self._counts.commands += 1
                payload = command.payload.decode(errors="replace")
                messages = firmware.obey(command.topic.value, payload, time.time())
            await self._publish(client, firmware, messages)

    async def _publish(
        self, client: aiomqtt.Client, firmware: Firmware, messages: Iterable[Message]
    ) -> None:
        """At QoS 1, unlike the real ones, so that a run can tell whether all was stored."""
        waiting = self._unanswered[firmware]
        for each in messages:
            waiting.append(each)
            self._counts.sent += 1
        while waiting:
            await client.publish(waiting[0].topic, waiting[0].payload, 1, waiting[0].retain)
            del waiting[0]
            self._counts.acknowledged += 1

    @contextlib.asynccontextmanager
    async def _connect(self, firmware: Firmware) -> AsyncIterator[aiomqtt.Client]:
        is_secure, will = self._url.scheme == "wss", firmware.will
        client = aiomqtt.Client(
            self._url.hostname or "",
            self._url.port or (443 if is_secure else 80),
            identifier=f"simulated-{firmware.mac}",
            username="simulator",
            password=self._password,
            will=aiomqtt.Will(will.topic, will.payload, 1, will.retain),
            keepalive=KEEPALIVE_S,
            timeout=TIMEOUT_S,
            transport="websockets",
            websocket_path=f"{self._url.path.removesuffix('/device')}/mqtt",
            tls_context=(self._tls or system_tls()) if is_secure else None,
        )
        async with contextlib.AsyncExitStack() as stack:
            # Cancelled in mid-connect, the library would leave its socket open.
            connecting = asyncio.ensure_future(stack.enter_async_context(client))
            try:
                await asyncio.shield(connecting)
            except asyncio.CancelledError:
                await asyncio.gather(connecting, return_exceptions=True)
                raise
            yield client


def _raise_if_cancelled() -> None:
    """The library uses `wait_for`, which before Python 3.12 can swallow a cancellation."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError
