"""Runs the bridge: the broker on one side, the cloud on the other, and either may be away."""

import asyncio
import contextlib
import logging
import signal
import ssl

from smarthome.bridges.zigbee2mqtt.broker import Broker, stay_subscribed
from smarthome.bridges.zigbee2mqtt.network import Network
from smarthome.client import ClientError, HubClient
from smarthome.errors import CommandError
from smarthome_core.tasks import cancel_all

log = logging.getLogger(__name__)

POLL_INTERVAL_S = 0.5
FLUSH_TIMEOUT_S = 5.0


def run(broker: Broker, url: str, token: str, buffer_size: int, tls: ssl.SSLContext | None) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("smarthome.bridges").setLevel(logging.INFO)
    try:
        hub = HubClient(url, token, buffer_size=buffer_size, when_full="drop_oldest", tls=tls)
    except ValueError as error:
        raise CommandError(str(error)) from None
    try:
        # The MQTT client watches its socket in a way that Windows' default loop cannot.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(_bridge(broker, hub, buffer_size))
    except ClientError as error:
        raise CommandError(str(error)) from None


async def _bridge(broker: Broker, hub: HubClient, buffer_size: int) -> None:
    stopping, network = _stop_signal(), Network(hub)
    async with hub:
        coroutines = (
            hub.run_forever(),
            _watch_cloud(hub, buffer_size),
            stay_subscribed(broker, network),
            network.poll_unknown_states(),
            stopping.wait(),
        )
        running = [asyncio.create_task(each) for each in coroutines]
        await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        await cancel_all(running)
        if failures := [error for t in running if not t.cancelled() and (error := t.exception())]:
            raise failures[0]
        with contextlib.suppress(TimeoutError, ClientError):
            await asyncio.wait_for(hub.flush(), FLUSH_TIMEOUT_S if hub.connected else 0)
        if hub.unanswered:
            log.warning("Stopping with %d reports that the cloud has not taken.", hub.unanswered)


def _stop_signal() -> asyncio.Event:
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
    return stopping


async def _watch_cloud(hub: HubClient, buffer_size: int) -> None:
    """Say when the link to the cloud changes, and not at each attempt."""
    was_connected, last_problem, was_full = False, None, False
    while True:
        if hub.connected and not was_connected:
            hello = await hub.wait_connected()
            if hello.type != "hub":
                raise CommandError(
                    f"That token belongs to a device of the type {hello.type}. "
                    "Add a device of the type hub, and use its token."
                )
            log.info("Connected to the cloud as %r.", hello.name)
        elif hub.last_problem not in (None, last_problem):
            log.warning("No connection to the cloud (%s); trying again.", hub.last_problem)
        is_full = hub.unanswered >= buffer_size
        if is_full and not was_full:
            log.warning("The buffer of %d reports is full; the oldest are dropped.", buffer_size)
        was_connected, last_problem, was_full = hub.connected, hub.last_problem, is_full
        await asyncio.sleep(POLL_INTERVAL_S)
