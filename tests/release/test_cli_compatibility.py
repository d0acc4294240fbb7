"""The check of commands and settings, on small Typer apps and settings classes."""

from enum import StrEnum
from typing import Annotated, Literal

import pytest
import typer
from cli_compatibility import command_breaks, input_breaks
from pydantic import create_model
from pydantic_settings import BaseSettings, SettingsConfigDict
from record_release import describe_commands, describe_settings

Level = StrEnum("Level", ["debug", "info"])


def option(kind, *spellings, **settings):
    return Annotated[kind, typer.Option(*spellings, **settings)]


def commands(function, name="logs"):
    app, group = typer.Typer(add_completion=False), typer.Typer()
    group.command(name)(function)
    app.add_typer(group, name="cluster")
    return describe_commands(app)


def released(
    nodes: list[str],
    token: option(str, "--token"),
    tail: option(int, "--tail", "-n", envvar="SMARTHOME_TAIL") = 10,
    level: Level = Level.info,
    follow: bool = False,
    match: str = "",
): ...


def test_a_subcommand_that_disappears_is_caught():
    assert command_breaks(commands(released), commands(released, name="log")) == [
        "smarthome cluster logs: the command is gone"
    ]


def test_each_break_of_an_option_or_argument_is_caught():
    def changed(
        node: str,
        file: str,
        url: option(str, "--url"),
        tail: option(int, "--tail"),
        level: Literal["info"] = "info",
        follow: str = "",
        match: Literal["errors", "all"] = "all",
    ): ...

    breaks = command_breaks(commands(released), commands(changed))
    assert {each.removeprefix("smarthome cluster logs: ") for each in breaks} == {
        "argument 1 can no longer be repeated",
        "argument 2 is now required",
        "--token is gone",
        "--url is now required",
        "-n is gone",
        "--tail is now required",
        "--tail no longer reads SMARTHOME_TAIL",
        "--level no longer takes 'debug'",
        "--follow now needs a value",
        "--no-follow is gone",
        "--match now takes only some values",
    }


def test_additions_and_renamed_python_parameters_pass():
    def extended(
        names: list[str],
        secret: option(str, "--token", "-t"),
        lines: option(int, "--tail", "-n", envvar=["SMARTHOME_LINES", "SMARTHOME_TAIL"]) = 10,
        level: Literal["debug", "info", "error"] = "info",
        follow: bool = False,
        match: list[str] | None = None,
        since: str = "",
    ): ...

    new_command = commands(extended, name="events")
    assert command_breaks(commands(released), commands(extended) | new_command) == []


class Prefixed(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SMARTHOME_")


PORT, LEVEL = (int, 8080), (Literal["debug", "info"], "info")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"level": LEVEL}, ["SMARTHOME_PORT is gone"]),
        ({"port": int, "level": LEVEL}, ["SMARTHOME_PORT is now required"]),
        ({"port": PORT, "level": LEVEL, "key": str}, ["SMARTHOME_KEY is now required"]),
        (
            {"port": PORT, "level": (Literal["info"] | None, None)},
            ["SMARTHOME_LEVEL no longer takes 'debug'"],
        ),
        ({"port": PORT, "level": (Level, Level.info), "key": (str, "")}, []),
    ],
)
def test_settings_may_be_added_but_not_removed_or_required(fields, expected):
    old = create_model("Old", __base__=Prefixed, port=PORT, level=LEVEL)
    new = create_model("New", __base__=Prefixed, **fields)
    assert input_breaks(describe_settings(old), describe_settings(new)) == expected
