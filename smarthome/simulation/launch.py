"""Carries out `smarthome simulate`."""

import asyncio
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

from smarthome.api import Api, Json
from smarthome.client import ClientError, DeviceClient
from smarthome.errors import CommandError
from smarthome.host import raise_open_file_limit
from smarthome.signin import sign_in_without_token
from smarthome.simulation.batch import FACTORY_VERSION, read_tokens
from smarthome.simulation.display import print_line
from smarthome.simulation.fleet import Fleet, choose_home, create_devices, device_types
from smarthome.simulation.models import MODELS
from smarthome.simulation.recording import Hints
from smarthome.simulation.replay import replay_into_existing, replay_into_new
from smarthome.simulation.simulator import Version

SPARE_FILES = 100


@dataclass(frozen=True)
class SimulateOptions:
    url: str
    token: str | None
    device_token: str | None
    data_dir: Path | None
    batch: Path | None
    firmware: str | None
    devices: int | None
    types: list[str]
    home: str | None
    interval_s: float
    duration_s: float | None
    replay: Path | None
    hints: Hints


def launch(options: SimulateOptions) -> None:
    tokens = read_tokens(options.batch, options.devices) if options.batch else []
    if options.device_token:
        tokens = [options.device_token]
    count = len(tokens) or options.devices or 1
    if count + SPARE_FILES > (limit := raise_open_file_limit()):
        raise CommandError(
            f"This process may open {limit:,} files, enough for {limit - SPARE_FILES:,} devices. "
            "Raise `ulimit -Hn`, or run several."
        )
    if sys.platform == "win32":
        loop_factory = None
    else:
        from uvloop import new_event_loop as loop_factory
    try:
        with asyncio.Runner(loop_factory=loop_factory) as runner:
            runner.run(_as_existing(options, tokens) if tokens else _as_new(options, count))
    except ClientError as error:
        raise CommandError(str(error)) from None


async def _as_existing(options: SimulateOptions, tokens: list[str]) -> None:
    if options.url.startswith(("ws://", "wss://")):
        gateway_url = options.url
    else:
        async with Api(options.url) as api:
            gateway_url = await api.gateway_url()
    try:
        DeviceClient(gateway_url, tokens[0])
    except ValueError as error:
        raise CommandError(str(error)) from None
    if options.replay:
        await replay_into_existing(gateway_url, tokens[0], options.replay, options.hints)
    else:
        kind = options.types[0] if options.types else None
        await _run_fleet(options, gateway_url, [{"token": each, "type": kind} for each in tokens])


async def _as_new(options: SimulateOptions, count: int) -> None:
    async with Api(options.url, options.token) as api:
        if not options.token:
            email = await sign_in_without_token(api, ["demo", "operator"], options.data_dir)
            print_line(f"Signed in as {email}.")
        if options.replay:
            wanted = options.types[0] if options.types else None
            await replay_into_new(
                api, options.replay, options.hints, home=options.home, device_type=wanted
            )
            return
        types = await device_types(api, options.types or list(MODELS))
        gateway_url = await api.gateway_url()
        devices = await create_devices(api, await choose_home(api, options.home), types, count)
    await _run_fleet(options, gateway_url, devices)


async def _run_fleet(options: SimulateOptions, gateway_url: str, devices: list[Json]) -> None:
    version = Version(options.firmware, FACTORY_VERSION if options.batch else None)
    fleet = Fleet(gateway_url, devices, options.interval_s, version)
    loop = asyncio.get_running_loop()

    def stop(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second Ctrl-C does not wait for the answers
        loop.call_soon_threadsafe(fleet.stop)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    await fleet.run(options.duration_s)
