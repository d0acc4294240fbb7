"""Signs the demo user in and keeps the demo home's simulators running."""

import asyncio
import contextlib
import logging
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from smarthome.api import Api, ApiError, Json
from smarthome.client import Closed, Hello, State
from smarthome.demo.building import (
    METER_TYPE,
    billing_times,
    building_devices,
    finish_building,
    seed_building,
)
from smarthome.demo.seed_data import USER_NAME
from smarthome.demo.seeding import demo_devices, finish, seed_once
from smarthome.errors import CommandError
from smarthome.simulation.models import Model
from smarthome.simulation.mqtt import MQTT_TYPE, MqttSimulator
from smarthome.simulation.simulator import Counts, Simulator
from smarthome_core.tasks import Tasks

log = logging.getLogger(__name__)

REPORT_EVERY_S = 10.0
HISTORY_S = 2 * 86400
HISTORY_STEP_S = 900
MQTT_WAIT_S = 5.0  # after this, the demo is ready without its MQTT devices


class LockedOut(CommandError):
    """The demo has no account that it can use, and trying again will not change that."""


@dataclass(frozen=True)
class _DemoDevice:
    id: str
    name: str
    type: str
    token: str
    history_from: float


async def run_demo(
    url: str,
    gateway_url: str,
    email: str,
    password: str,
    on_ready: Callable[[], None],
    *,
    with_building: bool = False,
    tls: ssl.SSLContext | None = None,
) -> None:
    """Run until cancelled; `on_ready` is called once the home is complete and its simulators run.

    Raises `LockedOut` if the demo user cannot sign in.
    """
    async with Tasks() as simulators:
        async with Api(url, tls=tls) as api:
            await _sign_in(api, email, password)
            if (await api.call("GET", "/auth/me"))["needs_second_factor"]:
                raise LockedOut("The demo is off, because everyone must have a second factor.")
            unfinished = await seed_once(api)
            found, new_building = await demo_devices(api), None
            if with_building:
                new_building = await seed_building(api)
                found += await building_devices(api)
            devices = await asyncio.gather(*(_take_over(api, each) for each in found))
            caught_up = [asyncio.Event() for _ in devices]
            for device, event in zip(devices, caught_up, strict=True):
                simulate = _simulate_mqtt if device.type == MQTT_TYPE else _simulate
                simulators.spawn(simulate(gateway_url, tls, device, event))
            for event in caught_up:
                await event.wait()
            if unfinished:
                await finish(api, unfinished)
            if new_building:
                await finish_building(api, new_building, email, password)
        on_ready()
        await asyncio.Event().wait()


async def _sign_in(api: Api, email: str, password: str) -> None:
    try:
        await api.sign_in(email, password)
    except ApiError as refusal:
        if refusal.code == "second_factor_required":
            raise LockedOut(
                f"The demo is off, because {email} has a second factor. "
                f"Remove it, or run `smarthome reset-second-factor {email}`, and start it again."
            ) from None
        if refusal.status != 401:
            raise
        try:
            await api.sign_in(email, password, register_as=USER_NAME)
        except ApiError as error:
            if error.status == 409:
                raise LockedOut(
                    f"The demo is off, because the password of {email} was changed. "
                    f"Run `smarthome reset-password {email}`, and start it again."
                ) from None
            if error.status == 403:
                raise LockedOut(
                    "The demo is off, because it cannot sign up. "
                    "Start it once with SMARTHOME_SIGN_UP=open."
                ) from None
            raise


async def _take_over(api: Api, device: Json) -> _DemoDevice:
    """Get a new token, as none is stored, and find where the device's history ends."""
    path = f"/devices/{device['id']}"
    token = (await api.call("POST", f"{path}/token"))["token"]
    start = time.time() - HISTORY_S
    if device.get("is_let"):
        start = time.time()  # Its history is the resident's, so where it ends cannot be read.
    elif device["state"]:
        query = {
            "property": device["properties"][0]["key"],
            "from": datetime.fromtimestamp(start, UTC).isoformat(),
            "step_s": HISTORY_STEP_S,
        }
        if points := await api.items(f"{path}/history", query):
            start = datetime.fromisoformat(points[-1]["ts"]).timestamp() + HISTORY_STEP_S
    return _DemoDevice(device["id"], device["name"], device["type"], token, start)


async def _simulate(
    gateway_url: str, tls: ssl.SSLContext | None, device: _DemoDevice, caught_up: asyncio.Event
) -> None:
    simulator = Simulator(gateway_url, device.token, Counts(), tls=tls)

    async def fill_history(hello: Hello, model: Model) -> None:
        # Residents act only in a new home. Later, a light stays as the user left it.
        is_new_meter = device.type == METER_TYPE["key"] and not hello.state
        earlier = billing_times(int(device.history_from)) if is_new_meter else []
        past = [(ts, model.read(ts)) for ts in earlier] + _generate_history(
            model, device.history_from, simulator.client.now(), with_residents=not hello.state
        )
        for ts, state in past:
            await simulator.send(state, ts)
        await simulator.client.flush()
        caught_up.set()

    try:
        await simulator.run(REPORT_EVERY_S, prepare=fill_history)
    except Closed as reason:
        log.info("The demo no longer simulates %s. %s", device.name, reason)
    finally:
        caught_up.set()


async def _simulate_mqtt(
    gateway_url: str, tls: ssl.SSLContext | None, device: _DemoDevice, caught_up: asyncio.Event
) -> None:
    """These get no made-up history, since an MQTT message carries no time."""
    simulator = MqttSimulator(gateway_url, device.token, Counts(), device.id, tls=tls)

    async def wait_for_announcement() -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(simulator.announced.wait(), MQTT_WAIT_S)
        caught_up.set()

    try:
        async with Tasks() as waiting:
            waiting.spawn(wait_for_announcement())
            await simulator.run(REPORT_EVERY_S)
    except Closed as reason:
        log.info("The demo no longer simulates %s. %s", device.name, reason)
    finally:
        caught_up.set()


def _generate_history(
    model: Model, start: float, end: float, *, with_residents: bool
) -> list[tuple[float, State]]:
    reports = []
    for ts in range(int(start), int(end), HISTORY_STEP_S):
        if with_residents:
            model.simulate_residents(ts)
        reports.append((float(ts), model.read(ts)))
    return reports
