from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import typer

from smarthome.errors import CommandError
from smarthome.options import DataDir

_REPLAY = "Replay"


def register(app: typer.Typer) -> None:
    app.command()(simulate)


def simulate(
    url: Annotated[
        str,
        typer.Option(
            envvar="SMARTHOME_URL",
            help="The app's address. For existing devices, the gateway's ws:// address will do.",
        ),
    ] = "http://127.0.0.1:8080",
    token: Annotated[
        str | None,
        typer.Option(
            envvar="SMARTHOME_TOKEN",
            help="A token of the account that gets the new devices.",
            show_default="sign in as the demo user or the operator",
        ),
    ] = None,
    device_token: Annotated[
        str | None,
        typer.Option(envvar="SMARTHOME_DEVICE_TOKEN", help="Act as this existing device."),
    ] = None,
    batch: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Act as the units in this CSV of a batch."),
    ] = None,
    firmware: Annotated[
        str | None,
        typer.Option(
            metavar="VERSION",
            help="Start on this firmware version, and take updates.",
            show_default="the one last reported, or 1.0.0 for a batch",
        ),
    ] = None,
    devices: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="How many devices to create, or to run of a batch.",
            show_default="1, or the whole batch",
        ),
    ] = None,
    types: Annotated[
        list[str] | None,
        typer.Option(
            "--type",
            help="The new devices' type. Repeatable. `mqtt` plays Tasmota, ESPHome and Shelly.",
            show_default="a mix",
        ),
    ] = None,
    home: Annotated[
        str | None,
        typer.Option(help="The name or id of their home.", show_default="Simulated home"),
    ] = None,
    interval: Annotated[
        float, typer.Option(min=0.01, help="Seconds between one device's reports.")
    ] = 10,
    duration: Annotated[
        float | None,
        typer.Option(min=0.1, help="Stop after this many seconds.", show_default="until Ctrl-C"),
    ] = None,
    data_dir: DataDir = None,
    replay: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.csv",
            help="Play recorded readings, shifted to end now, and exit once all are stored.",
            rich_help_panel=_REPLAY,
        ),
    ] = None,
    pairs: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            metavar="COLUMN=PROPERTY",
            help="Play a column as this property, or as `time`. Repeatable.",
            rich_help_panel=_REPLAY,
        ),
    ] = None,
    only: Annotated[
        str | None,
        typer.Option(
            metavar="DEVICE",
            help="From an export of several devices, play the one with this name or id.",
            rich_help_panel=_REPLAY,
        ),
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None,
        typer.Option(help="The decimal mark, if the file leaves it open.", rich_help_panel=_REPLAY),
    ] = None,
    dates: Annotated[
        Literal["day-first", "month-first"] | None,
        typer.Option(help="How to read 01/02/2026, likewise.", rich_help_panel=_REPLAY),
    ] = None,
) -> None:
    """Run simulated devices, or replay recorded readings."""
    from smarthome.client.updates import LONGEST_VERSION
    from smarthome.simulation.launch import SimulateOptions, launch
    from smarthome.simulation.mqtt import MQTT_TYPE
    from smarthome.simulation.recording import Hints

    if firmware is not None and not 0 < len(firmware.strip()) <= LONGEST_VERSION:
        raise CommandError(f"--firmware takes 1 to {LONGEST_VERSION} characters.")
    if batch:
        others = {"--device-token": device_token, "--type": types, "--home": home}
        _refuse("with --batch", {**others, "--replay": replay})
    if types and set(types) == {MQTT_TYPE}:
        _refuse("with --type mqtt", {"--firmware": firmware})
    if device_token:
        # A gateway tells any other device its type. An MQTT password does not say what it is.
        unneeded = None if types == [MQTT_TYPE] else types
        _refuse("with --device-token", {"--devices": devices, "--type": unneeded, "--home": home})
    if replay:
        _refuse(
            "with --replay", {"--devices": devices, "--duration": duration, "--firmware": firmware}
        )
        if types and len(types) > 1:
            raise CommandError("A replay goes to one device, so give one --type.")
        if types == [MQTT_TYPE]:
            raise CommandError("An mqtt device has no readings of its own. Give another --type.")
    else:
        given = {"--map": pairs, "--only": only, "--decimal": decimal, "--dates": dates}
        _refuse("without --replay", given)
    launch(
        SimulateOptions(
            url=url,
            token=token,
            device_token=device_token,
            data_dir=data_dir,
            batch=batch,
            firmware=firmware,
            devices=devices,
            types=types or [],
            home=home,
            interval_s=interval,
            duration_s=duration,
            replay=replay,
            hints=Hints(_mapping(pairs or []), only, decimal, dates),
        )
    )


def _refuse(when: str, options: Mapping[str, object]) -> None:
    for name, value in options.items():
        if value:
            raise CommandError(f"{name} has no meaning {when}. Leave it out.")


def _mapping(pairs: list[str]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for pair in pairs:
        column, _, target = (part.strip() for part in pair.rpartition("="))
        if not (column and target):
            raise CommandError(f"--map takes COLUMN=PROPERTY, not {pair!r}.")
        if mapping.setdefault(column, target) != target:
            raise CommandError(f"--map names the column {column!r} twice.")
    return mapping
