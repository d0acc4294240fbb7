"""The `smarthome` command. Its subcommands are the modules of `smarthome.commands`."""

import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from smarthome import commands
from smarthome.errors import CommandError


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("smarthome-cloud"))
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """A self-hosted smart-home cloud. Try `smarthome up --demo`."""


def build_app() -> typer.Typer:
    # Typer's own tracebacks print local variables, and those can hold passwords.
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_options)
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main() -> None:
    try:
        build_app()(prog_name="smarthome")
    except CommandError as error:
        sys.exit(f"smarthome: {error}")
