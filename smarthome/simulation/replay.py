"""Plays a recording into a device as fast as the cloud takes it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from smarthome.api import Api
from smarthome.client import DeviceClient
from smarthome.errors import CommandError
from smarthome.simulation.display import print_line, show_progress
from smarthome.simulation.fleet import check_all_stored, choose_home, device_types, first_hello
from smarthome.simulation.properties import read_properties
from smarthome.simulation.recording import Hints, Recording, ReplayPlan
from smarthome.simulation.simulator import Counts, send_counted
from smarthome_core.spreadsheets import AmbiguousDate, AmbiguousNumber, SpreadsheetError


@contextlib.contextmanager
def _as_command_error(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CommandError(f"Cannot read {file}: {error.strerror}.") from None
    except SpreadsheetError as error:
        advice = ""
        if isinstance(error, AmbiguousNumber):
            advice = " Add --decimal point or --decimal comma."
        elif isinstance(error, AmbiguousDate):
            advice = " Add --dates day-first or --dates month-first."
        raise CommandError(f"{file.name}: {error}{advice} Nothing was sent.") from None


async def replay_into_existing(gateway_url: str, token: str, file: Path, hints: Hints) -> None:
    async with DeviceClient(gateway_url, token) as client:
        properties = read_properties((await first_hello(client, gateway_url)).properties)
        with _as_command_error(file):
            plan = Recording(file.read_bytes(), hints, properties).replay_plan(properties)
        await _play(client, plan)


async def replay_into_new(
    api: Api, file: Path, hints: Hints, *, home: str | None, device_type: str | None
) -> None:
    """Make a device of the type that fits best, but only once the whole file has passed."""
    types = await device_types(api, [device_type] if device_type else [])
    candidates = {item["key"]: read_properties(item["properties"]) for item in types}
    with _as_command_error(file):
        keys = dict.fromkeys(key for properties in candidates.values() for key in properties)
        recording = Recording(file.read_bytes(), hints, keys)
        best = max(candidates, key=lambda key: recording.match_score(candidates[key]))
        if device_type is None and recording.match_score(candidates[best])[0] == 0:
            raise SpreadsheetError(
                f"No column matches a property of any device type ({', '.join(keys)}). "
                "Pair them with --map COLUMN=PROPERTY."
            )
        plan = recording.replay_plan(candidates[best])
    gateway_url = await api.gateway_url()
    place = await choose_home(api, home)
    body = {"name": f"Replay of {file.stem}"[:60].strip(), "type": best}
    device = await api.call("POST", f"/homes/{quote(place['id'])}/devices", body)
    print_line(f"Created the {best} {device['id']} in {place['name']} ({place['id']}).")
    async with DeviceClient(gateway_url, device["token"]) as client:
        await first_hello(client, gateway_url)
        await _play(client, plan)


async def _play(client: DeviceClient, plan: ReplayPlan) -> None:
    print_line(f"Playing: {', '.join(f'{title} as {key}' for title, key in plan.used.items())}.")
    if plan.left_out:
        print_line(f"Left out: {', '.join(plan.left_out)}. Add one with --map COLUMN=PROPERTY.")
    total, counts = len(plan.reports), Counts()
    shift = round(client.now() - plan.reports[-1][0], 3)

    def status() -> tuple[int, str]:
        line = f"{counts.acknowledged:,} of {total:,} rows stored"
        return counts.acknowledged, line + ("." if client.connected else "; reconnecting.")

    async with show_progress(total, status):
        for ts, state in plan.reports:
            await send_counted(client, counts, state, round(ts + shift, 6))
        await client.flush()
    check_all_stored(counts)
